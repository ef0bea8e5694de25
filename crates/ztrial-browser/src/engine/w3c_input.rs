//! Input as the action sequences that WebDriver and BiDi share.

use serde_json::{Value, json};

use super::{Point, Pointer};
use crate::page::Chord;

pub(super) fn pointer(Point { x, y }: Point, pointer: Pointer) -> Value {
    let mut actions = vec![json!({"type": "pointerMove", "x": x, "y": y, "duration": 0})];
    if pointer == Pointer::Click {
        actions.extend(["pointerDown", "pointerUp"].map(|kind| json!({"type": kind, "button": 0})));
    }
    json!([{"type": "pointer", "id": "mouse", "actions": actions}])
}

pub(super) fn keys(chord: &Chord) -> Value {
    let down = chord.0.iter().map(|key| json!({"type": "keyDown", "value": key.character}));
    let up = chord.0.iter().rev().map(|key| json!({"type": "keyUp", "value": key.character}));
    json!([{"type": "key", "id": "keyboard", "actions": down.chain(up).collect::<Value>()}])
}

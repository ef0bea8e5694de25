//! Input as the action sequences that WebDriver and BiDi share.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::driver::{Input, Point};
use crate::io::lock;
use crate::model::input::Button;

/// The devices of one tab.
#[derive(Default)]
pub(super) struct Devices {
    /// The wheel has no place of its own in these protocols.
    mouse: Mutex<Point>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Device {
    Mouse,
    Wheel,
    Keyboard,
}

impl Devices {
    /// The devices act in ticks, so each pauses while another acts.
    pub(super) fn sequences(&self, inputs: &[Input]) -> Value {
        let actions: Vec<(Device, Value)> = inputs.iter().map(|input| self.action(input)).collect();
        let sequence = |(device, kind, id): (Device, &str, &str)| {
            let at_tick = |(actor, action): &(Device, Value)| match *actor == device {
                true => action.clone(),
                false => json!({"type": "pause"}),
            };
            let is_used = actions.iter().any(|(actor, _)| *actor == device);
            let ticks: Value = actions.iter().map(at_tick).collect();
            is_used.then(|| json!({"type": kind, "id": id, "actions": ticks}))
        };
        let devices = [
            (Device::Mouse, "pointer", "mouse"),
            (Device::Wheel, "wheel", "wheel"),
            (Device::Keyboard, "key", "keyboard"),
        ];
        devices.into_iter().filter_map(sequence).collect()
    }

    fn action(&self, input: &Input) -> (Device, Value) {
        let button = |kind: &str, button: &Button| {
            let number = match button {
                Button::Left => 0,
                Button::Middle => 1,
                Button::Right => 2,
            };
            (Device::Mouse, json!({"type": kind, "button": number}))
        };
        match input {
            Input::MoveTo(point) => {
                *lock(&self.mouse) = *point;
                let Point { x, y } = point;
                (Device::Mouse, json!({"type": "pointerMove", "x": x, "y": y, "duration": 0}))
            }
            Input::Down { button: which, .. } => button("pointerDown", which),
            Input::Up { button: which, .. } => button("pointerUp", which),
            Input::Wheel(by) => {
                let Point { x, y } = *lock(&self.mouse);
                let scroll =
                    json!({"type": "scroll", "x": x, "y": y, "deltaX": by.x, "deltaY": by.y});
                (Device::Wheel, scroll)
            }
            Input::KeyDown(key) => {
                (Device::Keyboard, json!({"type": "keyDown", "value": key.character}))
            }
            Input::KeyUp(key) => {
                (Device::Keyboard, json!({"type": "keyUp", "value": key.character}))
            }
        }
    }
}

//! Input as DevTools commands, each of which must say what is held down.

use serde_json::json;

use super::settings::Command;
use crate::driver::{Input, Key, Point};
use crate::model::input::Button;

const SHIFT: u8 = 8;

/// The mouse and the keyboard of one tab.
#[derive(Default)]
pub(super) struct Hands {
    mouse: Point,
    buttons: Vec<Button>,
    modifiers: u8,
}

impl Hands {
    pub(super) fn holds_a_button(&self) -> bool {
        !self.buttons.is_empty()
    }

    pub(super) fn command(&mut self, input: &Input) -> Command {
        match input {
            Input::MoveTo(point) => {
                self.mouse = *point;
                self.mouse_event("mouseMoved", self.buttons.last(), 0)
            }
            Input::Down { button, count } => {
                self.buttons.push(*button);
                self.mouse_event("mousePressed", Some(button), *count)
            }
            Input::Up { button, count } => {
                self.buttons.retain(|held| held != button);
                self.mouse_event("mouseReleased", Some(button), *count)
            }
            Input::Wheel(by) => {
                let (method, mut params) = self.mouse_event("mouseWheel", None, 0);
                params["deltaX"] = by.x.into();
                params["deltaY"] = by.y.into();
                (method, params)
            }
            Input::KeyDown(key) => {
                self.modifiers |= key.modifier();
                self.key_event("keyDown", key)
            }
            Input::KeyUp(key) => {
                self.modifiers &= !key.modifier();
                self.key_event("keyUp", key)
            }
        }
    }

    fn mouse_event(&self, kind: &str, button: Option<&Button>, count: u8) -> Command {
        let name_and_bit = |button: &Button| match button {
            Button::Left => ("left", 1),
            Button::Right => ("right", 2),
            Button::Middle => ("middle", 4),
        };
        let held = self.buttons.iter().fold(0, |bits, button| bits | name_and_bit(button).1);
        let params = json!({
            "type": kind, "x": self.mouse.x, "y": self.mouse.y, "modifiers": self.modifiers,
            "button": button.map_or("none", |button| name_and_bit(button).0),
            "buttons": held, "clickCount": count, "force": if held == 0 { 0.0 } else { 0.5 },
        });
        ("Input.dispatchMouseEvent", params)
    }

    fn key_event(&self, kind: &str, key: &Key) -> Command {
        let key = if self.modifiers & SHIFT == 0 { key.clone() } else { key.with_shift() };
        let mut params = json!({
            "type": kind, "modifiers": self.modifiers, "key": key.name(), "code": key.code(),
            "windowsVirtualKeyCode": key.key_code,
        });
        // With any modifier but Shift it is a shortcut, and types nothing.
        let types = kind == "keyDown" && self.modifiers & !SHIFT == 0;
        if let Some(text) = key.text().filter(|_| types) {
            params["text"] = text.into();
        }
        ("Input.dispatchKeyEvent", params)
    }
}

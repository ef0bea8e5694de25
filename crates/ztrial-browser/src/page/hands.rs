//! A page's own keyboard and mouse, which aim at no element and wait for none.

use super::action::Action;
use super::handle::Page;
use crate::driver::{Input, Key, Point};
use crate::error::Result;
use crate::model::input::Button;

/// The keyboard of a page. Its keys go to whatever has the focus.
#[derive(Clone, Debug)]
#[must_use]
pub struct Keyboard(Page);

/// The mouse of a page. Places are in CSS pixels from the viewport's top left corner.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mouse(Page);

impl Page {
    /// The page's keyboard.
    pub fn keyboard(&self) -> Keyboard {
        Keyboard(self.clone())
    }

    /// The page's mouse.
    pub fn mouse(&self) -> Mouse {
        Mouse(self.clone())
    }

    #[track_caller]
    fn give(&self, method: &'static str, goal: String, inputs: Result<Vec<Input>>) -> Action {
        Action::new(self, method, goal, async |attempt| attempt.give(&inputs?).await)
    }
}

impl Keyboard {
    /// Presses a key with any modifiers, as [`Locator::press`](crate::Locator::press) does.
    #[track_caller]
    pub fn press(&self, keys: &str) -> Action {
        let inputs = Key::parse_chord(keys).map(|keys| Input::chord(&keys));
        self.0.give("keyboardPress", format!("to press {keys}"), inputs)
    }

    /// Presses a key for each character of `text`.
    #[track_caller]
    pub fn type_text(&self, text: &str) -> Action {
        let keys = Key::typing(text);
        Action::new(&self.0, "keyboardType", "to type".into(), async |attempt| {
            attempt.type_keys(&keys?).await
        })
    }

    /// Holds a key down, through later keys and clicks, until [`Self::up`].
    #[track_caller]
    pub fn down(&self, key: &str) -> Action {
        let inputs = Key::parse(key).map(|key| vec![Input::KeyDown(key)]);
        self.0.give("keyboardDown", format!("to hold {key} down"), inputs)
    }

    /// Lets a key go.
    #[track_caller]
    pub fn up(&self, key: &str) -> Action {
        let inputs = Key::parse(key).map(|key| vec![Input::KeyUp(key)]);
        self.0.give("keyboardUp", format!("to let {key} go"), inputs)
    }
}

impl Mouse {
    /// Moves it.
    #[track_caller]
    pub fn move_to(&self, x: i32, y: i32) -> Action {
        let inputs = vec![Input::MoveTo(Point { x, y })];
        self.0.give("mouseMove", format!("to move the mouse to {x}, {y}"), Ok(inputs))
    }

    /// Moves it, and clicks the left button.
    #[track_caller]
    pub fn click(&self, x: i32, y: i32) -> Action {
        let inputs = Input::clicks(Point { x, y }, Button::Left, 1);
        self.0.give("mouseClick", format!("to click at {x}, {y}"), Ok(inputs))
    }

    /// Holds a button down, until [`Self::up`].
    #[track_caller]
    pub fn down(&self, button: Button) -> Action {
        let inputs = vec![Input::Down { button, count: 1 }];
        self.0.give("mouseDown", "to hold a mouse button down".into(), Ok(inputs))
    }

    /// Lets a button go.
    #[track_caller]
    pub fn up(&self, button: Button) -> Action {
        let inputs = vec![Input::Up { button, count: 1 }];
        self.0.give("mouseUp", "to let a mouse button go".into(), Ok(inputs))
    }

    /// Turns the wheel, to scroll this far to the right and down. The scrolling may end later.
    #[track_caller]
    pub fn wheel(&self, x: i32, y: i32) -> Action {
        let inputs = vec![Input::Wheel(Point { x, y })];
        self.0.give("mouseWheel", format!("to scroll by {x}, {y}"), Ok(inputs))
    }
}

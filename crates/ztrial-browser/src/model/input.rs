//! What a person does with a mouse and a keyboard, and where.

use serde::{Deserialize, Serialize};

use super::keys::Key;

/// One movement of a hand.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// The mouse moves here.
    MoveTo(Point),
    /// A button goes down.
    Down {
        /// Which one.
        button: Button,
        /// 2 in the second click of a double click, and otherwise 1.
        count: u8,
    },
    /// A button comes up.
    Up {
        /// Which one.
        button: Button,
        /// As in [`Input::Down`].
        count: u8,
    },
    /// The wheel scrolls by this much.
    Wheel(Point),
    /// A key goes down.
    KeyDown(Key),
    /// A key comes up.
    KeyUp(Key),
}

/// A button of the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Button {
    /// The main one.
    Left,
    /// The wheel.
    Middle,
    /// The one for menus.
    Right,
}

/// In CSS pixels from the top left corner of a viewport.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// To the right.
    pub x: i32,
    /// Downwards.
    pub y: i32,
}

/// A rectangle, in CSS pixels from the top left corner of a page's document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Area {
    /// Its left edge.
    pub x: i32,
    /// Its top edge.
    pub y: i32,
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

impl Input {
    /// A move to `point`, and then `times` clicks in quick succession.
    pub(crate) fn clicks(point: Point, button: Button, times: u8) -> Vec<Self> {
        let click = |count| [Self::Down { button, count }, Self::Up { button, count }];
        [Self::MoveTo(point)].into_iter().chain((1..=times).flat_map(click)).collect()
    }

    /// The keys go down in order, and come up in reverse.
    pub(crate) fn chord(keys: &[Key]) -> Vec<Self> {
        let down = keys.iter().cloned().map(Self::KeyDown);
        down.chain(keys.iter().rev().cloned().map(Self::KeyUp)).collect()
    }
}

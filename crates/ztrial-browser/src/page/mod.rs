//! A page, and what can be done on it. All of it is written once, above [`driver`](crate::driver).
//!
//! `handle` has the type, `action` makes a step of any work, and `library` runs the scripts that
//! find elements. The other files each add one kind of step.

mod action;
mod assertions;
mod baseline;
mod gesture;
mod handle;
mod hands;
mod helpers;
mod input;
mod library;
mod locator;
mod navigation;
mod network;
mod opening;
mod screenshot;
mod scripting;
mod storage;
mod wait;
mod windows;

pub use self::action::Action;
pub use self::assertions::{NotLocator, NotPage};
pub use self::baseline::Baseline;
pub(crate) use self::handle::Owner;
pub use self::handle::Page;
pub use self::hands::{Keyboard, Mouse};
pub use self::helpers::{click, run_e2e, visit};
pub use self::locator::Locator;
pub use self::network::Response;
pub use self::windows::Download;

//! Which requests a test takes over, and what it does with them.

mod handler;
mod pattern;
mod table;

pub use self::handler::Handler;
pub(crate) use self::pattern::RequestPattern;
pub(crate) use self::table::{Routes, preflighted_method};

//! A panic in the user's code, as an error.

use std::any::Any;
use std::fmt;

#[derive(Debug)]
pub(crate) struct Panicked(String);

impl Panicked {
    pub(crate) fn new(payload: &(dyn Any + Send)) -> Self {
        let owned = || payload.downcast_ref::<String>().map(String::as_str);
        let message = payload.downcast_ref().copied().or_else(owned);
        Self(message.unwrap_or("a panic without a message").into())
    }
}

impl fmt::Display for Panicked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Panicked {}

//! Errors that every engine words alike.

use crate::error::{Error, ErrorKind, Result};

pub(super) fn cannot_load(url: &str, why: &str) -> Error {
    ErrorKind::Navigation.because(format!("cannot load {url}: {why}"))
}

/// Turns the browser's refusal to go to `url` into an error that is not tried again.
pub(super) fn while_loading(url: &str) -> impl Fn(Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::Protocol => cannot_load(url, error.message()),
        _ => error,
    }
}

/// Turns the browser's refusal of a setting into the caller's fault.
pub(super) fn refused_setting(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Protocol => ErrorKind::InvalidInput
            .because(format!("the browser refuses a setting: {}", error.message())),
        _ => error,
    }
}

pub(super) fn page_closed() -> Error {
    ErrorKind::Closed.because("the page is closed")
}

pub(super) fn unless_closed<T>(outcome: Result<T>) -> Result {
    match outcome {
        Err(error) if error.kind() != ErrorKind::Closed => Err(error),
        _ => Ok(()),
    }
}

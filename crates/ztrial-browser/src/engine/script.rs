//! Ends a script when its page is left, for the browsers that do not.
//!
//! WebKit freezes the script with a page that it keeps for the history, and never answers. Firefox
//! runs the script a second time, in the next document.

use serde_json::Value;

use crate::error::{ErrorKind, Result};

const UNTIL_LEFT: &str = include_str!("until_left.js");

/// An expression that gives what `expression` gives, or `false` once the page is left.
pub(super) fn until_page_is_left(expression: &str) -> String {
    format!("({UNTIL_LEFT})(() => ({expression}))")
}

/// The string that such an expression has given.
pub(super) fn string_unless_left(value: Value) -> Result<String> {
    match value {
        Value::String(string) => Ok(string),
        _ => Err(ErrorKind::Protocol.because("the page navigated")),
    }
}

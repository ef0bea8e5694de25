//! Ends a script when its page is left, for the browsers that do not.
//!
//! WebKit freezes the script with a page that it keeps for the history, and never answers. Firefox
//! runs the script a second time, in the next document.

use serde_json::Value;

use crate::error::{ErrorKind, Result};

const RACE: &str = "async (script) => {
  let leave;
  const left = new Promise((resolve) => (leave = (event) => event.isTrusted && resolve(false)));
  addEventListener('pagehide', leave);
  try {
    return await Promise.race([script(), left]);
  } finally {
    removeEventListener('pagehide', leave);
  }
}";

/// An expression that gives a promise of what `expression` gives, or of `false` once the page is left.
pub(super) fn until_page_is_left(expression: &str) -> String {
    format!("({RACE})(() => ({expression}))")
}

/// The string that such an expression has given.
pub(super) fn string_unless_left(value: Value) -> Result<String> {
    match value {
        Value::String(string) => Ok(string),
        _ => Err(ErrorKind::Protocol.because("the page navigated")),
    }
}

//! Regular expressions, which schemas write as JavaScript does.

mod dialect;
mod matches;

use serde_json::json;

pub(super) use self::matches::matches;
use crate::document::excerpt;

/// `pattern` as the validator reads it, or why it cannot be read.
pub(super) fn translate(pattern: &str) -> Result<String, String> {
    let strict = dialect::strict_form(pattern);
    match Matcher::new(&strict) {
        Some(_) => Ok(strict),
        None => Err(format!("the pattern {} cannot be read", excerpt(pattern, 200))),
    }
}

pub(super) fn is_match(pattern: &str, text: &str) -> bool {
    Matcher::new(pattern).is_some_and(|matcher| matcher.accepts(text))
}

/// A translated pattern, with the validator's own engine behind it.
pub(super) struct Matcher(jsonschema::Validator);

impl Matcher {
    pub(super) fn new(pattern: &str) -> Option<Self> {
        jsonschema::options().offline().build(&json!({"pattern": pattern})).ok().map(Self)
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        self.0.is_valid(&text.into())
    }
}

//! Regular expressions, which schemas write as JavaScript does.

mod dialect;
mod matches;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::json;

pub(super) use self::matches::matches;
use crate::document::excerpt;

const MAX_COMPILED: usize = 256;

/// A sweep makes many values for each pattern, and compiling one costs far more than matching.
static COMPILED: Mutex<BTreeMap<String, Option<Matcher>>> = Mutex::new(BTreeMap::new());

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
#[derive(Clone)]
pub(super) struct Matcher(Arc<jsonschema::Validator>);

impl Matcher {
    pub(super) fn new(pattern: &str) -> Option<Self> {
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if compiled.len() > MAX_COMPILED {
            compiled.clear();
        }
        compiled.entry(pattern.to_owned()).or_insert_with(|| Self::compile(pattern)).clone()
    }

    fn compile(pattern: &str) -> Option<Self> {
        let validator = jsonschema::options().offline().build(&json!({"pattern": pattern})).ok()?;
        Some(Self(Arc::new(validator)))
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        self.0.is_valid(&text.into())
    }
}

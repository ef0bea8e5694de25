//! What a call gave, and how that compares with what was expected.

use serde_json::Value;

use crate::document::{excerpt, items, json_or_string};
use crate::verdict::{Passed, Unmet, Verdict};

/// The result of a call.
#[derive(Clone, Debug, Default)]
pub(super) struct Output {
    pub(super) structured: Option<Value>,
    pub(super) text: String,
    pub(super) progress: usize,
}

impl Output {
    /// Takes a tool's result, a prompt's messages or a resource's contents.
    pub(super) fn of(result: &Value, progress: usize) -> Self {
        let blocks = items(result.get("content").unwrap_or(&result["contents"])).iter();
        let blocks =
            blocks.chain(items(&result["messages"]).iter().map(|message| &message["content"]));
        let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        let structured = result.get("structuredContent").filter(|it| !it.is_null()).cloned();
        Self { structured, text: texts.join("\n"), progress }
    }

    /// The structured content. If there is only text, that text, as JSON if it is.
    pub(super) fn value(&self) -> Value {
        self.structured.clone().unwrap_or_else(|| json_or_string(&self.text))
    }

    /// `what` names it, as in "the result".
    pub(super) fn require_text(&self, wanted: &str, what: &str) -> Verdict {
        if self.text.contains(wanted) {
            return Ok(Passed::new());
        }
        let found = excerpt(&self.text, 200);
        Err(Unmet::Failed(format!("the text of {what} must hold {wanted:?}, and is {found:?}")))
    }
}

/// Whether a client could read `result`.
pub(super) fn well_formed<T: serde::de::DeserializeOwned>(result: &Value) -> Result<(), Unmet> {
    let misfit = |error| Unmet::Failed(format!("the result is malformed: {error}"));
    crate::document::typed::<T>(result).map(drop).map_err(misfit)
}

pub(super) fn require(found: &Value, expected: &Value, what: &str) -> Verdict {
    if contains(found, expected) {
        return Ok(Passed::new());
    }
    let [found, expected] = [found, expected].map(|it| excerpt(&it.to_string(), 400));
    Err(Unmet::Failed(format!("{what} must contain {expected}, and is {found}")))
}

/// Objects may have more keys. Lists match in length and order.
pub(super) fn contains(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.iter().all(|(key, it)| found.get(key).is_some_and(|found| contains(found, it)))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(found, it)| contains(found, it))
        }
        (Value::Number(found), Value::Number(expected)) if found.is_f64() || expected.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        _ => found == expected,
    }
}

//! Matchers that look at a value as JSON.

use serde::Serialize;
use serde_json::Value;

use super::diff::clip;
use super::{Expectation, Judge, Mode};

impl<T: Serialize, M: Mode> Expectation<T, M> {
    /// Holds if the value serialises as `null`.
    #[track_caller]
    pub fn to_be_null(self) -> M::Output {
        self.judge_json("to be null".into(), |json| if json.is_null() { Ok(()) } else { Err(None) })
    }

    /// Holds if the value serialises with something at `path`, such as `items.0.name`.
    #[track_caller]
    pub fn to_have_property(self, path: &str) -> M::Output {
        self.judge_json(format!("to have property {path}"), |json| {
            let found = path.split('.').try_fold(json, |outer, key| {
                let inner = outer.get(key).or_else(|| outer.get(key.parse::<usize>().ok()?));
                inner.ok_or_else(|| {
                    path.contains('.').then(|| format!("{} has no {key}", shown(outer)))
                })
            });
            found.map(drop)
        })
    }

    /// Holds if the value serialises to JSON that has all of `subset`. At any depth, an object may
    /// have more keys. An array must have as many elements, in the same order. `1` is `1.0`.
    #[track_caller]
    pub fn to_contain_json(self, subset: Value) -> M::Output {
        let phrase = format!("to contain {}", shown(&subset));
        self.judge_json(phrase, |json| contains(json, &subset, "$").map_err(Some))
    }

    /// `test` fails with the details of a miss.
    #[track_caller]
    fn judge_json(
        self,
        phrase: String,
        test: impl FnOnce(&Value) -> Result<(), Option<String>>,
    ) -> M::Output {
        // Through text: an `f32` made straight into a value gains digits.
        match serde_json::to_vec(&self.actual).and_then(|text| serde_json::from_slice(&text)) {
            Ok(json) => {
                let verdict = test(&json);
                self.judge
                    .conclude(verdict.is_ok(), || (shown(&json), phrase, verdict.err().flatten()))
            }
            // Under `not()` too, since nothing was learnt of the value.
            Err(error) => Judge { negated: false, ..self.judge }.conclude(false, || {
                ("the value".into(), "to serialise as JSON".into(), Some(error.to_string()))
            }),
        }
    }
}

fn shown(json: &Value) -> String {
    clip(&json.to_string())
}

/// Fails with the first difference.
fn contains(actual: &Value, subset: &Value, path: &str) -> Result<(), String> {
    match (actual, subset) {
        (Value::Object(actual), Value::Object(subset)) => {
            subset.iter().try_for_each(|(key, part)| {
                let path = format!("{path}.{key}");
                contains(actual.get(key).ok_or_else(|| format!("{path} is missing"))?, part, &path)
            })
        }
        (Value::Array(actual), Value::Array(subset)) if actual.len() != subset.len() => {
            Err(format!("{path} has length {}, not {}", actual.len(), subset.len()))
        }
        (Value::Array(actual), Value::Array(subset)) => {
            let mut pairs = actual.iter().zip(subset).enumerate();
            pairs.try_for_each(|(at, (actual, part))| {
                contains(actual, part, &format!("{path}[{at}]"))
            })
        }
        (Value::Number(a), Value::Number(b))
            if a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64() =>
        {
            Ok(())
        }
        _ if actual == subset => Ok(()),
        _ => Err(format!("{path} is {}, not {}", shown(actual), shown(subset))),
    }
}

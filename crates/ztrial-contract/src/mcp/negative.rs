//! `negative-inputs`. Each case is a valid input with one thing wrong, so a refusal has that cause.

use serde_json::{Value, json};

use super::tool::{Tool, UNKNOWN_KEY};
use crate::document::{items, members};
use crate::verdict::skip;
use crate::{Passed, Unmet, Verdict};

impl Tool<'_> {
    pub(super) async fn negative_inputs(&mut self) -> Verdict {
        let schema = &self.listed["inputSchema"];
        let cases = cases(schema, &self.proven_input()?);
        if cases.is_empty() {
            return skip("its input schema has nothing to break");
        }
        let (mut accepted, mut has_crashed) = (Vec::new(), false);
        for (name, input) in cases {
            match self.session.attempt(self.name, &input).await? {
                Ok(_) => accepted.push(name),
                Err(how) => has_crashed |= how.starts_with("error -32603"),
            }
        }
        if !accepted.is_empty() {
            return Err(Unmet::Failed(format!("it accepted {}", accepted.join(", "))));
        }
        let mut extra = self.proven_input()?;
        extra[UNKNOWN_KEY] = true.into();
        Ok(match self.session.attempt(self.name, &extra).await? {
            _ if has_crashed => Passed::noting("it refuses bad input with an internal error"),
            Ok(_) => Passed::noting("it ignores an unknown key"),
            Err(_) => Passed::new(),
        })
    }
}

fn cases(schema: &Value, valid: &Value) -> Vec<(String, Value)> {
    let missing = items(&schema["required"]).iter().filter_map(|key| {
        let (key, mut input) = (key.as_str()?, valid.clone());
        input.as_object_mut()?.remove(key)?;
        Some((format!("missing-required:{key}"), input))
    });
    let mistyped = members(&schema["properties"]).filter_map(|(key, property)| {
        let mut input = valid.clone();
        input[key] = match property["type"].as_str()? {
            "string" => json!(0),
            "array" => json!({}),
            _ => json!("wrong"),
        };
        Some((format!("wrong-type:{key}"), input))
    });
    missing.chain(mistyped).collect()
}

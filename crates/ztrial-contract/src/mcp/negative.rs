//! `negative-inputs`. Each case is a valid input with one thing wrong, so a refusal has that cause.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::connection::INTERNAL_ERROR;
use super::schema::ToolSchema;
use super::session::Rejection;
use super::tool::{Tool, UNKNOWN_KEY};
use crate::document::excerpt;
use crate::schema::spots;
use crate::schema::{Fit, Kind, Sampler, Spot};
use crate::verdict::{Passed, Unmet, Verdict, skip};

impl Tool<'_> {
    pub(super) async fn negative_inputs(&mut self) -> Verdict {
        let valid = self.proven_input()?;
        let Ok(schema) = ToolSchema::read(&self.listed["inputSchema"]) else {
            return skip("input-schema did not pass");
        };
        if let Fit::Misfit(how) = schema.check(&valid) {
            return Err(Unmet::Failed(format!(
                "it accepted the fixture's input, which does not fit its schema {how}"
            )));
        }
        let cases = cases(&schema, &valid);
        if cases.is_empty() {
            return skip("its input schema has nothing to break");
        }
        let (mut accepted, mut rejections) = (Vec::new(), Vec::new());
        for (name, input) in cases {
            match self.session.attempt(self.name, &input).await? {
                Ok(_) => accepted.push(name),
                Err(rejection) => rejections.push(rejection),
            }
        }
        if !accepted.is_empty() {
            return Err(Unmet::Failed(format!(
                "it accepted {}",
                excerpt(&accepted.join(", "), 2000)
            )));
        }
        let mut extra = valid.clone();
        extra[UNKNOWN_KEY] = true.into();
        let ignores_unknown_keys = self.session.attempt(self.name, &extra).await?.is_ok();
        // A tool that creates something may refuse any second call, whatever its input.
        if !ignores_unknown_keys
            && let Err(rejection) = self.session.attempt(self.name, &valid).await?
            && rejections.contains(&rejection)
        {
            return skip(
                "it refuses the valid input a second time in the same words, so its refusals show nothing",
            );
        }
        let is_a_crash = |it: &Rejection| matches!(it, Rejection::Protocol(refusal) if refusal.code == INTERNAL_ERROR);
        Ok(match ignores_unknown_keys {
            _ if rejections.iter().any(is_a_crash) => {
                Passed::noting("it refuses bad input with an internal error")
            }
            true => Passed::noting("it ignores an unknown key"),
            false => Passed::new(),
        })
    }
}

/// Only inputs that the schema refuses, each with a name such as `wrong-type:filter/year`.
fn cases(schema: &ToolSchema, valid: &Value) -> Vec<(String, Value)> {
    let sampler = Sampler { schemas: &schema.schemas, fixtures: &BTreeMap::new(), edition: 0 };
    let all = spots(sampler, &schema.top, valid);
    // Where the spot's parents had to be made up, they must not be what is wrong.
    let is_sound = |spot: &&Spot| {
        spot.put(valid, Some(&spot.valid)).is_some_and(|input| !schema.refuses(&input))
    };
    let inner: Vec<_> = all.iter().skip(1).filter(is_sound).collect();
    let case = |kind: &str, spot: &Spot, value: Option<&Value>| {
        let input = spot.put(valid, value).filter(|input| schema.refuses(input))?;
        Some((format!("{kind}:{}", &spot.pointer()[1..]), input))
    };
    let properties = inner.iter().filter(|spot| spot.is_a_property());
    let missing = properties.filter_map(|spot| case("missing-required", spot, None));
    let mistyped = inner.iter().filter_map(|spot| {
        let likeliest = match spot.shape.kind() {
            // A number can pass for a date.
            Kind::Text if spot.shape.get("format").is_null() => json!(0),
            Kind::Text | Kind::Array => json!({}),
            _ => json!("wrong"),
        };
        [likeliest, json!({}), json!([])]
            .iter()
            .find_map(|wrong| case("wrong-type", spot, Some(wrong)))
    });
    missing.chain(mistyped).collect()
}

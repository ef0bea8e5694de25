//! `negative-inputs`. Each case is a valid input with one thing wrong, so a refusal has that cause.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::connection::INTERNAL_ERROR;
use super::schema::ToolSchema;
use super::session::Rejection;
use super::tool::{Tool, UNKNOWN_KEY};
use crate::document::excerpt;
use crate::schema::{Fit, Kind, Sampler, Spot, spots};
use crate::verdict::skip;
use crate::{Passed, Unmet, Verdict};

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
        let (mut accepted, mut has_crashed) = (Vec::new(), false);
        for (name, input) in cases {
            match self.session.attempt(self.name, &input).await? {
                Ok(_) => accepted.push(name),
                Err(Rejection::Protocol(refusal)) => has_crashed |= refusal.code == INTERNAL_ERROR,
                Err(Rejection::Flagged(_)) => {}
            }
        }
        if !accepted.is_empty() {
            return Err(Unmet::Failed(format!(
                "it accepted {}",
                excerpt(&accepted.join(", "), 2000)
            )));
        }
        let mut extra = valid;
        extra[UNKNOWN_KEY] = true.into();
        Ok(match self.session.attempt(self.name, &extra).await? {
            _ if has_crashed => Passed::noting("it refuses bad input with an internal error"),
            Ok(_) => Passed::noting("it ignores an unknown key"),
            Err(_) => Passed::new(),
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
        let wrong = match spot.shape.stated_kind()? {
            Kind::Text => json!(0),
            Kind::Array => json!({}),
            _ => json!("wrong"),
        };
        case("wrong-type", spot, Some(&wrong))
    });
    missing.chain(mistyped).collect()
}

//! JSON Schema validation that never fetches anything.

use serde_json::Value;

use crate::document::excerpt;

pub(crate) struct Validator(jsonschema::Validator);

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        let built = jsonschema::options().offline().should_validate_formats(true).build(schema);
        built
            .map(Self)
            .map_err(|error| excerpt(&format!("at {}: {error}", error.instance_path()), 200))
    }

    pub(crate) fn accepts(&self, value: &Value) -> bool {
        self.0.is_valid(value)
    }

    /// The first mismatch. It quotes no value, since one may be a credential.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        self.0.validate(value).map_err(|error| {
            let (place, problem) = (error.instance_path().to_string(), error.masked().to_string());
            let place = if place.is_empty() { "the top" } else { &place };
            excerpt(&format!("at {place}: {problem}"), 300)
        })
    }
}

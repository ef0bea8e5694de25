//! An inventory's schemas, all in one dialect, and values made from them.

mod import;
mod mutations;
mod pattern;
mod sample;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(super) use self::import::{Importer, Reference};
pub(super) use self::mutations::bad_values;
pub(super) use self::sample::{Sampler, Shape};

/// Marks a schema that is in another document.
const UNFOLLOWED: &str = "x-ztrial-unfollowed";
/// The name of a shared schema, by which fixtures are found.
const TYPE_NAME: &str = "x-ztrial-type";
/// What a request must have, where `required` says what a response must.
const REQUIRED_IN_REQUESTS: &str = "x-ztrial-required";
const DEFINITIONS: &str = "#/$defs/";

/// Values of one type, for what a schema cannot say, such as an ID that exists.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Fixture {
    pub(super) valid: Vec<Value>,
    pub(super) invalid: Vec<Value>,
}

impl Fixture {
    /// A fixture with no values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a valid value. Samples use the first.
    pub fn valid(mut self, value: impl Into<Value>) -> Self {
        self.valid.push(value.into());
        self
    }

    /// Adds a value that the service must refuse. The `fuzz` layer sends each.
    pub fn invalid(mut self, value: impl Into<Value>) -> Self {
        self.invalid.push(value.into());
        self
    }

    /// The valid values.
    pub fn valid_values(&self) -> &[Value] {
        &self.valid
    }

    /// The invalid values.
    pub fn invalid_values(&self) -> &[Value] {
        &self.invalid
    }
}

/// What the schemas of one document share.
#[derive(Clone, Debug, Default)]
pub(super) struct Schemas {
    /// Those that others refer to as `#/$defs/KEY`, in JSON Schema 2020-12.
    definitions: BTreeMap<String, Value>,
    /// Every name and format that a fixture can be for.
    type_names: BTreeSet<String>,
}

impl Schemas {
    pub(super) fn has_type(&self, name: &str) -> bool {
        self.type_names.contains(name)
    }

    fn target(&self, reference: &Value) -> Option<(&String, &Value)> {
        self.definitions.get_key_value(reference.as_str()?.strip_prefix(DEFINITIONS)?)
    }

    /// `schema` with all that it refers to, and whether that is all there is.
    pub(super) fn bundle(&self, schema: &Value) -> (Value, bool) {
        let (mut reached, mut waiting, mut is_whole) = (Map::new(), vec![schema], true);
        while let Some(value) = waiting.pop() {
            is_whole &= value.get(UNFOLLOWED).is_none();
            if let Some((key, target)) =
                self.target(&value["$ref"]).filter(|it| !reached.contains_key(it.0))
            {
                reached.insert(key.clone(), target.clone());
                waiting.push(target);
            }
            waiting.extend(value.as_object().into_iter().flat_map(Map::values));
            waiting.extend(value.as_array().into_iter().flatten());
        }
        (json!({"allOf": [schema], "$defs": reached}), is_whole)
    }
}

/// A schema that accepts anything, in place of one that is in another document or malformed.
pub(super) fn unfollowed() -> Value {
    json!({UNFOLLOWED: true})
}

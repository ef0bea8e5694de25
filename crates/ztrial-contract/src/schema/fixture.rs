//! Values that the user gives for a type.

use serde::Deserialize;
use serde_json::Value;

/// Values of one type, for what a schema cannot say, such as an ID that exists.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Fixture {
    valid: Vec<Value>,
    invalid: Vec<Value>,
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

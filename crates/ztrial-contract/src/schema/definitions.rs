//! The imported schemas that others refer to.

use serde_json::Value;

use super::keywords::DEFINITIONS;

/// Shared schemas in JSON Schema 2020-12. The `n`th is known as `#/$defs/n`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions(pub(super) Vec<Value>);

impl Definitions {
    /// The number and the content of what `schema` refers to.
    pub(super) fn target(&self, schema: &Value) -> Option<(usize, &Value)> {
        let number = schema.get("$ref")?.as_str()?.strip_prefix(DEFINITIONS)?.parse().ok()?;
        Some((number, self.0.get(number)?))
    }
}

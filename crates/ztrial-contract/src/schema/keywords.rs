//! The keywords that imported schemas have beyond JSON Schema 2020-12.

use serde_json::{Value, json};

/// Stands where a schema could not be read, and says why. A value that gets there is unchecked.
pub(super) const GAP: &str = "x-ztrial-gap";
/// Marks a gap that is only a pattern, and so hides no part of a value.
pub(super) const OF_A_PATTERN: &str = "x-ztrial-pattern";
/// The name of a shared schema, by which fixtures are found.
pub(super) const TYPE_NAME: &str = "x-ztrial-type";
/// OpenAPI's `xml` object.
pub(super) const XML: &str = "x-ztrial-xml";
/// Marks text that stands for the content of a file.
pub(super) const FILE: &str = "x-ztrial-file";
/// Every reference is this, and the number of a shared schema.
pub(super) const DEFINITIONS: &str = "#/$defs/";

/// A schema in place of one that could not be read.
pub(super) fn gap(why: &str) -> Value {
    json!({GAP: why})
}

/// Keywords whose value is one schema.
pub(super) const OF_ONE_SCHEMA: [&str; 11] = [
    "items",
    "additionalProperties",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contentSchema",
];
/// Keywords whose value is a list of schemas.
pub(super) const OF_A_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
/// Keywords whose value is an object of schemas.
pub(super) const OF_A_MAP: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
/// Those of all the above whose schemas apply to the value itself, not to a part of it.
pub(super) const IN_PLACE: [&str; 6] =
    ["allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"];

/// The schemas directly within `schema`.
pub(super) fn subschemas(schema: &Value) -> Vec<&Value> {
    let mut all = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let keyword = keyword.as_str();
        match value {
            Value::Array(list) if OF_A_LIST.contains(&keyword) => all.extend(list),
            Value::Object(map) if OF_A_MAP.contains(&keyword) => all.extend(map.values()),
            _ if OF_ONE_SCHEMA.contains(&keyword) => all.push(value),
            _ => {}
        }
    }
    all
}

/// Calls `visit` with the same schemas and their keywords, for it to change them.
pub(super) fn change_subschemas(schema: &mut Value, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        let keyword = keyword.as_str();
        match value {
            Value::Array(list) if OF_A_LIST.contains(&keyword) => {
                list.iter_mut().for_each(|inner| visit(keyword, inner));
            }
            Value::Object(map) if OF_A_MAP.contains(&keyword) => {
                map.values_mut().for_each(|inner| visit(keyword, inner));
            }
            _ if OF_ONE_SCHEMA.contains(&keyword) => visit(keyword, value),
            _ => {}
        }
    }
}

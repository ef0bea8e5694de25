//! The keywords of one imported schema that hold no other schema.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::keywords::{FILE, XML};
use crate::document::text_of;

/// A validator refuses a larger count, and no value reaches it.
const MAX_COUNT: f64 = 9e15;

/// An imported schema in the making.
#[derive(Default)]
pub(super) struct Draft {
    pub(super) keywords: Map<String, Value>,
    /// Further schemas that a value must satisfy.
    pub(super) all_of: Vec<Value>,
}

impl Draft {
    pub(super) fn set(&mut self, keyword: &str, value: Value) {
        self.keywords.insert(keyword.into(), value);
    }

    /// Adds a keyword that holds data.
    pub(super) fn add_assertion(&mut self, keyword: &str, value: &Value) {
        let is_count = keyword.starts_with("min") || keyword.starts_with("max");
        match (keyword, value) {
            ("example", _) => drop(self.keywords.entry("examples").or_insert(json!([value]))),
            ("xml", _) => self.set(XML, value.clone()),
            ("type", _) if value == "file" => self.set(keyword, json!("string")),
            // YAML reads an unquoted `null` as no value.
            ("type", Value::Array(kinds)) => {
                let named =
                    |kind: &Value| if kind.is_null() { json!("null") } else { kind.clone() };
                self.set(keyword, kinds.iter().map(named).collect());
            }
            ("required", Value::Array(names)) => {
                let names: BTreeSet<_> = names.iter().map(text_of).collect();
                self.set(keyword, names.into_iter().collect());
            }
            (_, Value::String(bound)) if bound == ".inf" || bound == "-.inf" => {}
            ("minimum" | "maximum", _) => self.set(keyword, value.clone()),
            (_, Value::Number(count)) if is_count && count.as_f64() > Some(MAX_COUNT) => {
                self.set(keyword, json!(MAX_COUNT as u64));
            }
            ("examples", Value::Array(_))
            | ("exclusiveMinimum" | "exclusiveMaximum", Value::Number(_))
            | ("readOnly" | "writeOnly", Value::Bool(true))
            | ("format" | "contentMediaType" | "contentEncoding", Value::String(_))
            | ("const" | "default", _) => self.set(keyword, value.clone()),
            (_, Value::Null) => {}
            (
                "type" | "enum" | "multipleOf" | "minLength" | "maxLength" | "minItems"
                | "maxItems" | "uniqueItems" | "minProperties" | "maxProperties"
                | "dependentRequired" | "minContains" | "maxContains",
                _,
            ) => self.set(keyword, value.clone()),
            _ => {}
        }
    }

    /// Adds what older dialects say with several keywords together.
    pub(super) fn add_old_forms(&mut self, schema: &Value) {
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if schema[flag] == true
                && let Some(bound) = self.keywords.remove(bound)
            {
                self.set(flag, bound);
            }
        }
        let holds_a_file =
            schema["contentMediaType"].as_str().is_some_and(|it| !it.ends_with("json"));
        if schema["type"] == "file" || schema["format"] == "binary" || holds_a_file {
            self.set(FILE, true.into());
        }
    }

    pub(super) fn finish(mut self) -> Map<String, Value> {
        if !self.all_of.is_empty() {
            self.keywords.insert("allOf".into(), self.all_of.into());
        }
        self.keywords
    }
}

pub(super) fn or_null(mut schema: Map<String, Value>) -> Value {
    let restricts = ["$ref", "enum", "const", "allOf", "anyOf", "oneOf", "not", "if"];
    let is_plain = !restricts.iter().any(|keyword| schema.contains_key(*keyword));
    // Widening the type keeps the validator's exact messages.
    if let Some(kind) = schema.get_mut("type").filter(|kind| is_plain && kind.is_string()) {
        if *kind != "null" {
            *kind = json!([kind, "null"]);
        }
        return schema.into();
    }
    let flags = ["readOnly", "writeOnly"].into_iter().filter_map(|flag| schema.remove_entry(flag));
    let mut wrapper: Map<_, _> = flags.collect();
    wrapper.insert("anyOf".into(), json!([schema, {"type": "null"}]));
    wrapper.into()
}

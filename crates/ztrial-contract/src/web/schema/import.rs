//! Rewrites the schemas of Swagger 2, OpenAPI 3.0 and older drafts as JSON Schema 2020-12.

use std::collections::{BTreeSet, HashMap};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use super::{DEFINITIONS, REQUIRED_IN_REQUESTS, Schemas, TYPE_NAME, unfollowed};
use crate::Error;
use crate::document::{excerpt, items, members};

#[derive(Default)]
pub(in crate::web) struct Importer<'a> {
    /// By address, since one document's `#/a` is not another's.
    keys: HashMap<*const Value, usize>,
    /// Each schema that was referred to: its document, itself and its name.
    shared: Vec<(&'a Value, &'a Value, String)>,
    unfollowed: BTreeSet<String>,
    formats: BTreeSet<String>,
}

pub(in crate::web) enum Reference<'a> {
    Local(&'a Value),
    Elsewhere,
}

impl<'a> Importer<'a> {
    pub(in crate::web) fn locate(
        &mut self,
        root: &'a Value,
        reference: &str,
    ) -> Result<Reference<'a>, Error> {
        if reference != "#" && !reference.starts_with("#/") {
            self.unfollowed.insert(excerpt(reference, 200));
            return Ok(Reference::Elsewhere);
        }
        let target = root.pointer(&percent_decode_str(&reference[1..]).decode_utf8_lossy());
        target
            .map(Reference::Local)
            .ok_or_else(|| Error::Document(format!("the reference {reference:?} leads nowhere")))
    }

    /// References resolve against `root`. Their targets wait for `finish`, so that a long chain of
    /// them takes no stack.
    pub(in crate::web) fn import(
        &mut self,
        root: &'a Value,
        schema: &'a Value,
    ) -> Result<Value, Error> {
        let Some(given) = schema.as_object() else {
            let is_schema = schema.is_boolean() || schema.is_null();
            return Ok(if is_schema { Value::Bool(*schema != false) } else { unfollowed() });
        };
        let mut new = Map::new();
        for (key, value) in given {
            let mut import = |it| self.import(root, it);
            let (key, value) = match (key.as_str(), value) {
                ("$ref", Value::String(reference)) => match self.locate(root, reference)? {
                    Reference::Local(target) => ("$ref", self.share(root, target, reference)),
                    Reference::Elsewhere => return Ok(unfollowed()),
                },
                ("properties" | "patternProperties" | "dependentSchemas", _) => {
                    let each = members(value).map(|(name, it)| Ok((name.clone(), import(it)?)));
                    (&**key, each.collect::<Result<_, Error>>()?)
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(all)) => {
                    let key = if key == "items" { "prefixItems" } else { key };
                    (key, all.iter().map(import).collect::<Result<_, _>>()?)
                }
                (
                    "items"
                    | "additionalProperties"
                    | "not"
                    | "if"
                    | "then"
                    | "else"
                    | "contains"
                    | "propertyNames"
                    | "unevaluatedProperties"
                    | "unevaluatedItems",
                    _,
                ) => (&**key, import(value)?),
                ("example", _) => ("examples", json!([value])),
                ("type", _) if value == "file" => ("type", json!("string")),
                ("required" | "examples", Value::Array(_))
                | ("exclusiveMinimum" | "exclusiveMaximum", Value::Number(_))
                | (
                    "type" | "enum" | "const" | "default" | "format" | "pattern" | "minimum"
                    | "maximum" | "multipleOf" | "minLength" | "maxLength" | "minItems"
                    | "maxItems" | "uniqueItems" | "minProperties" | "maxProperties"
                    | "dependentRequired" | "minContains" | "maxContains",
                    _,
                ) => (&**key, value.clone()),
                _ => continue,
            };
            new.insert(key.into(), value);
        }
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if schema[flag] == true
                && let Some(bound) = new.remove(bound)
            {
                new.insert(flag.into(), bound);
            }
        }
        if schema["type"] == "file" || schema["contentMediaType"].is_string() {
            new.entry("format").or_insert("binary".into());
        }
        self.formats.extend(schema["format"].as_str().map(String::from));
        split_required(root, schema, &mut new);
        Ok(if schema["nullable"] == true || schema["x-nullable"] == true {
            or_null(new)
        } else {
            new.into()
        })
    }

    /// The shared schemas, and a warning for each reference that was not followed.
    pub(in crate::web) fn finish(mut self) -> Result<(Schemas, Vec<String>), Error> {
        let mut schemas = Schemas::default();
        while let Some((root, schema, name)) = self.shared.get(schemas.definitions.len()).cloned() {
            let mut imported = self.import(root, schema).map_err(|error| error.at(&name))?;
            if let Some(imported) = imported.as_object_mut() {
                imported.insert(TYPE_NAME.into(), name.into());
            }
            schemas.definitions.insert(schemas.definitions.len().to_string(), imported);
        }
        schemas.type_names =
            self.shared.into_iter().map(|(.., name)| name).chain(self.formats).collect();
        let warn = |reference| format!("the reference to {reference} is not followed");
        Ok((schemas, self.unfollowed.iter().map(warn).collect()))
    }

    fn share(&mut self, root: &'a Value, target: &'a Value, reference: &str) -> Value {
        let key = *self.keys.entry(target).or_insert_with(|| {
            self.shared.push((
                root,
                target,
                reference.rsplit('/').next().unwrap_or_default().into(),
            ));
            self.shared.len() - 1
        });
        format!("{DEFINITIONS}{key}").into()
    }
}

/// A required property that is `readOnly` is not required in requests, nor one that is `writeOnly`
/// in responses.
fn split_required(root: &Value, schema: &Value, new: &mut Map<String, Value>) {
    let without = |flag: &str| -> Value {
        let has_flag = |name: &Value| {
            let property = &schema["properties"][name.as_str().unwrap_or_default()];
            let target =
                property["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
            property[flag] == true || target.is_some_and(|it| it[flag] == true)
        };
        items(&schema["required"]).iter().filter(|name| !has_flag(name)).cloned().collect()
    };
    if new.contains_key("required") {
        new.insert(REQUIRED_IN_REQUESTS.into(), without("readOnly"));
        new.insert("required".into(), without("writeOnly"));
    }
}

fn or_null(mut schema: Map<String, Value>) -> Value {
    let is_plain =
        !["$ref", "enum", "allOf", "anyOf", "oneOf"].iter().any(|it| schema.contains_key(*it));
    // Widening the type keeps the validator's exact messages.
    match schema.get_mut("type").filter(|kind| is_plain && kind.is_string() && *kind != "null") {
        Some(kind) => *kind = json!([kind, "null"]),
        None => return json!({"anyOf": [schema, {"type": "null"}]}),
    }
    schema.into()
}

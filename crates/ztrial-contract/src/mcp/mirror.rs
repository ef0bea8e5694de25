//! The HTTP headers that repeat parts of a request, from protocol version 2026-07-28 on.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderName;
use serde_json::Value;

use crate::document::{members, text_of};

const ANNOTATION: &str = "x-mcp-header";

/// The headers for `message`. `input_schema` is that of the tool that it calls, if it calls one.
pub(super) fn headers(message: &Value, input_schema: &Value) -> Vec<(String, String)> {
    let params = &message["params"];
    let mut all = vec![("mcp-method".into(), &message["method"])];
    all.push(("mcp-name".into(), params.get("name").unwrap_or(&params["uri"])));
    for (path, property) in annotated(input_schema) {
        let argument = path.iter().fold(&params["arguments"], |outer, name| &outer[name]);
        all.push((format!("mcp-param-{}", text_of(&property[ANNOTATION])), argument));
    }
    let is_plain = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    all.into_iter()
        .filter(|(_, value)| is_plain(value))
        .map(|(name, value)| (name, encoded(text_of(value))))
        .collect()
}

/// What makes a client leave out a tool with this input schema.
pub(super) fn problem(input_schema: &Value) -> Option<String> {
    let mut names = BTreeSet::new();
    annotated(input_schema).into_iter().find_map(|(path, property)| {
        let name = property[ANNOTATION].as_str().and_then(|name| HeaderName::try_from(name).ok());
        let problem = match name {
            None => "is no name of a header",
            Some(name) if !names.insert(name.to_string()) => "is another property's too",
            _ if ["number", "object", "array"].iter().any(|kind| property["type"] == *kind) => {
                "is only for a string, an integer or a boolean"
            }
            _ => return None,
        };
        Some(format!("the {ANNOTATION} of `{}` {problem}", path.join("/")))
    })
}

/// Each property that has the annotation, with the names that lead to it.
fn annotated(schema: &Value) -> Vec<(Vec<&str>, &Value)> {
    let mut found = Vec::new();
    for (name, property) in members(&schema["properties"]) {
        found.extend(property.get(ANNOTATION).map(|_| (vec![name.as_str()], property)));
        let inner = annotated(property).into_iter();
        found.extend(
            inner.map(|(path, property)| ([&[name.as_str()], &path[..]].concat(), property)),
        );
    }
    found
}

fn encoded(text: String) -> String {
    let is_safe = text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && text.trim() == text;
    if is_safe && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        return text;
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

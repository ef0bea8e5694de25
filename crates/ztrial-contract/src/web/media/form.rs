//! Writes URL-encoded and multipart bodies, as a document's `encoding` says.

use std::collections::BTreeMap;

use serde_json::Value;

use super::body::{Body, Encoding};
use super::style::{Escaping, Style, query_string};
use super::types::{JSON, Syntax};
use super::xml;
use crate::document::{items, members, text_of};
use crate::schema::{Sampler, Schemas, Shape};

const BOUNDARY: &str = "ztrial-boundary-7f3a";
const BYTES: &str = "application/octet-stream";

pub(super) fn url_encoded(body: &Body, value: &Value) -> String {
    let pairs = members(value).flat_map(|(name, value)| {
        let encoding = body.by_name.get(name).cloned().unwrap_or_default();
        if let Some(style) = encoding.style {
            return style.pairs(name, value);
        }
        let is_json = encoding.content_type.is_some_and(|it| Syntax::of(&it) == Syntax::Json);
        let text = |value: &Value| if is_json { value.to_string() } else { text_of(value) };
        let pair = |value| (Escaping::All.apply(name), Escaping::All.apply(&text(value)));
        one_or_many(value).iter().map(pair).collect()
    });
    query_string(pairs)
}

/// The content type, with its boundary, and the text.
pub(super) fn multipart(
    body: &Body,
    media_type: &str,
    value: &Value,
    schemas: &Schemas,
) -> (String, String) {
    let shape = schemas.any_shape(&[&body.schema]);
    let properties = shape.properties();
    let mut parts = Vec::new();
    for (name, value) in members(value) {
        let encoding = &body.by_name.get(name).cloned().unwrap_or_default();
        let each = properties.get(name.as_str()).map(|listed| shape_of_one_part(listed, schemas));
        match encoding.style {
            Some(style) if !each.as_ref().is_some_and(Shape::is_file) => {
                let pairs = Style { escaping: Escaping::None, ..style }.pairs(name, value);
                parts
                    .extend(pairs.iter().map(|(name, text)| disposition(name, "") + "\r\n" + text));
            }
            _ => {
                let part = Part { name: Some(name), encoding, shape: each, schemas };
                parts.extend(one_or_many(value).iter().map(|value| part.written(value)));
            }
        }
    }
    for (position, value) in items(value).iter().enumerate() {
        let encoding = body.by_position.get(position).unwrap_or(&body.for_items);
        let shape = Some(schemas.any_shape(&shape.item(position)));
        parts.push(Part { name: None, encoding, shape, schemas }.written(value));
    }
    let given = media_type.split_once("boundary=").and_then(|(_, rest)| rest.split(';').next());
    let boundary = given.map_or(BOUNDARY, |given| given.trim().trim_matches('"'));
    let text: String = parts.iter().map(|part| format!("--{boundary}\r\n{part}\r\n")).collect();
    let content_type = if given.is_some() {
        media_type.into()
    } else {
        format!("{media_type}; boundary={boundary}")
    };
    (content_type, format!("{text}--{boundary}--\r\n").replace('\0', ""))
}

/// A list is sent as one part for each item, so its parts have the items' shape.
fn shape_of_one_part<'a>(field: &[&'a Value], schemas: &'a Schemas) -> Shape<'a> {
    let shape = schemas.any_shape(field);
    let items = shape.items();
    if items.is_empty() { shape } else { schemas.any_shape(&items) }
}

struct Part<'a> {
    name: Option<&'a str>,
    encoding: &'a Encoding,
    /// `None` if the document does not list the field.
    shape: Option<Shape<'a>>,
    schemas: &'a Schemas,
}

impl Part<'_> {
    /// Its headers and content.
    fn written(&self, value: &Value) -> String {
        let is_file = self.is_file();
        let stated = self.shape.as_ref().and_then(|shape| shape.get("contentMediaType").as_str());
        let by_default = match value {
            _ if is_file => Some(BYTES),
            Value::Object(_) | Value::Array(_) => Some(JSON),
            _ => None,
        };
        let content_type =
            self.encoding.content_type.as_deref().or(stated).or(by_default).map(concrete);
        let mut part = String::new();
        if let Some(name) = self.name {
            let file = content_type.filter(|_| is_file).map(file_name).unwrap_or_default();
            part += &disposition(name, &file);
        }
        part.extend(content_type.map(|content_type| header("Content-Type", content_type)));
        let sampler = Sampler { schemas: self.schemas, fixtures: &BTreeMap::new(), edition: 0 };
        for (name, schema) in &self.encoding.headers {
            part += &header(name, &Style::HEADER.text(name, &sampler.sample(&[schema])));
        }
        let content = match (content_type.map(Syntax::of), &self.shape) {
            (Some(Syntax::Json), _) if !is_file && stated.is_none() => value.to_string(),
            (Some(Syntax::Xml), Some(shape)) if !value.is_string() => xml::write(value, shape),
            _ => text_of(value),
        };
        format!("{part}\r\n{content}")
    }

    /// From OpenAPI 3.1 on, a schema without a type stands for raw bytes.
    fn is_file(&self) -> bool {
        self.shape.as_ref().is_some_and(|shape| {
            let says_nothing =
                ["enum", "const", "pattern", "format"].iter().all(|it| shape.get(it).is_null());
            shape.is_file() || (shape.stated_kind().is_none() && says_nothing)
        })
    }
}

/// Each item of a list is a field of its own, under the list's name.
fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A name is escaped as a browser escapes it, so `files[]` stays as it is.
fn disposition(name: &str, file: &str) -> String {
    let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    format!("Content-Disposition: form-data; name=\"{name}\"{file}\r\n")
}

fn header(name: &str, value: &str) -> String {
    format!("{name}: {value}").replace(['\r', '\n'], " ") + "\r\n"
}

/// One media type out of a list that may have wildcards.
fn concrete(listed: &str) -> &str {
    match listed.split(',').next().unwrap_or_default().trim() {
        "image/*" => "image/png",
        "audio/*" => "audio/mpeg",
        "video/*" => "video/mp4",
        "text/*" => "text/plain",
        wildcard if wildcard.contains('*') => BYTES,
        exact => exact,
    }
}

fn file_name(content_type: &str) -> String {
    let subtype = content_type.split(['/', ';']).nth(1).unwrap_or_default();
    let is_an_ending =
        (2..=4).contains(&subtype.len()) && subtype.bytes().all(|it| it.is_ascii_alphanumeric());
    format!("; filename=\"ztrial.{}\"", if is_an_ending { subtype } else { "txt" })
}

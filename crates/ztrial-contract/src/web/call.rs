//! One request, before credentials are added.

use std::collections::BTreeMap;

use http::Method;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::Endpoint;
use super::endpoint::{FORM, JSON, MULTIPART, Parameter, Place, Style, is_json};
use super::headers::Identity;
use crate::document::members;

const IN_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const IN_TEMPLATE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'\'')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\')
    .add(b'{')
    .add(b'}');
const BOUNDARY: &str = "ztrial-boundary-7f3a";

/// A request to one endpoint. [`Probe::sample`](crate::Probe::sample) gives a valid one to change.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    pub(super) method: Method,
    template: String,
    /// The names and texts that each parameter turned into.
    fields: BTreeMap<(Place, String), Vec<(String, String)>>,
    /// The media type and the content.
    pub(super) body: Option<(String, String)>,
    /// The fields of a multipart body that are files.
    pub(super) files: Vec<String>,
    pub(super) identity: Identity,
}

impl Call {
    /// Leaves out the credentials.
    pub fn as_stranger(self) -> Self {
        Self { identity: Identity::Stranger, ..self }
    }

    /// Replaces the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets a header, over one that the sweep would send. Failures show its value.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(&Parameter::new(name, Place::Header, Value::Null), Some(&value.into()))
    }

    /// Sets a query parameter.
    pub fn query(self, name: &str, value: &str) -> Self {
        self.with(&Parameter::new(name, Place::Query, Value::Null), Some(&value.into()))
    }

    /// Replaces the body with JSON.
    pub fn json(self, body: &Value) -> Self {
        self.encoded(JSON, body)
    }

    pub(super) fn to(endpoint: &Endpoint) -> Self {
        let (method, template) = (endpoint.method.clone(), endpoint.path.clone());
        Self {
            method,
            template,
            fields: BTreeMap::new(),
            body: None,
            files: Vec::new(),
            identity: Identity::SignedIn,
        }
    }

    /// Sets a parameter, or with `None` removes it.
    pub(super) fn with(mut self, parameter: &Parameter, value: Option<&Value>) -> Self {
        let Parameter { name, place, style, .. } = parameter;
        let key =
            (*place, if *place == Place::Header { name.to_lowercase() } else { name.clone() });
        match value {
            Some(value) => self.fields.insert(key.clone(), pairs(&key.1, value, *style)),
            None => self.fields.remove(&key),
        };
        self
    }

    pub(super) fn raw(self, media_type: &str, content: String) -> Self {
        Self { body: Some((media_type.into(), content)), ..self }
    }

    pub(super) fn encoded(self, media_type: &str, body: &Value) -> Self {
        let fields = || members(body).flat_map(|(name, value)| pairs(name, value, Style::Exploded));
        match media_type {
            _ if is_json(media_type) => self.raw(media_type, body.to_string()),
            FORM if body.is_object() => self.raw(FORM, form(fields())),
            MULTIPART => {
                let part = |(name, text): (String, String)| {
                    let file =
                        if self.files.contains(&name) { "; filename=\"ztrial.txt\"" } else { "" };
                    let (name, text) = (encode(&name), text.replace('\0', ""));
                    format!(
                        "--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n{text}\r\n"
                    )
                };
                let parts: String = fields().map(part).collect();
                self.raw(
                    &format!("{MULTIPART}; boundary={BOUNDARY}"),
                    format!("{parts}--{BOUNDARY}--\r\n"),
                )
            }
            // A `curl` line cannot hold a NUL.
            _ => self.raw(media_type, text(body).replace('\0', "")),
        }
    }

    /// The path and query. `None` if a value would make the path another endpoint's.
    pub(super) fn target(&self) -> Option<String> {
        let template = self.template.split('#').next().unwrap_or_default();
        let (mut target, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            let (_, value) = self.fields.get(&(Place::Path, name.into()))?.first()?;
            if matches!(value.as_str(), "" | "." | "..") {
                return None;
            }
            target.extend(utf8_percent_encode(before, IN_TEMPLATE));
            target += &encode(value);
            rest = after;
        }
        target.extend(utf8_percent_encode(rest, IN_TEMPLATE));
        let (query, joint) =
            (form(self.fields_in(Place::Query)), if target.contains('?') { '&' } else { '?' });
        Some(if query.is_empty() { target } else { format!("{target}{joint}{query}") })
    }

    /// Its own headers, cookies included.
    pub(super) fn headers(&self) -> impl Iterator<Item = (String, String)> {
        let cookies =
            self.fields_in(Place::Cookie).map(|(name, text)| format!("{name}={}", encode(&text)));
        let cookies = cookies.reduce(|all, next| format!("{all}; {next}"));
        let content_type =
            self.body.as_ref().map(|(kind, _)| ("content-type".into(), kind.clone()));
        content_type
            .into_iter()
            .chain(self.fields_in(Place::Header))
            .chain(cookies.map(|it| ("cookie".into(), it)))
    }

    fn fields_in(&self, place: Place) -> impl Iterator<Item = (String, String)> {
        self.fields
            .iter()
            .filter(move |((at, _), _)| *at == place)
            .flat_map(|(_, pairs)| pairs.clone())
    }
}

fn pairs(name: &str, value: &Value, style: Style) -> Vec<(String, String)> {
    let one = |text| vec![(name.to_owned(), text)];
    match (value, style) {
        (_, Style::Json) => one(value.to_string()),
        (Value::Array(all), Style::Delimited(by)) => {
            one(all.iter().map(text).collect::<Vec<_>>().join(by))
        }
        (Value::Array(all), _) => all.iter().flat_map(|it| one(text(it))).collect(),
        (Value::Object(all), Style::Delimited(by)) => one(all
            .iter()
            .flat_map(|(key, it)| [key.clone(), text(it)])
            .collect::<Vec<_>>()
            .join(by)),
        (Value::Object(all), Style::DeepObject) => {
            all.iter().map(|(key, it)| (format!("{name}[{key}]"), text(it))).collect()
        }
        (Value::Object(all), _) => all.iter().map(|(key, it)| (key.clone(), text(it))).collect(),
        _ => one(text(value)),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, IN_VALUE).to_string()
}

fn form(fields: impl Iterator<Item = (String, String)>) -> String {
    fields
        .map(|(name, text)| format!("{}={}", encode(&name), encode(&text)))
        .collect::<Vec<_>>()
        .join("&")
}

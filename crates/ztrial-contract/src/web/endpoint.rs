//! One method and path of a service, with all that its inventory says about it.

use std::fmt;

use http::{Method, StatusCode};
use serde_json::Value;

use super::Rule;
use crate::Error;

/// A method and a path template. It prints as `GET /orders/{id}`.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub(super) method: Method,
    pub(super) path: String,
    /// Other names that select it, such as its `operationId`.
    pub(super) aliases: Vec<String>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Option<Body>,
    pub(super) responses: Vec<Response>,
    /// Its guard takes a cookie.
    pub(super) takes_cookie: bool,
    pub(super) rule: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Path,
    Query,
    Header,
    Cookie,
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) required: bool,
    pub(super) schema: Value,
    pub(super) style: Style,
}

/// How a list or an object becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    Exploded,
    Delimited(&'static str),
    DeepObject,
    Json,
}

#[derive(Clone, Debug)]
pub(super) struct Body {
    pub(super) media_type: String,
    pub(super) schema: Value,
}

#[derive(Clone, Debug)]
pub(super) struct Response {
    /// `200`, `2XX` or `DEFAULT`.
    pub(super) status: String,
    /// Media types and their schemas. Empty if the inventory says nothing about the body.
    pub(super) content: Vec<(String, Option<Value>)>,
    /// The headers that it must have.
    pub(super) headers: Vec<String>,
}

impl Endpoint {
    /// The method.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The path template.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Whether it needs credentials, or `None` if nothing says.
    pub fn is_guarded(&self) -> Option<bool> {
        self.rule.auth
    }

    /// An endpoint that takes text for each `{name}` in its path.
    pub(super) fn new(method: Method, path: &str) -> Result<Self, Error> {
        // A URL parser would resolve dot segments, and so leave the target's base path.
        let is_dots =
            |segment: &str| matches!(&*segment.to_lowercase().replace("%2e", "."), "." | "..");
        if !path.starts_with('/') || path.split(['/', '?', '#']).any(is_dots) {
            return Err(Error::Document(format!(
                "the path {path:?} must start with / and hold no dot segment"
            )));
        }
        let names = path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let text = |name| Parameter::new(name, Place::Path, serde_json::json!({"type": "string"}));
        Ok(Self {
            method,
            path: path.into(),
            aliases: Vec::new(),
            parameters: names.map(text).collect(),
            body: None,
            responses: Vec::new(),
            takes_cookie: false,
            rule: Rule::new(),
        })
    }

    /// Adds a parameter, or replaces the one of that name and place.
    pub(super) fn declare(&mut self, new: Parameter) {
        match self.parameters.iter_mut().find(|it| (it.place, &it.name) == (new.place, &new.name)) {
            Some(old) => *old = new,
            None if new.place == Place::Path => {}
            None => self.parameters.push(new),
        }
    }

    pub(super) fn is_mutating(&self) -> bool {
        !self.method.is_safe()
    }

    /// Whether its path holds a made-up identifier, for which "not found" is a fair answer.
    pub(super) fn has_invented_path(&self) -> bool {
        let mut parameters = self.parameters.iter();
        parameters.any(|it| it.place == Place::Path && !self.rule.path.contains_key(&it.name))
    }

    /// The most exact description of a status.
    pub(super) fn response(&self, status: StatusCode) -> Option<&Response> {
        let wanted =
            [status.as_str().into(), format!("{}XX", status.as_u16() / 100), "DEFAULT".into()];
        wanted.iter().find_map(|key| self.responses.iter().find(|it| it.status == *key))
    }

    /// `selector` is `METHOD PATH`, `PATH` or an alias, and may end in `*`.
    pub(super) fn is_selected_by(&self, selector: &str) -> bool {
        let names = [self.to_string(), self.path.clone()];
        names.iter().chain(&self.aliases).any(|name| match selector.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == selector,
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

impl Parameter {
    pub(super) fn new(name: &str, place: Place, schema: Value) -> Self {
        let style = if place == Place::Query { Style::Exploded } else { Style::Delimited(",") };
        Self { name: name.into(), place, required: place == Place::Path, schema, style }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.place {
            Place::Path => "path parameter",
            Place::Query => "query parameter",
            Place::Header => "header",
            Place::Cookie => "cookie",
        };
        write!(f, "{place} `{}`", self.name)
    }
}

pub(super) const JSON: &str = "application/json";
pub(super) const FORM: &str = "application/x-www-form-urlencoded";
pub(super) const MULTIPART: &str = "multipart/form-data";

/// A media type without its parameters, in lower case.
pub(super) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(super) fn is_json(media_type: &str) -> bool {
    media_type == JSON || media_type.ends_with("+json")
}

//! One method and path of a service, with all that its inventory says about it.

use std::fmt;

use http::{Method, StatusCode};
use serde_json::Value;

use super::media::{Body, Style};
use super::rule::Rule;
use crate::error::Error;

/// A method and a path template. It prints as `GET /orders/{id}`.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub(super) method: Method,
    pub(super) path: String,
    /// Other names that select it, such as its `operationId`.
    pub(super) aliases: Vec<String>,
    pub(super) parameters: Vec<Parameter>,
    /// Each media type that it takes, the preferred one first.
    pub(super) bodies: Vec<Body>,
    pub(super) responses: Vec<Response>,
    /// Why a parameter or its body could not be read.
    pub(super) unread_input: Option<String>,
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

#[derive(Clone, Debug)]
pub(super) struct Response {
    /// `200`, `2XX` or `DEFAULT`.
    pub(super) status: String,
    /// Empty if the inventory says nothing about the body.
    pub(super) content: Vec<Content>,
    pub(super) headers: Vec<Parameter>,
    pub(super) links: Vec<Link>,
    /// Why it, or a part of it, could not be read.
    pub(super) unread: Option<String>,
}

/// One media type of a response.
#[derive(Clone, Debug)]
pub(super) struct Content {
    /// As the inventory writes it, with any parameters.
    pub(super) media_type: String,
    pub(super) schema: Option<Value>,
    /// For each item of a stream.
    pub(super) item_schema: Option<Value>,
}

/// Says which values of an exchange are inputs of another operation.
#[derive(Clone, Debug)]
pub(super) struct Link {
    /// That operation, as it prints.
    pub(super) target: String,
    /// Names, which may start with a place as in `path.id`, and constants or runtime expressions.
    pub(super) parameters: Vec<(String, Value)>,
    pub(super) body: Option<Value>,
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

    /// Whether its path ends in a parameter, as `/orders/{id}` does.
    pub(super) fn names_one_thing(&self) -> bool {
        self.path.trim_end_matches('/').ends_with('}')
    }

    /// Whether the inventory lists this very status. A range or a default does not count.
    pub(super) fn names_status(&self, status: StatusCode) -> bool {
        self.responses.iter().any(|response| response.status == status.as_str())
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
            bodies: Vec::new(),
            responses: Vec::new(),
            unread_input: None,
            takes_cookie: false,
            rule: Rule::new(),
        })
    }

    /// Adds a parameter, or replaces the one of that name and place.
    pub(super) fn declare(&mut self, new: Parameter) {
        match self.parameters.iter_mut().find(|old| old.key() == new.key()) {
            Some(old) => *old = new,
            None if new.place == Place::Path => {}
            None => self.parameters.push(new),
        }
    }

    /// The parameter of that place and name, or one that takes anything.
    pub(super) fn parameter(&self, place: Place, name: &str) -> Parameter {
        let plain = Parameter::new(name, place, Value::Null);
        self.parameters.iter().find(|it| it.key() == plain.key()).cloned().unwrap_or(plain)
    }

    /// In the order in which its path has them.
    pub(super) fn path_parameters(&self) -> impl DoubleEndedIterator<Item = &Parameter> {
        self.parameters.iter().filter(|it| it.place == Place::Path)
    }

    pub(super) fn is_mutating(&self) -> bool {
        is_mutating(&self.method)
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

impl Response {
    pub(super) fn new(status: &str, content: Vec<Content>) -> Self {
        let status = status.to_ascii_uppercase();
        Self { status, content, headers: Vec::new(), links: Vec::new(), unread: None }
    }

    /// Stands for all the responses of an operation, when they could not be read.
    pub(super) fn unread(why: &str) -> Self {
        Self { unread: Some(why.into()), ..Self::new("DEFAULT", Vec::new()) }
    }
}

impl Parameter {
    pub(super) fn new(name: &str, place: Place, schema: Value) -> Self {
        let style = match place {
            Place::Path => Style::SIMPLE,
            Place::Header => Style::HEADER,
            Place::Query | Place::Cookie => Style::FORM,
        };
        Self { name: name.into(), place, required: place == Place::Path, schema, style }
    }

    /// What tells it from the other parameters of its endpoint.
    pub(super) fn key(&self) -> (Place, String) {
        let is_header = self.place == Place::Header;
        (self.place, if is_header { self.name.to_lowercase() } else { self.name.clone() })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.place {
            Place::Path => "path parameter",
            Place::Query if self.name.is_empty() => return f.write_str("the query"),
            Place::Query => "query parameter",
            Place::Header => "header",
            Place::Cookie => "cookie",
        };
        write!(f, "{place} `{}`", self.name)
    }
}

pub(super) fn is_mutating(method: &Method) -> bool {
    !method.is_safe() && method != "QUERY"
}

/// HTTP gives the body of a GET, a HEAD or a TRACE no meaning, and many servers refuse one.
pub(super) fn takes_a_body(method: &Method) -> bool {
    !matches!(*method, Method::GET | Method::HEAD | Method::TRACE)
}

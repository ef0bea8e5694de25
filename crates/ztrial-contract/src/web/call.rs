//! One request, before credentials are added.

use std::collections::BTreeMap;

use http::Method;
use serde_json::Value;

use super::endpoint::{Endpoint, Parameter, Place, takes_a_body};
use super::headers::Identity;
use super::media::{Escaping, JSON, Style, query_string};
use super::transport::Streaming;

/// A request to one endpoint. [`Probe::sample`](crate::Probe::sample) gives a valid one to change.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    pub(super) method: Method,
    template: String,
    pub(super) inputs: BTreeMap<(Place, String), Input>,
    pub(super) body: Option<Payload>,
    pub(super) identity: Identity,
    pub(super) streaming: Streaming,
}

/// The value of a parameter.
#[derive(Clone, Debug)]
pub(super) struct Input {
    pub(super) value: Value,
    style: Style,
}

#[derive(Clone, Debug)]
pub(super) enum Payload {
    /// It is encoded as the endpoint takes it, or as the user's `Content-Type` says.
    Data(Value),
    /// It is sent as JSON, whatever the endpoint takes.
    Json(Value),
    Raw {
        media_type: String,
        text: String,
    },
}

impl Call {
    /// Leaves out the credentials.
    pub fn as_stranger(self) -> Self {
        Self { identity: Identity::Stranger, ..self }
    }

    /// Replaces the method. GET and HEAD drop the body.
    pub fn method(self, method: Method) -> Self {
        Self { body: self.body.filter(|_| takes_a_body(&method)), method, ..self }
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
        Self { body: Some(Payload::Json(body.clone())), ..self }
    }

    pub(super) fn to(endpoint: &Endpoint) -> Self {
        Self {
            method: endpoint.method.clone(),
            template: endpoint.path.clone(),
            inputs: BTreeMap::new(),
            body: None,
            identity: Identity::SignedIn,
            streaming: Streaming::HeadOnly,
        }
    }

    /// Leaves out the credentials but for the CSRF token.
    pub(super) fn with_only_its_token(self) -> Self {
        Self { identity: Identity::StrangerWithToken, ..self }
    }

    /// Sets a parameter, or with `None` removes it.
    pub(super) fn with(mut self, parameter: &Parameter, value: Option<&Value>) -> Self {
        let input = value.map(|value| Input { value: value.clone(), style: parameter.style });
        self.inputs.remove(&parameter.key());
        self.inputs.extend(input.map(|input| (parameter.key(), input)));
        self
    }

    /// Replaces the body with a value, or with `None` removes it.
    pub(super) fn with_data(self, value: Option<Value>) -> Self {
        Self { body: value.map(Payload::Data), ..self }
    }

    /// Replaces the body with one that is exactly this, whichever content type the user gave.
    pub(super) fn raw(self, media_type: &str, text: impl Into<String>) -> Self {
        Self {
            body: Some(Payload::Raw { media_type: media_type.into(), text: text.into() }),
            ..self
        }
    }

    pub(super) fn raw_json(self, value: &Value) -> Self {
        self.raw(JSON, value.to_string())
    }

    pub(super) fn input(&self, place: Place, name: &str) -> Option<&Value> {
        Some(&self.inputs.get(&Parameter::new(name, place, Value::Null).key())?.value)
    }

    /// The body, if it is a value.
    pub(super) fn data(&self) -> Option<&Value> {
        match self.body.as_ref()? {
            Payload::Data(value) | Payload::Json(value) => Some(value),
            Payload::Raw { .. } => None,
        }
    }

    /// The path. `None` if a value would make it another endpoint's.
    pub(super) fn path(&self) -> Option<String> {
        self.path_before(None)
    }

    /// The path, or what comes before the parameter `end` in it.
    pub(super) fn path_before(&self, end: Option<&str>) -> Option<String> {
        let template = self.template.split('#').next().unwrap_or_default();
        let (mut path, mut rest) = (String::new(), template);
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            path += &Escaping::Template.apply(before);
            if end == Some(name) {
                return Some(path);
            }
            let input = self.inputs.get(&(Place::Path, name.into()))?;
            let text = input.style.text(name, &input.value);
            if matches!(text.as_str(), "" | "." | "..") {
                return None;
            }
            path += &text;
            rest = after;
        }
        Some(path + &Escaping::Template.apply(rest))
    }

    /// The path and the query.
    pub(super) fn target(&self) -> Option<String> {
        let (path, query) = (self.path()?, query_string(self.pairs_in(Place::Query)));
        let joint = if path.contains('?') { '&' } else { '?' };
        Some(if query.is_empty() { path } else { format!("{path}{joint}{query}") })
    }

    /// Its own headers.
    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, String)> {
        self.inputs_in(Place::Header)
            .map(|(name, input)| (name, input.style.text(name, &input.value)))
    }

    /// Its own cookies, each as `name=value`.
    pub(super) fn cookies(&self) -> impl Iterator<Item = String> {
        self.pairs_in(Place::Cookie).map(|(name, text)| format!("{name}={text}"))
    }

    fn inputs_in(&self, place: Place) -> impl Iterator<Item = (&str, &Input)> {
        let there = self.inputs.iter().filter(move |((at, _), _)| *at == place);
        there.map(|((_, name), input)| (name.as_str(), input))
    }

    fn pairs_in(&self, place: Place) -> impl Iterator<Item = (String, String)> {
        self.inputs_in(place).flat_map(|(name, input)| input.style.pairs(name, &input.value))
    }
}

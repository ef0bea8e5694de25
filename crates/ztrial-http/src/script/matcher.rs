//! Conditions on a request, beyond its method and path.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Request};
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;

use super::fields::{Fields, Pairs};
use super::part::{Part, parts_of, take_parts};
use super::wildcard::{MASK, fits};

const MAX_REGEX_BYTES: usize = 16 << 10;
const MAX_COMPILED_BYTES: usize = 256 << 10;

#[derive(Clone, PartialEq)]
pub(crate) enum Matcher {
    PathRegex(Expression),
    Header(HeaderName, Vec<u8>),
    HeaderRegex(HeaderName, Expression),
    NoHeader(HeaderName),
    AnyQuery,
    /// Sorted.
    Fields(Fields, Pairs),
    FieldIncluded(Fields, String, String),
    FieldRegex(Fields, String, Expression),
    Parts(Vec<Part>),
    PartIncluded(Part),
    Body(Bytes),
    BodyIncludes(String),
    BodyRegex(Expression),
    Json(Value),
    JsonIncludes(Value),
    Custom(Predicate),
}

/// A regular expression, which may match any part of a text.
#[derive(Clone)]
pub(crate) struct Expression(Regex);

type Accepts = dyn Fn(&Request<Bytes>) -> bool + Send + Sync;

#[derive(Clone)]
pub(crate) struct Predicate {
    pub(crate) description: String,
    pub(super) accepts: Arc<Accepts>,
}

impl Matcher {
    /// The error says why `value` is not JSON.
    pub(super) fn of_json(
        value: impl serde::Serialize,
        matcher: fn(Value) -> Self,
    ) -> Result<Self, String> {
        // Through text, as a client sends it: an `f32` made straight into a value gains digits.
        let value = serde_json::to_vec(&value).and_then(|text| serde_json::from_slice(&text));
        value.map(matcher).map_err(|error| format!("the wanted body is not JSON: {error}"))
    }

    pub(crate) fn accepts(&self, request: &Request<Bytes>) -> bool {
        let body = request.body();
        let lines = |name| request.headers().get_all(name).iter().map(|line| line.as_bytes());
        let has_field = |fields: &Fields, name: &str, accepts: &dyn Fn(&[u8]) -> bool| {
            let pairs = fields.of(request).unwrap_or_default();
            pairs.iter().any(|(found, value)| found == name && accepts(value.as_bytes()))
        };
        match self {
            Self::PathRegex(regex) => regex.is_in(request.uri().path().as_bytes()),
            Self::Header(name, wanted) => lines(name).any(|line| fits(wanted, line)),
            Self::HeaderRegex(name, regex) => lines(name).any(|line| regex.is_in(line)),
            Self::NoHeader(name) => !request.headers().contains_key(name),
            Self::AnyQuery => true,
            Self::Fields(fields, wanted) => {
                fields.comparable(request, wanted).as_ref() == Some(wanted)
            }
            Self::FieldIncluded(fields, name, wanted) => {
                has_field(fields, name, &|value| fits(wanted.as_bytes(), value))
            }
            Self::FieldRegex(fields, name, regex) => {
                has_field(fields, name, &|value| regex.is_in(value))
            }
            Self::Parts(wanted) => parts_of(request)
                .is_ok_and(|mut got| take_parts(wanted, &mut got).is_empty() && got.is_empty()),
            Self::PartIncluded(wanted) => {
                parts_of(request).is_ok_and(|got| got.iter().any(|part| wanted.accepts(part)))
            }
            Self::Body(wanted) => fits(wanted, body),
            Self::BodyIncludes(text) => memchr::memmem::find(body, text.as_bytes()).is_some(),
            Self::BodyRegex(regex) => regex.is_in(body),
            Self::Json(wanted) | Self::JsonIncludes(wanted) => {
                self.comparable_json(wanted, body).is_ok_and(|got| got == *wanted)
            }
            Self::Custom(predicate) => (predicate.accepts)(request),
        }
    }

    pub(super) fn is_about_the_query(&self) -> bool {
        matches!(
            self,
            Self::AnyQuery
                | Self::Fields(Fields::Query, _)
                | Self::FieldIncluded(Fields::Query, ..)
                | Self::FieldRegex(Fields::Query, ..)
        )
    }

    /// The body with every difference from `wanted` that does not count removed.
    pub(crate) fn comparable_json(&self, wanted: &Value, body: &[u8]) -> serde_json::Result<Value> {
        let mut got = serde_json::from_slice(body)?;
        self.forgive(&mut got, wanted);
        Ok(got)
    }

    fn forgive(&self, got: &mut Value, wanted: &Value) {
        match (got, wanted) {
            (Value::Object(got), Value::Object(wanted)) => got.retain(|key, got| {
                let wanted = wanted.get(key).inspect(|wanted| self.forgive(got, wanted));
                wanted.is_some() || !matches!(self, Self::JsonIncludes(_))
            }),
            (Value::Array(got), Value::Array(wanted)) => {
                got.iter_mut().zip(wanted).for_each(|(got, wanted)| self.forgive(got, wanted));
            }
            // Two integers are compared exactly: large IDs can be the same float.
            (Value::Number(got), Value::Number(wanted))
                if (got.is_f64() || wanted.is_f64()) && got.as_f64() == wanted.as_f64() =>
            {
                *got = wanted.clone();
            }
            (Value::String(got), Value::String(wanted))
                if wanted.contains(MASK) && fits(wanted.as_bytes(), got.as_bytes()) =>
            {
                got.clone_from(wanted);
            }
            (got @ Value::Number(_), Value::String(text)) if text == MASK => *got = wanted.clone(),
            _ => {}
        }
    }
}

impl Expression {
    pub(super) fn parse(source: &str) -> Result<Self, String> {
        if source.len() > MAX_REGEX_BYTES {
            return Err(format!("a regular expression has at most {MAX_REGEX_BYTES} bytes"));
        }
        let regex = RegexBuilder::new(source).size_limit(MAX_COMPILED_BYTES).build();
        regex.map(Self).map_err(|error| format!("a regular expression is invalid: {error}"))
    }

    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.0.is_match(&String::from_utf8_lossy(text))
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

/// Closures cannot be compared, so their descriptions stand for them.
impl PartialEq for Predicate {
    fn eq(&self, other: &Self) -> bool {
        self.description == other.description
    }
}

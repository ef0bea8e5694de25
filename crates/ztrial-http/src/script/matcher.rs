//! Conditions on a request, beyond its method and path.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Request};
use serde_json::Value;

type Predicate = dyn Fn(&Request<Bytes>) -> bool + Send + Sync;

#[derive(Clone)]
pub(crate) enum Matcher {
    Header(HeaderName, Vec<u8>),
    /// Sorted.
    Query(Vec<(String, String)>),
    QueryIncludes(String, String),
    Body(Bytes),
    BodyIncludes(String),
    Json(Value),
    JsonIncludes(Value),
    Custom(String, Arc<Predicate>),
}

impl Matcher {
    pub(crate) fn accepts(&self, request: &Request<Bytes>) -> bool {
        let body = request.body();
        match self {
            Self::Header(name, wanted) => {
                request.headers().get_all(name).iter().any(|value| value.as_bytes() == wanted)
            }
            Self::Query(wanted) => query_pairs(request) == *wanted,
            Self::QueryIncludes(name, value) => {
                query_pairs(request).iter().any(|pair| (&pair.0, &pair.1) == (name, value))
            }
            Self::Body(wanted) => body == wanted,
            Self::BodyIncludes(text) => String::from_utf8_lossy(body).contains(text),
            Self::Json(wanted) | Self::JsonIncludes(wanted) => {
                self.comparable_json(wanted, body).is_ok_and(|got| got == *wanted)
            }
            Self::Custom(_, accepts) => accepts(request),
        }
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
            _ => {}
        }
    }
}

/// Decoded and sorted.
pub(crate) fn query_pairs(request: &Request<Bytes>) -> Vec<(String, String)> {
    let query = request.uri().query().unwrap_or_default();
    let mut pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    pairs.sort();
    pairs
}

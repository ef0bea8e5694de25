//! The methods that add a condition to a route.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, Request};
use serde::Serialize;

use super::fields::{Fields, Pairs};
use super::matcher::{Expression, Matcher, Predicate};
use super::{Part, Route};

/// A regular expression here has the syntax of the `regex-lite` crate, and may match any part of
/// the text, unless it has `^` and `$`.
impl Route {
    /// Requires a path that this regular expression matches, such as a route for `/{*path}` takes.
    pub fn path_regex(self, regex: &str) -> Self {
        self.require_valid(Expression::parse(regex).map(Matcher::PathRegex))
    }

    /// Requires a header line with exactly this value. Commas do not split it.
    pub fn header(self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let name = header_name(name.as_ref());
        self.require_valid(name.map(|name| Matcher::Header(name, value.as_ref().into())))
    }

    /// Requires a header line that this regular expression matches.
    pub fn header_regex(self, name: impl AsRef<str>, regex: &str) -> Self {
        let with_regex = |name| Ok(Matcher::HeaderRegex(name, Expression::parse(regex)?));
        self.require_valid(header_name(name.as_ref()).and_then(with_regex))
    }

    /// Requires that there is no such header.
    pub fn without_header(self, name: impl AsRef<str>) -> Self {
        self.require_valid(header_name(name.as_ref()).map(Matcher::NoHeader))
    }

    /// Requires exactly these query parameters, decoded, in any order.
    pub fn query(
        self,
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.require(Matcher::Fields(Fields::Query, sorted(pairs)))
    }

    /// Requires this query parameter, decoded, and allows others.
    pub fn query_includes(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.require(Matcher::FieldIncluded(Fields::Query, name.into(), value.into()))
    }

    /// Requires a query parameter that this regular expression matches, and allows others.
    pub fn query_regex(self, name: impl Into<String>, regex: &str) -> Self {
        self.field_regex(Fields::Query, name.into(), regex)
    }

    /// Takes any query, or none.
    pub fn any_query(self) -> Self {
        self.require(Matcher::AnyQuery)
    }

    /// Requires a URL-encoded form, by its content type, with exactly these fields in any order.
    pub fn form(
        self,
        fields: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.require(Matcher::Fields(Fields::Form, sorted(fields)))
    }

    /// Requires a URL-encoded form with this field, and allows others.
    pub fn form_includes(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.require(Matcher::FieldIncluded(Fields::Form, name.into(), value.into()))
    }

    /// Requires a URL-encoded form with a field that this regular expression matches.
    pub fn form_regex(self, name: impl Into<String>, regex: &str) -> Self {
        self.field_regex(Fields::Form, name.into(), regex)
    }

    /// Requires a `multipart/form-data` body with exactly these parts, in any order.
    pub fn multipart(self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.require(Matcher::Parts(parts.into_iter().collect()))
    }

    /// Requires a `multipart/form-data` body with this part, and allows others.
    pub fn multipart_includes(self, part: Part) -> Self {
        self.require(Matcher::PartIncluded(part))
    }

    /// Requires exactly this body.
    pub fn body(self, body: impl Into<Bytes>) -> Self {
        self.require(Matcher::Body(body.into()))
    }

    /// Requires a body that contains this text.
    pub fn body_includes(self, text: impl Into<String>) -> Self {
        self.require(Matcher::BodyIncludes(text.into()))
    }

    /// Requires a body that this regular expression matches.
    pub fn body_regex(self, regex: &str) -> Self {
        self.require_valid(Expression::parse(regex).map(Matcher::BodyRegex))
    }

    /// Requires a body of equal JSON. Spacing, the order of keys and `1` for `1.0` do not matter.
    pub fn json(self, value: impl Serialize) -> Self {
        self.require_valid(Matcher::of_json(value, Matcher::Json))
    }

    /// As [`Route::json`], but objects at any depth may have more keys.
    pub fn json_includes(self, value: impl Serialize) -> Self {
        self.require_valid(Matcher::of_json(value, Matcher::JsonIncludes))
    }

    /// Requires that `accepts` returns true. A miss quotes `description`.
    pub fn matching(
        self,
        description: impl Into<String>,
        accepts: impl Fn(&Request<Bytes>) -> bool + Send + Sync + 'static,
    ) -> Self {
        let predicate = Predicate { description: description.into(), accepts: Arc::new(accepts) };
        self.require(Matcher::Custom(predicate))
    }

    fn field_regex(self, fields: Fields, name: String, regex: &str) -> Self {
        let regex = Expression::parse(regex);
        self.require_valid(regex.map(|regex| Matcher::FieldRegex(fields, name, regex)))
    }

    fn require_valid(self, matcher: Result<Matcher, String>) -> Self {
        match matcher {
            Ok(matcher) => self.require(matcher),
            Err(mistake) => self.mistaken(mistake),
        }
    }

    fn require(mut self, matcher: Matcher) -> Self {
        self.matchers.push(matcher);
        self
    }
}

fn header_name(name: &str) -> Result<HeaderName, String> {
    HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a header name"))
}

fn sorted(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Pairs {
    let owned = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
    let mut pairs: Pairs = owned.collect();
    pairs.sort();
    pairs
}

//! What an inventory cannot say about an endpoint.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// An endpoint's guards and inputs. What a rule leaves unset stays as the inventory has it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[must_use]
pub struct Rule {
    pub(super) auth: Option<bool>,
    pub(super) csrf: Option<bool>,
    #[serde(deserialize_with = "limit")]
    pub(super) rate_limit: Option<Limit>,
    pub(super) role: Option<Role>,
    pub(super) soft_delete: Option<bool>,
    pub(super) max_form_bytes: Option<usize>,
    pub(super) max_form_fields: Option<usize>,
    pub(super) body: Option<Value>,
    #[serde(rename = "pathParameters")]
    pub(super) path: BTreeMap<String, Value>,
    pub(super) query: BTreeMap<String, Value>,
    pub(super) headers: BTreeMap<String, Value>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    None,
    Requests(u32),
}

/// A part that an endpoint plays in a ZeruxJS application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// It says whether the service is up.
    Health,
    /// It shows internals to those who may see them.
    Diagnostics,
    /// It takes local requests only.
    Gateway,
    /// It takes an HTML form.
    FormAction,
    /// It takes GraphQL operations.
    Graphql,
    /// Its answer is made by `cached(..)`.
    Cached,
}

impl Role {
    /// The role that ZeruxJS gives a path by default.
    pub(super) fn at(path: &str) -> Option<Self> {
        match path {
            "/rpc" | "/mcp" | "/events" => Some(Self::Gateway),
            "/graphql" => Some(Self::Graphql),
            _ => path.starts_with("/trpc/").then_some(Self::Gateway),
        }
    }
}

fn limit<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Limit>, D::Error> {
    let value = Value::deserialize(from)?;
    match value.as_u64().and_then(|it| u32::try_from(it).ok()) {
        Some(requests) => Ok(Some(Limit::Requests(requests))),
        None if value == false => Ok(Some(Limit::None)),
        None if value.is_null() => Ok(None),
        None => Err(serde::de::Error::custom("expected a number of requests, or false")),
    }
}

impl Rule {
    /// A rule that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether it must refuse a stranger.
    pub fn auth(self, guarded: bool) -> Self {
        Self { auth: Some(guarded), ..self }
    }

    /// Whether it must refuse a request that has the session's cookie but not its CSRF token.
    pub fn csrf(self, guarded: bool) -> Self {
        Self { csrf: Some(guarded), ..self }
    }

    /// How many requests it takes in one window. `None` says that it has no limit.
    pub fn rate_limit(self, requests: impl Into<Option<u32>>) -> Self {
        Self { rate_limit: Some(requests.into().map_or(Limit::None, Limit::Requests)), ..self }
    }

    /// Its part in a ZeruxJS application.
    pub fn role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// Whether what its DELETE removes may still be read afterwards.
    pub fn soft_delete(self, is_soft: bool) -> Self {
        Self { soft_delete: Some(is_soft), ..self }
    }

    /// The most bytes and fields that a ZeruxJS form action takes, by default 32 KiB and 64.
    pub fn form_limits(self, bytes: usize, fields: usize) -> Self {
        Self { max_form_bytes: Some(bytes), max_form_fields: Some(fields), ..self }
    }

    /// A valid body, in place of one made from the schema.
    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    /// A value for `{name}` in the path, such as the ID of a record that exists.
    pub fn path_parameter(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.path.insert(name.into(), value.into());
        self
    }

    /// A query parameter.
    pub fn query(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.query.insert(name.into(), value.into());
        self
    }

    /// A header that is input, not a credential: a stranger sends it too, and failures show it.
    pub fn header(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    pub(super) fn overlay(&mut self, later: Self) {
        self.auth = later.auth.or(self.auth);
        self.csrf = later.csrf.or(self.csrf);
        self.rate_limit = later.rate_limit.or(self.rate_limit);
        self.role = later.role.or(self.role);
        self.soft_delete = later.soft_delete.or(self.soft_delete);
        self.max_form_bytes = later.max_form_bytes.or(self.max_form_bytes);
        self.max_form_fields = later.max_form_fields.or(self.max_form_fields);
        self.body = later.body.or(self.body.take());
        self.path.extend(later.path);
        self.query.extend(later.query);
        self.headers.extend(later.headers);
    }
}

//! The shapes that services wrap their answers in, and what an answer means in each.

use std::str::FromStr;

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use super::media::{JSON, essence};
use super::rule::Role;
use super::transport::Reply;
use crate::document::{items, members};
use crate::error::Error;

/// What the sweep sends as `x-request-id` to a ZeruxJS application, which must ignore it.
pub(super) const FORGED_REQUEST_ID: &str = "ztrial-chosen-by-the-client";

/// The shape that every answer must have. It parses from `none`, `problem`, `luckystack` or `zeruxjs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Envelope {
    /// Any shape.
    None,
    /// Errors are problem details, as in RFC 9457.
    Problem,
    /// Every answer has a `status`, and errors an `errorCode`. These decide, not the HTTP status.
    LuckyStack,
    /// Errors are `{"error": {"code", "message", "requestId"}}`. This also adds the `zeruxjs` layer.
    ZeruxJs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Success,
    Redirect,
    NotSignedIn,
    Forbidden,
    /// Only an envelope can tell this from `Forbidden`.
    BadCsrfToken,
    Limited,
    NotFound,
    /// Any other refusal.
    Rejected,
    Crash,
}

impl Meaning {
    pub(super) fn is_by_guard(self) -> bool {
        matches!(self, Self::NotSignedIn | Self::Forbidden | Self::BadCsrfToken)
    }
}

impl Envelope {
    pub(super) fn meaning(self, reply: &Reply) -> Meaning {
        let by_status = match reply.status().as_u16() {
            500.. => return Meaning::Crash,
            401 => Meaning::NotSignedIn,
            403 => Meaning::Forbidden,
            404 | 405 => Meaning::NotFound,
            429 => Meaning::Limited,
            400.. => Meaning::Rejected,
            300.. if reply.status() != StatusCode::NOT_MODIFIED => Meaning::Redirect,
            _ => Meaning::Success,
        };
        let body = (self == Self::LuckyStack).then(|| reply.json()).flatten().unwrap_or_default();
        match (body["status"].as_str(), body["errorCode"].as_str()) {
            (Some("success"), _) => Meaning::Success,
            (Some("error"), Some("auth.required")) => Meaning::NotSignedIn,
            (Some("error"), Some("auth.forbidden")) => Meaning::Forbidden,
            (Some("error"), Some("auth.csrfMismatch")) => Meaning::BadCsrfToken,
            (Some("error"), Some("api.rateLimitExceeded")) => Meaning::Limited,
            (Some("error"), _) if by_status != Meaning::NotFound => Meaning::Rejected,
            _ => by_status,
        }
    }

    /// The code that an error has in this envelope.
    pub(super) fn error_code(self, reply: &Reply) -> Option<String> {
        let pointer = match self {
            Self::LuckyStack => "/errorCode",
            Self::ZeruxJs if reply.status().as_u16() >= 400 => "/error/code",
            _ => return None,
        };
        reply.json()?.pointer(pointer)?.as_str().map(String::from)
    }

    /// `role` is the endpoint's, and `accept` the request's header.
    pub(super) fn check(
        self,
        reply: &Reply,
        role: Option<Role>,
        accept: &str,
    ) -> Result<(), String> {
        if self == Self::None {
            return Ok(());
        }
        let (status, body) = (reply.status(), reply.json().unwrap_or_default());
        let served_as = |wanted: &str| {
            rule(reply.media_type() == wanted, &format!("an error must be served as {wanted}"))
        };
        match self {
            Self::LuckyStack => match body["status"].as_str() {
                Some("success") => Ok(()),
                Some("error") => rule(is_text(&body["errorCode"]), "an error needs an `errorCode`"),
                _ => rule(false, "the body must be JSON whose `status` is success or error"),
            },
            Self::ZeruxJs if role == Some(Role::Graphql) => check_graphql(reply, &body),
            _ if status.as_u16() < 400 => Ok(()),
            Self::Problem => {
                served_as("application/problem+json").and(check_problem(status, &body))
            }
            // The packages behind the other roles keep their own shapes.
            Self::ZeruxJs if matches!(role, None | Some(Role::Cached)) && prefers_json(accept) => {
                served_as("application/json").and(check_zeruxjs(status, &body))
            }
            Self::ZeruxJs | Self::None => Ok(()),
        }
    }
}

/// RFC 9457 makes every member optional.
fn check_problem(status: StatusCode, body: &Value) -> Result<(), String> {
    rule(body.is_object(), "a problem must be a JSON object")?;
    for key in ["type", "title", "detail", "instance"] {
        rule(body.get(key).is_none_or(Value::is_string), &format!("`{key}` must be text"))?;
    }
    rule(
        body.get("status").is_none_or(|it| it == status.as_u16()),
        "`status` must be the HTTP status",
    )
}

fn check_zeruxjs(status: StatusCode, body: &Value) -> Result<(), String> {
    let (error, keys) = (&body["error"], ["code", "message", "requestId"]);
    rule(
        keys.iter().all(|key| is_text(&error[key])),
        "an error needs `code`, `message` and `requestId`",
    )?;
    let is_bare = members(body).count() == 1 && members(error).count() == keys.len();
    rule(
        is_bare && !has_a_stack(&error["message"]),
        "an error must hold no stack, cause or other data",
    )?;
    rule(
        !error["requestId"].to_string().contains(FORGED_REQUEST_ID),
        "`requestId` must not come from the client",
    )?;
    let code = match status.as_u16() {
        401 => "UNAUTHORIZED",
        403 => "FORBIDDEN",
        404 => "NOT_FOUND",
        405 => "METHOD_NOT_ALLOWED",
        408 => "REQUEST_TIMEOUT",
        409 => "CONFLICT",
        413 => "PAYLOAD_TOO_LARGE",
        415 => "UNSUPPORTED_MEDIA_TYPE",
        422 => "VALIDATION_FAILED",
        429 => "RATE_LIMITED",
        503 => "UNAVAILABLE",
        500.. => "INTERNAL_ERROR",
        _ => "BAD_REQUEST",
    };
    rule(error["code"] == code, &format!("`code` must be {code}"))
}

fn check_graphql(reply: &Reply, body: &Value) -> Result<(), String> {
    let errors = Value::from(items(&body["errors"]));
    // In capitals, since "select one from these" is no statement.
    let text = errors.to_string().replace("select * from", "SELECT * FROM");
    let statements =
        [["SELECT ", " FROM "], ["INSERT INTO ", " "], ["UPDATE ", " SET "], ["DELETE FROM ", " "]];
    let has_in_order =
        |[first, second]: [&str; 2]| text.split_once(first).is_some_and(|it| it.1.contains(second));
    // A limiter in front of it is the framework's.
    let is_its_own = reply.status() != StatusCode::TOO_MANY_REQUESTS;
    rule(
        !is_its_own || reply.has_cache_directive("no-store"),
        "GraphQL needs Cache-Control: no-store",
    )?;
    rule(!has_a_stack(&errors), "an error must hold no stack")?;
    rule(!statements.into_iter().any(has_in_order), "an error must hold no SQL")
}

/// Under a key of that name, or as the lines that Node prints.
fn has_a_stack(value: &Value) -> bool {
    let text = value.to_string().to_lowercase();
    ["\"stack\":", "\"stacktrace\":", "\\n    at "].iter().any(|sign| text.contains(sign))
}

/// Whether the media type with the highest weight is one of the two that get the envelope.
fn prefers_json(accept: &str) -> bool {
    let weighed = accept.split(',').map(|range| {
        let weight = range.split(';').find_map(|parameter| parameter.trim().strip_prefix("q="));
        (essence(range), weight.map_or(1.0, |weight| weight.parse().unwrap_or(0.0_f32)))
    });
    let best = weighed.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.is_some_and(|(range, weight)| {
        weight > 0.0 && (range == JSON || range == "application/problem+json")
    })
}

fn is_text(value: &Value) -> bool {
    value.as_str().is_some_and(|it| !it.is_empty())
}

fn rule(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("the envelope is broken: {rule}")) }
}

impl FromStr for Envelope {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "none" => Ok(Self::None),
            "problem" | "rfc9457" => Ok(Self::Problem),
            "luckystack" => Ok(Self::LuckyStack),
            "zeruxjs" => Ok(Self::ZeruxJs),
            _ => Err(Error::Setting(
                "the envelopes are none, problem, luckystack and zeruxjs".into(),
            )),
        }
    }
}

impl TryFrom<String> for Envelope {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

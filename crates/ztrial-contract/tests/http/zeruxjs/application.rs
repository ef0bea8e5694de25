//! A stand-in for a ZeruxJS application. Each rule that it keeps can be switched off by its name.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{Seen, header};

pub(super) struct Application<'a> {
    pub(super) request: &'a Seen,
    pub(super) fault: &'a str,
}

/// The status of a refusal.
type Guarded<T = ()> = Result<T, StatusCode>;

impl Application<'_> {
    pub(super) fn answer(&self) -> Response {
        let own_words = |status| (status, Json(json!({"refused": true}))).into_response();
        match self.request.uri().path() {
            "/health" => {
                (self.caching("health", "no-store"), Json(json!({"status": "ok"}))).into_response()
            }
            "/debug" => {
                self.refuse("open", self.is_a_stranger(), 403).map_err(own_words).into_response()
            }
            "/rpc" => self.gateway().map_err(own_words).into_response(),
            "/events" => {
                let head = (
                    self.caching("stream", "no-store, no-transform"),
                    [("content-type", "text/event-stream")],
                );
                self.gateway().map(|()| head).map_err(own_words).into_response()
            }
            "/form" => self.form().unwrap_or_else(|status| match self.fault {
                "json failure" => own_words(status),
                _ => (status, Html("<p>No</p>")).into_response(),
            }),
            "/graphql" => {
                (self.caching("graphql cache", "no-store"), self.graphql()).into_response()
            }
            _ => self.route().unwrap_or_else(|status| self.framework_error(status)),
        }
    }

    fn route(&self) -> Guarded<Response> {
        let body = self.request.body();
        Ok(match self.request.uri().path() {
            "/notes" => {
                self.refuse("size", body.len() > 1 << 20, 413)?;
                self.refuse("json", serde_json::from_slice::<Value>(body).is_err(), 400)?
                    .into_response()
            }
            "/greeting" => (
                self.caching("public greeting", "private"),
                header(self.request, "cookie").len().to_string(),
            )
                .into_response(),
            "/news" => {
                let hash = Sha256::digest(if self.fault == "tag" { "old" } else { "news" });
                let tag = format!(
                    "\"{}\"",
                    hash.iter().map(|byte| format!("{byte:02x}")).collect::<String>()
                );
                let held = header(self.request, "if-none-match");
                let is_fresh = held == tag || (self.fault == "any tag" && !held.is_empty());
                let vary = if self.fault == "vary" { "x-other" } else { "vary" };
                let headers = [("cache-control", "public"), (vary, "accept"), ("etag", &tag)];
                (if is_fresh { StatusCode::NOT_MODIFIED } else { StatusCode::OK }, headers, "news")
                    .into_response()
            }
            "/me" => (
                self.refuse("", self.is_a_stranger(), 401)
                    .map(|()| self.caching("public", "private"))?,
                "me",
            )
                .into_response(),
            _ => self.refuse("404", true, 404)?.into_response(),
        })
    }

    fn framework_error(&self, status: StatusCode) -> Response {
        if !header(self.request, "accept").starts_with("application/json,") {
            return (status, Html("<p>No</p>")).into_response();
        }
        let codes = [(401, "UNAUTHORIZED"), (404, "NOT_FOUND"), (413, "PAYLOAD_TOO_LARGE")];
        let code =
            codes.iter().find(|(known, _)| status == *known).map_or("BAD_REQUEST", |it| it.1);
        let mut error = json!({"code": code, "message": "no", "requestId": "made-here"});
        match self.fault {
            "stack" => error["stack"] = "at main".into(),
            "stack in words" => error["message"] = "Error: no\n    at main (app.js:1)".into(),
            "id" => {
                error["requestId"] = format!("r-{}", header(self.request, "x-request-id")).into()
            }
            "code" => error["code"] = "OOPS".into(),
            _ => {}
        }
        (status, Json(json!({"error": error}))).into_response()
    }

    fn gateway(&self) -> Guarded {
        let has = |name| self.request.headers().contains_key(name);
        self.refuse("proxy", has("forwarded") || has("x-forwarded-for"), 403)?;
        self.refuse("listed origin", has("origin"), 403)?;
        let deadline = header(self.request, "x-zerux-deadline").parse::<u128>();
        self.refuse("malformed deadline", has("x-zerux-deadline") && deadline.is_err(), 400)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
        self.refuse(
            "past deadline",
            deadline.is_ok_and(|at| at < now || self.fault == "any deadline"),
            408,
        )
    }

    fn form(&self) -> Guarded<Response> {
        let text = String::from_utf8_lossy(self.request.body());
        let names: Vec<_> = text.split('&').map(|field| field.split('=').next()).collect();
        self.refuse("media", !header(self.request, "content-type").contains("urlencoded"), 415)?;
        self.refuse("origin", header(self.request, "origin") != "http://localhost", 403)?;
        self.refuse("form bytes", text.len() > 32 << 10, 413)?;
        self.refuse("form fields", names.len() > 64, 400)?;
        self.refuse("repeated", BTreeSet::from_iter(&names).len() < names.len(), 400)?;
        self.refuse("session", self.is_a_stranger(), 403)?;
        self.refuse("token", !text.split('&').any(|field| field == "_csrf=right"), 403)?;
        let is_plain = header(self.request, "accept") == "text/html" && self.fault != "303";
        Ok(if is_plain {
            StatusCode::SEE_OTHER.into_response()
        } else {
            Json(json!({"ok": true})).into_response()
        })
    }

    fn graphql(&self) -> Response {
        let body: Value = serde_json::from_slice(self.request.body()).unwrap_or_default();
        let is_multipart = header(self.request, "content-type").starts_with("multipart");
        let input = body["variables"]["a"].as_str();
        let error = match self.fault {
            "graphql stack" => json!({"message": "no", "extensions": {"stacktrace": ["at main"]}}),
            "graphql sql" => json!({"message": "SELECT id FROM users failed"}),
            "graphql input" => json!({"message": input}),
            _ => json!({"message": "Select one operation from the document"}),
        };
        let taken = self
            .refuse("get", self.request.method() == "GET", 400)
            .and(self.refuse("batch", body.is_array(), 400))
            .and(self.refuse("multipart", is_multipart, 403))
            .and(self.refuse("", input.is_some(), 400));
        match taken {
            Err(status) => (status, Json(json!({"errors": [error]}))).into_response(),
            Ok(()) if body["query"] == "{ broken }" => {
                let status = if self.fault == "field error" {
                    StatusCode::BAD_REQUEST
                } else {
                    StatusCode::OK
                };
                (status, Json(json!({"errors": [{"message": "no", "path": ["broken"]}]})))
                    .into_response()
            }
            Ok(()) => Json(json!({"data": {}})).into_response(),
        }
    }

    fn refuse(&self, rule: &str, holds: bool, status: u16) -> Guarded {
        let is_kept = rule.is_empty() || self.fault != rule;
        if holds && is_kept { Err(StatusCode::from_u16(status).unwrap()) } else { Ok(()) }
    }

    fn caching(&self, rule: &str, right: &'static str) -> [(&'static str, &'static str); 1] {
        [("cache-control", if self.fault == rule { "public" } else { right })]
    }

    fn is_a_stranger(&self) -> bool {
        header(self.request, "cookie").is_empty()
    }
}

//! A script as JSON.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Failure, Limits, Reply, Route, Script, ServerEvent, admit};
use crate::{Error, ErrorCode};

const VERSION: u32 = 1;

impl Script {
    /// Reads a script in the format of `ztrial fake`. It has no lifetime limit unless it sets one.
    /// `name` stands for the file in messages.
    ///
    /// # Errors
    /// [`ErrorCode::InvalidScript`], with the line, the column and the cause.
    pub fn from_json(json: &str, name: &str) -> Result<Self, Error> {
        let source = Source { text: json.trim_start_matches('\u{feff}'), name };
        // Read apart from the rest, so that a newer file is refused for its version, not its keys.
        let fields: BTreeMap<String, &RawValue> = source.parse()?;
        let refuse = |key: &str, cause: &str| {
            let place = fields.get(key).map_or_else(|| name.into(), |field| source.place(field));
            ErrorCode::InvalidScript.because(format!("{place}: \"{key}\": {cause}"))
        };
        if let Some(found) = source.parse::<Versioned>()?.version.filter(|found| *found != VERSION)
        {
            return Err(refuse("version", &format!("this release reads {VERSION}, not {found}")));
        }

        let file: File = source.parse()?;
        let mut script = Self::new();
        script.settings.limits = file.limits();
        script.settings.origin = file.origin;
        script.settings.validate().map_err(|(setting, cause)| refuse(setting.key, &cause))?;
        let mut admitted = Vec::new();
        for (route, text) in file.routes.into_iter().zip(source.parse::<RouteTexts>()?.routes) {
            let route = route.build().declared_at(source.place(text));
            admit(&route, &admitted, &script.settings.limits)?;
            admitted.push(Arc::new(route));
        }
        script.routes = admitted.into_iter().map(Arc::unwrap_or_clone).collect();
        Ok(script)
    }
}

struct Source<'a> {
    text: &'a str,
    name: &'a str,
}

impl<'a> Source<'a> {
    fn parse<T: Deserialize<'a>>(&self) -> Result<T, Error> {
        serde_json::from_str(self.text).map_err(|error| {
            let (line, column, message) = (error.line(), error.column(), error.to_string());
            let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
            ErrorCode::InvalidScript.because(format!("{}:{line}:{column}: {cause}", self.name))
        })
    }

    /// Where a value that borrows from the text starts.
    fn place(&self, value: &RawValue) -> String {
        let before = &self.text[..value.get().as_ptr().addr() - self.text.as_ptr().addr()];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        format!("{}:{}:{column}", self.name, before.matches('\n').count() + 1)
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

#[derive(Deserialize)]
struct RouteTexts<'a> {
    #[serde(borrow)]
    routes: Vec<&'a RawValue>,
}

/// Tells `null` from an absent key.
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"routes\"")]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    routes: Vec<FileRoute>,
    origin: Option<String>,
    timeout_ms: Option<u64>,
    #[serde(default, deserialize_with = "present")]
    request_timeout_ms: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    max_delay_ms: Option<Option<u64>>,
    #[serde(default, deserialize_with = "present")]
    max_calls: Option<Option<usize>>,
    max_body_bytes: Option<usize>,
    max_response_bytes: Option<usize>,
    max_concurrent: Option<usize>,
}

impl File {
    fn limits(&self) -> Limits {
        let default = Limits::default();
        let time = |millis: Option<u64>| millis.map(Duration::from_millis);
        Limits {
            lifetime: time(self.timeout_ms),
            request_timeout: self.request_timeout_ms.map_or(default.request_timeout, time),
            delay: self.max_delay_ms.map_or(default.delay, time),
            calls: self.max_calls.unwrap_or(default.calls),
            body_bytes: self.max_body_bytes.unwrap_or(default.body_bytes),
            response_bytes: self.max_response_bytes.unwrap_or(default.response_bytes),
            concurrent: self.max_concurrent.unwrap_or(default.concurrent),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "a route")]
struct FileRoute {
    method: Option<String>,
    path: String,
    responses: Vec<FileReply>,
    #[serde(default, deserialize_with = "present")]
    expected_calls: Option<Option<usize>>,
    #[serde(default)]
    repeat: bool,
    #[serde(default, rename = "match")]
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "an object")]
struct Conditions {
    headers: Pairs,
    query: Option<Pairs>,
    query_includes: Pairs,
    body: Option<String>,
    body_includes: Option<String>,
    #[serde(deserialize_with = "present")]
    json: Option<Value>,
    #[serde(deserialize_with = "present")]
    json_includes: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Pairs(BTreeMap<String, Texts>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text, or a list of at least one text")]
enum Texts {
    One(String),
    #[serde(deserialize_with = "at_least_one")]
    Several(Vec<String>),
}

/// An empty list would be a condition that every request meets.
fn at_least_one<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let texts = Some(Vec::deserialize(from)?).filter(|texts| !texts.is_empty());
    texts.ok_or_else(|| serde::de::Error::custom("the list is empty"))
}

impl Pairs {
    fn flatten(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter().flat_map(|(name, texts)| {
            let values = match texts {
                Texts::One(value) => vec![value],
                Texts::Several(values) => values,
            };
            values.into_iter().map(move |value| (name.clone(), value))
        })
    }
}

impl FileRoute {
    fn build(self) -> Route {
        let mut route = Route::new(self.method.as_deref().unwrap_or("GET"), self.path);
        route = self.responses.into_iter().map(FileReply::build).fold(route, Route::reply);
        route = match self.expected_calls {
            Some(Some(calls)) => route.expect_calls(calls),
            Some(None) => route.expect_calls_in(..),
            None => route,
        };
        self.conditions.apply(if self.repeat { route.repeat() } else { route })
    }
}

impl Conditions {
    fn apply(self, mut route: Route) -> Route {
        route =
            self.headers.flatten().fold(route, |route, (name, value)| route.header(name, value));
        route = self.query.into_iter().map(Pairs::flatten).fold(route, Route::query);
        for (name, value) in self.query_includes.flatten() {
            route = route.query_includes(name, value);
        }
        route = self.body.into_iter().fold(route, Route::body);
        route = self.body_includes.into_iter().fold(route, Route::body_includes);
        route = self.json.into_iter().fold(route, Route::json);
        self.json_includes.into_iter().fold(route, Route::json_includes)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "a response")]
struct FileReply {
    status: Option<u16>,
    headers: Pairs,
    cookies: Vec<String>,
    body: Option<String>,
    /// As text, so that keys keep their order and numbers their digits.
    #[serde(deserialize_with = "present")]
    json: Option<Box<RawValue>>,
    chunks: Vec<FileChunk>,
    events: Vec<FileEvent>,
    delay_ms: u64,
    failure: Option<FileFailure>,
    fail_after_chunks: Option<usize>,
    stall_after_chunks: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"data\"")]
struct FileChunk {
    data: String,
    #[serde(default)]
    delay_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"data\"")]
struct FileEvent {
    data: String,
    event: Option<String>,
    id: Option<String>,
    #[serde(default)]
    delay_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FileFailure {
    Network,
    Timeout,
}

impl FileReply {
    fn build(self) -> Reply {
        let millis = Duration::from_millis;
        let mut reply = Reply::status(self.status.unwrap_or(200)).delay(millis(self.delay_ms));
        reply =
            self.headers.flatten().fold(reply, |reply, (name, value)| reply.header(name, value));
        reply = self.cookies.into_iter().fold(reply, Reply::cookie);
        reply = self.body.into_iter().fold(reply, Reply::body);
        reply = self.json.into_iter().map(compact).fold(reply, Reply::json);
        for FileEvent { data, event, id, delay_ms } in self.events {
            let event = event.into_iter().fold(ServerEvent::new(data), ServerEvent::name);
            reply =
                reply.event_after(millis(delay_ms), id.into_iter().fold(event, ServerEvent::id));
        }
        for chunk in self.chunks {
            reply = reply.chunk_after(millis(chunk.delay_ms), chunk.data);
        }
        reply = self.fail_after_chunks.into_iter().fold(reply, Reply::cut_after);
        reply = self.stall_after_chunks.into_iter().fold(reply, Reply::stall_after);
        match self.failure {
            Some(FileFailure::Network) => reply.failing(Failure::Network),
            Some(FileFailure::Timeout) => reply.failing(Failure::Stall),
            None => reply,
        }
    }
}

/// Drops the file's layout, so that its line endings and indentation do not reach the body.
fn compact(json: Box<RawValue>) -> Box<RawValue> {
    let (mut in_string, mut escaped) = (false, false);
    let text = json.get().chars().filter(|&c| {
        in_string ^= c == '"' && !escaped;
        escaped = in_string && c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    });
    RawValue::from_string(text.collect()).unwrap_or(json)
}

//! One of a route's `responses`.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::values::{Base64, Pairs, present, without_layout};
use crate::script::Failure;
use crate::{Conversation, Reply, ServerEvent};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "a response")]
pub(super) struct FileReply<'a> {
    status: Option<u16>,
    headers: Pairs,
    cookies: Vec<String>,
    location: Option<String>,
    body: Option<String>,
    body_base64: Option<Base64>,
    pub(super) body_file: Option<PathBuf>,
    /// As text, so that keys keep their order and numbers their digits.
    #[serde(borrow, deserialize_with = "present")]
    json: Option<&'a RawValue>,
    chunks: Vec<FileChunk>,
    events: Vec<FileEvent>,
    #[serde(borrow)]
    web_socket: Option<Vec<FileTurn<'a>>>,
    delay_ms: u64,
    failure: Option<FileFailure>,
    fail_after_chunks: Option<usize>,
    stall_after_chunks: Option<usize>,
}

/// The keys of a response whose size the others' limits say nothing of.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a response")]
pub(super) struct FreeParts<'a> {
    #[serde(borrow)]
    pub(super) json: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) web_socket: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with \"data\"")]
struct FileChunk {
    data: Option<String>,
    data_base64: Option<Base64>,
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum FileTurn<'a> {
    Send(String),
    SendBase64(Base64),
    SendJson(#[serde(borrow)] &'a RawValue),
    Expect(String),
    ExpectBase64(Base64),
    ExpectRegex(String),
    ExpectJson(&'a RawValue),
    ExpectJsonIncludes(&'a RawValue),
    WaitMs(u64),
    Close {
        code: u16,
        #[serde(default)]
        reason: String,
    },
    Cut,
}

impl FileReply<'_> {
    pub(super) fn regex_count(&self) -> usize {
        let turns = self.web_socket.iter().flatten();
        turns.filter(|turn| matches!(turn, FileTurn::ExpectRegex(_))).count()
    }

    /// `from_file` is what its `bodyFile` holds.
    pub(super) fn build(self, from_file: Option<Bytes>) -> Result<Reply, String> {
        let millis = Duration::from_millis;
        let mut reply = match (self.web_socket, self.status) {
            (Some(_), Some(_)) => return Err("a WebSocket has no \"status\"".into()),
            (Some(turns), None) => {
                Reply::websocket(turns.into_iter().fold(Conversation::new(), add))
            }
            (None, status) => Reply::status(status.unwrap_or(200)),
        };
        for (name, value) in self.headers.flatten() {
            reply = reply.header(name, value);
        }
        reply = self.cookies.into_iter().fold(reply, Reply::cookie);
        reply = self.location.into_iter().fold(reply, Reply::location);

        let bodies = [self.body.map(Bytes::from), self.body_base64.map(|it| it.0), from_file];
        reply = bodies.into_iter().flatten().fold(reply, Reply::body);
        reply = self.json.into_iter().map(without_layout).fold(reply, Reply::json);
        for FileEvent { data, event, id, delay_ms } in self.events {
            let event = event.into_iter().fold(ServerEvent::new(data), ServerEvent::name);
            let event = id.into_iter().fold(event, ServerEvent::id);
            reply = reply.event_after(millis(delay_ms), event);
        }
        for chunk in self.chunks {
            let data = match (chunk.data, chunk.data_base64) {
                (Some(text), None) => text.into(),
                (None, Some(Base64(bytes))) => bytes,
                _ => return Err("a chunk has one of \"data\" and \"dataBase64\"".into()),
            };
            reply = reply.chunk_after(millis(chunk.delay_ms), data);
        }

        reply = reply.delay(millis(self.delay_ms));
        reply = self.fail_after_chunks.into_iter().fold(reply, Reply::cut_after);
        reply = self.stall_after_chunks.into_iter().fold(reply, Reply::stall_after);
        Ok(match self.failure {
            Some(FileFailure::Network) => reply.failing(Failure::Network),
            Some(FileFailure::Timeout) => reply.failing(Failure::Stall),
            None => reply,
        })
    }
}

fn add(conversation: Conversation, turn: FileTurn<'_>) -> Conversation {
    match turn {
        FileTurn::Send(text) => conversation.send(text),
        FileTurn::SendBase64(Base64(bytes)) => conversation.send_binary(bytes),
        FileTurn::SendJson(json) => conversation.send_json(without_layout(json)),
        FileTurn::Expect(text) => conversation.expect(text),
        FileTurn::ExpectBase64(Base64(bytes)) => conversation.expect_binary(bytes),
        FileTurn::ExpectRegex(regex) => conversation.expect_regex(&regex),
        FileTurn::ExpectJson(value) => conversation.expect_json(value),
        FileTurn::ExpectJsonIncludes(value) => conversation.expect_json_includes(value),
        FileTurn::WaitMs(millis) => conversation.wait(Duration::from_millis(millis)),
        FileTurn::Close { code, reason } => conversation.close(code, reason),
        FileTurn::Cut => conversation.cut(),
    }
}

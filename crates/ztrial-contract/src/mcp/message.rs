//! What comes from a server, over any transport.

use serde_json::Value;

use crate::document::excerpt;

pub(super) const MAX_MESSAGE: usize = 16 << 20;

pub(super) enum Incoming {
    /// A request, a notification or an answer.
    Message(Value),
    /// The start of something that is no JSON-RPC message.
    Junk(String),
    /// Nothing more will come: for the request with this ID, or without one for any.
    Ended { request: Option<Value>, why: String },
}

pub(super) type Sender = tokio::sync::mpsc::Sender<Incoming>;

impl Incoming {
    pub(super) fn parse(bytes: &[u8]) -> Self {
        let start = || excerpt(&String::from_utf8_lossy(bytes), 160);
        let message = match serde_json::from_slice::<Value>(bytes) {
            Ok(message) => message,
            Err(error) if bytes.starts_with(b"{") => {
                return Self::Junk(format!("{} ({error})", start()));
            }
            Err(_) => return Self::Junk(start()),
        };
        let is_answer = message.get("result").is_some() != message["error"]["code"].is_i64();
        if message["jsonrpc"] == "2.0" && (message["method"].is_string() || is_answer) {
            return Self::Message(message);
        }
        Self::Junk(start())
    }

    pub(super) fn answers(&self, request: &Value) -> bool {
        matches!(self, Self::Message(message) if message.get("method").is_none() && message["id"] == *request)
    }
}

//! What a fake says and expects on a WebSocket.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;

use super::Limits;
use super::matcher::{Expression, Matcher};

/// A close frame has 125 bytes, and the code takes two.
const MAX_REASON_BYTES: usize = 123;

/// The steps of one WebSocket connection, for [`Reply::websocket`](crate::Reply::websocket).
///
/// The client must send the expected messages, in order, and no others. Pings are answered, and do
/// not count. After the last step the connection stays open, unless that step ends it.
///
/// ```
/// use ztrial_http::{Conversation, Reply, Route};
///
/// let prices = Conversation::new().expect("subscribe").send("tea 350").close(1000, "bye");
/// let feed = Route::get("/prices").reply(Reply::websocket(prices));
/// ```
#[must_use = "a conversation does nothing until a reply has it"]
#[derive(Clone, Default)]
pub struct Conversation {
    pub(crate) turns: Vec<Turn>,
    pub(crate) expected: Vec<Expected>,
    mistake: Option<String>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "websocket"), expect(dead_code))]
pub(crate) enum Turn {
    SendText(String),
    SendBinary(Bytes),
    /// Until the client has sent this many messages.
    Hear(usize),
    Wait(Duration),
    Close {
        code: u16,
        reason: String,
    },
    Cut,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "websocket"), expect(dead_code))]
pub(crate) struct Expected {
    pub(crate) kind: MessageKind,
    /// One that looks only at a body.
    pub(crate) content: Matcher,
}

// A matcher can hold a user's closure, but this one never does. So a `Reply` can cross
// `catch_unwind`.
impl RefUnwindSafe for Expected {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MessageKind {
    Text,
    Binary,
}

impl Conversation {
    /// A conversation in which nobody says anything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends a text message.
    pub fn send(self, text: impl Into<String>) -> Self {
        self.then(Turn::SendText(text.into()))
    }

    /// Sends a binary message.
    pub fn send_binary(self, data: impl Into<Bytes>) -> Self {
        self.then(Turn::SendBinary(data.into()))
    }

    /// Sends a text message of JSON.
    pub fn send_json(self, value: impl Serialize) -> Self {
        match serde_json::to_string(&value) {
            Ok(json) => self.send(json),
            Err(error) => self.mistaken(format!("a message is not JSON: {error}")),
        }
    }

    /// Waits for exactly this text message.
    pub fn expect(self, text: impl Into<String>) -> Self {
        self.hear(MessageKind::Text, Ok(Matcher::Body(text.into().into())))
    }

    /// Waits for exactly this binary message.
    pub fn expect_binary(self, data: impl Into<Bytes>) -> Self {
        self.hear(MessageKind::Binary, Ok(Matcher::Body(data.into())))
    }

    /// Waits for a text message that this regular expression matches.
    pub fn expect_regex(self, regex: &str) -> Self {
        self.hear(MessageKind::Text, Expression::parse(regex).map(Matcher::BodyRegex))
    }

    /// Waits for a text message of equal JSON, as [`Route::json`](crate::Route::json) compares it.
    pub fn expect_json(self, value: impl Serialize) -> Self {
        self.hear(MessageKind::Text, Matcher::of_json(value, Matcher::Json))
    }

    /// As [`Conversation::expect_json`], but objects at any depth may have more keys.
    pub fn expect_json_includes(self, value: impl Serialize) -> Self {
        self.hear(MessageKind::Text, Matcher::of_json(value, Matcher::JsonIncludes))
    }

    /// Waits on the script's clock.
    pub fn wait(self, delay: Duration) -> Self {
        self.then(Turn::Wait(delay))
    }

    /// Closes the connection in good order. The code for a normal end is 1000.
    pub fn close(self, code: u16, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        // RFC 6455, section 7.4. The others are reserved, or only report what a client saw.
        if !matches!(code, 1000..=1003 | 1007..=1014 | 3000..=4999) {
            return self.mistaken(format!("a server cannot close with the code {code}"));
        }
        if reason.len() > MAX_REASON_BYTES {
            return self
                .mistaken(format!("a reason to close has at most {MAX_REASON_BYTES} bytes"));
        }
        self.then(Turn::Close { code, reason })
    }

    /// Drops the connection without a close frame.
    pub fn cut(self) -> Self {
        self.then(Turn::Cut)
    }

    fn hear(mut self, kind: MessageKind, content: Result<Matcher, String>) -> Self {
        match content {
            Ok(content) => self.expected.push(Expected { kind, content }),
            Err(mistake) => return self.mistaken(mistake),
        }
        let count = self.expected.len();
        self.then(Turn::Hear(count))
    }

    fn then(mut self, turn: Turn) -> Self {
        if matches!(self.turns.last(), Some(Turn::Close { .. } | Turn::Cut)) {
            return self.mistaken("nothing follows the step that ends a conversation".into());
        }
        self.turns.push(turn);
        self
    }

    fn mistaken(mut self, mistake: String) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }

    /// Of the messages that it sends.
    pub(super) fn bytes(&self) -> usize {
        let bytes = |turn: &Turn| match turn {
            Turn::SendText(text) => text.len(),
            Turn::SendBinary(data) => data.len(),
            _ => 0,
        };
        self.turns.iter().map(bytes).sum()
    }

    pub(super) fn validate(&self, limits: &Limits) -> Result<(), String> {
        if !cfg!(feature = "websocket") {
            return Err("a WebSocket needs the feature `websocket` of ztrial-http".into());
        }
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let (most, hint) = (limits.ceilings.chunks, limits.ceilings.hint);
        if self.turns.len() > most {
            return Err(format!("a conversation has at most {most} steps{hint}"));
        }
        self.turns.iter().try_for_each(|turn| match turn {
            Turn::Wait(delay) => limits.check_delay(*delay),
            _ => Ok(()),
        })
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Conversation").field(&self.turns).finish()
    }
}

impl fmt::Display for MessageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Binary => "binary",
        })
    }
}

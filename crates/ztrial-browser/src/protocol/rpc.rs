//! Numbered commands, their replies and events, as the DevTools protocol and BiDi both have them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::text;
use crate::io::lock;
use crate::{Error, ErrorKind, Result};

pub(super) struct Rpc {
    outgoing: mpsc::UnboundedSender<String>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    sent: u64,
    /// With the session that each was for.
    pending: HashMap<u64, (Option<String>, oneshot::Sender<Result<Value>>)>,
    closed: bool,
}

impl Rpc {
    /// The receiver gets the messages to write.
    pub(super) fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, messages) = mpsc::unbounded_channel();
        (Arc::new(Self { outgoing, state: Mutex::default() }), messages)
    }

    /// Sends at once. The future only waits for the reply, and may be dropped.
    pub(super) fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let ((sender, reply), mut state) = (oneshot::channel(), lock(&self.state));
        state.sent += 1;
        let id = state.sent;
        let mut message = json!({"id": id, "method": method, "params": params});
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        if !state.closed && self.outgoing.send(message.to_string()).is_ok() {
            state.pending.insert(id, (session.map(Into::into), sender));
        }
        async {
            reply.await.unwrap_or_else(|_| Err(ErrorKind::Closed.because("the browser has ended")))
        }
    }

    /// Settles the command that `message` answers, or returns the event that it is.
    pub(super) fn receive(&self, message: &[u8]) -> Option<Value> {
        let mut message: Value = parse_json(message).ok()?;
        let Some(id) = message["id"].as_u64() else { return Some(message) };
        let (_, sender) = lock(&self.state).pending.remove(&id)?;
        let _ = sender.send(match &message["error"] {
            Value::Null => Ok(message["result"].take()),
            Value::String(code) => {
                Err(ErrorKind::Protocol.because(format!("{code}: {}", text(&message["message"]))))
            }
            error => Err(ErrorKind::Protocol.because(text(&error["message"]))),
        });
        None
    }

    /// A session that has ended never answers.
    pub(super) fn fail_session(&self, session: &str, error: &Error) {
        let mut state = lock(&self.state);
        for (_, (_, sender)) in
            state.pending.extract_if(|_, (of, _)| of.as_deref() == Some(session))
        {
            let _ = sender.send(Err(error.clone()));
        }
    }

    pub(super) fn close(&self) {
        *lock(&self.state) = State { closed: true, ..State::default() };
    }

    pub(super) fn is_open(&self) -> bool {
        !lock(&self.state).closed
    }
}

/// A JavaScript string may hold half of a surrogate pair, which serde_json refuses. Such a half
/// becomes U+FFFD.
pub(crate) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (std::borrow::Cow::from(json), 0);
    while at < json.len() {
        at += match (json[at] == b'\\').then(|| (unit(at), unit(at + 6))) {
            None => 1,
            Some((Some(0xd800..0xdc00), Some(0xdc00..0xe000))) => 12,
            Some((Some(0xd800..0xe000), _)) => {
                mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            Some(_) => 2,
        };
    }
    serde_json::from_slice(&mended).map_err(|error| {
        ErrorKind::Script.because(format!("unreadable JSON from the browser: {error}"))
    })
}

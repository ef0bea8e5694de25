//! Numbered commands, their replies and events, as the DevTools protocol and BiDi both have them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::json::{parse_json, text};
use crate::error::{Error, ErrorKind, Result};
use crate::io::lock;

pub(crate) struct Rpc {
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
    pub(crate) fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<String>) {
        let (outgoing, messages) = mpsc::unbounded_channel();
        (Arc::new(Self { outgoing, state: Mutex::default() }), messages)
    }

    /// Sends at once. The future only waits for the reply, and may be dropped.
    pub(crate) fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let mut message = json!({"method": method, "params": params});
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.send(session, message)
    }

    /// As [`Self::call`], for a protocol without sessions. [`Self::fail_session`] knows the command
    /// by `owner`.
    #[cfg(feature = "webdriver")]
    pub(crate) fn call_for(
        &self,
        owner: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        self.send(Some(owner), json!({"method": method, "params": params}))
    }

    fn send(
        &self,
        session: Option<&str>,
        mut message: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let ((sender, reply), mut state) = (oneshot::channel(), lock(&self.state));
        state.sent += 1;
        let id = state.sent;
        message["id"] = id.into();
        if !state.closed && self.outgoing.send(message.to_string()).is_ok() {
            state.pending.insert(id, (session.map(Into::into), sender));
        }
        async {
            reply.await.unwrap_or_else(|_| Err(ErrorKind::Closed.because("the browser has ended")))
        }
    }

    /// Settles the command that `message` answers, or returns the event that it is.
    pub(crate) fn receive(&self, message: &[u8]) -> Option<Value> {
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
    pub(crate) fn fail_session(&self, session: &str, error: &Error) {
        let mut state = lock(&self.state);
        for (_, (_, sender)) in
            state.pending.extract_if(|_, (of, _)| of.as_deref() == Some(session))
        {
            let _ = sender.send(Err(error.clone()));
        }
    }

    pub(crate) fn close(&self) {
        *lock(&self.state) = State { closed: true, ..State::default() };
    }

    pub(crate) fn is_open(&self) -> bool {
        !lock(&self.state).closed
    }
}

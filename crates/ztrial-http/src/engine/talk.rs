//! A WebSocket that a route has accepted, and how far its client has got.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Request, Version};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::{Engine, Transport};
use crate::script::MessageKind;
use crate::{Conversation, Error, ErrorCode, Route, io, miss};

/// How long a check waits for a message that the client may already have sent.
const PATIENCE: Duration = Duration::from_secs(1);

/// It goes to the connection among the extensions of the response.
pub(crate) struct Talk {
    pub(crate) engine: Arc<Engine>,
    pub(crate) conversation: Arc<Conversation>,
    route: Arc<Route>,
    key: usize,
}

/// The ledger's entry for a talk that is open, or that ended too soon.
pub(super) struct Progress {
    route: Arc<Route>,
    conversation: Arc<Conversation>,
    heard: usize,
    is_open: bool,
}

/// The headers that accept the request's handshake, by RFC 6455, section 4.2.
pub(super) fn accept(
    request: &Request<Bytes>,
    route: &Route,
    transport: Transport,
) -> Result<HeaderMap, Error> {
    let refuse = |cause: &str| {
        ErrorCode::UnhandledRequest
            .because(format!("{route} answers with a WebSocket, but {cause}"))
    };
    if transport == Transport::InProcess {
        return Err(refuse("that needs a connection; see `Fake::serve`"));
    }
    let lists = |name, token: &str| {
        let lines = request.headers().get_all(name).into_iter().flat_map(HeaderValue::to_str);
        lines.flat_map(|line| line.split(',')).any(|item| item.trim().eq_ignore_ascii_case(token))
    };
    let is_handshake = (request.method(), request.version()) == (&Method::GET, Version::HTTP_11)
        && lists(header::CONNECTION, "upgrade")
        && lists(header::UPGRADE, "websocket")
        && lists(header::SEC_WEBSOCKET_VERSION, "13");
    let key = request.headers().get(header::SEC_WEBSOCKET_KEY).filter(|_| is_handshake);
    let proof = key.and_then(|key| derive_accept_key(key.as_bytes()).try_into().ok());
    let proof = proof.ok_or_else(|| refuse("the request did not ask for one"))?;
    Ok(HeaderMap::from_iter([
        (header::CONNECTION, HeaderValue::from_static("upgrade")),
        (header::UPGRADE, HeaderValue::from_static("websocket")),
        (header::SEC_WEBSOCKET_ACCEPT, proof),
    ]))
}

impl Talk {
    pub(super) fn begin(
        engine: Arc<Engine>,
        route: Arc<Route>,
        conversation: Arc<Conversation>,
    ) -> Self {
        let progress = Progress {
            route: route.clone(),
            conversation: conversation.clone(),
            heard: 0,
            is_open: true,
        };
        let key = engine.ledger().talks.insert(progress);
        Self { engine, conversation, route, key }
    }

    pub(crate) fn heard(&self) -> usize {
        self.engine.ledger().talks[self.key].heard
    }

    /// Holds a message against the next one expected. The error has failed the check.
    pub(crate) fn hear(&self, kind: MessageKind, content: Bytes) -> Result<(), Error> {
        let (heard, message) = (self.heard(), Request::new(content));
        let difference = match self.conversation.expected.get(heard) {
            Some(wanted) if wanted.kind != kind => format!("wanted {}, got {kind}", wanted.kind),
            Some(wanted) if wanted.content.accepts(&message) => {
                self.engine.ledger().talks[self.key].heard += 1;
                return Ok(());
            }
            Some(wanted) => miss::of_message(&wanted.content, &message),
            None => format!("wanted no more, got {}", miss::quote(message.body())),
        };
        Err(self.fail(&format!("did not expect message {}\n  {difference}", heard + 1)))
    }

    /// Fails the check. The messages that are still owed would only repeat that.
    pub(crate) fn fail(&self, what: &str) -> Error {
        let detail = format!("the WebSocket of {} {what}", self.route);
        let error = ErrorCode::UnhandledRequest.because(detail);
        let mut ledger = self.engine.ledger();
        ledger.talks[self.key].heard = self.conversation.expected.len();
        ledger.record_fault(&error);
        error
    }
}

impl Drop for Talk {
    fn drop(&mut self) {
        let talks = &mut self.engine.ledger().talks;
        talks[self.key].is_open = false;
        if talks[self.key].is_complete() {
            talks.remove(self.key);
        }
    }
}

impl Progress {
    fn is_complete(&self) -> bool {
        self.heard == self.conversation.expected.len()
    }

    pub(super) fn shortfall(&self) -> Option<String> {
        let (wanted, got) = (self.conversation.expected.len(), self.heard);
        let route = &self.route;
        (got < wanted)
            .then(|| format!("messages on the WebSocket of {route}: wanted {wanted}, got {got}"))
    }
}

/// Lets the fake read what its clients have sent. A message has no response that a test would wait
/// for, so it can still be on its way as the test ends.
pub(super) fn hear_out(engine: &Engine) {
    let any_open = |is: fn(&Progress) -> bool| {
        engine.ledger().talks.iter().any(|(_, progress)| progress.is_open && is(progress))
    };
    if !any_open(|_| true) {
        return;
    }
    let give_up = Instant::now() + PATIENCE;
    while io::catch_up() && any_open(|it| !it.is_complete()) && Instant::now() < give_up {}
}

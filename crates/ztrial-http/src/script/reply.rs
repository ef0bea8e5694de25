//! One scripted answer.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Response, StatusCode};
use serde::Serialize;

use super::{Ceilings, Conversation, Limits, ServerEvent, url};
use crate::miss::is_credential;

const MAX_NAME_BYTES: usize = 128;

/// What a route answers to one request. A mistake in it is reported when the fake starts.
#[must_use = "a reply does nothing until a route has it"]
#[derive(Clone, Debug)]
pub struct Reply {
    status: StatusCode,
    pub(crate) headers: HeaderMap,
    /// The content type, unless a header gives one.
    implied_type: Option<&'static str>,
    pub(crate) chunks: Vec<Chunk>,
    /// The one chunk is a body of known length.
    pub(crate) is_whole: bool,
    pub(crate) delay: Duration,
    pub(crate) failure: Option<Failure>,
    pub(crate) ending: Ending,
    pub(crate) conversation: Option<Arc<Conversation>>,
    mistake: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub(crate) delay: Duration,
    pub(crate) data: Bytes,
}

/// What happens in place of a response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Network,
    Stall,
}

/// How a body ends, and after how many chunks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    Cut(usize),
    Stall(usize),
}

impl Reply {
    /// Status 200, with no body.
    pub fn ok() -> Self {
        Self {
            status: StatusCode::OK,
            headers: HeaderMap::new(),
            implied_type: None,
            chunks: Vec::new(),
            is_whole: false,
            delay: Duration::ZERO,
            failure: None,
            ending: Ending::Complete,
            conversation: None,
            mistake: None,
        }
    }

    /// A status from 200 to 599, with no body.
    pub fn status(status: u16) -> Self {
        match StatusCode::from_u16(status) {
            Ok(code) if (200..=599).contains(&status) => Self { status: code, ..Self::ok() },
            _ => Self::ok().mistaken(format!("a status is 200 to 599, not {status}")),
        }
    }

    /// No response: an error in process, and a dropped connection on loopback.
    pub fn network_failure() -> Self {
        Self::ok().failing(Failure::Network)
    }

    /// No response, until the client gives up, the request times out or the fake closes.
    pub fn stall() -> Self {
        Self::ok().failing(Failure::Stall)
    }

    /// An event stream, with a chunk for each event.
    pub fn events(events: impl IntoIterator<Item = impl Into<ServerEvent>>) -> Self {
        events.into_iter().fold(Self::ok().event_stream(), Self::event)
    }

    /// Accepts a WebSocket on loopback, and holds this conversation on it. It needs the feature
    /// `websocket`. To agree on a subprotocol, add the header `Sec-WebSocket-Protocol`.
    pub fn websocket(conversation: Conversation) -> Self {
        let conversation = Some(Arc::new(conversation));
        Self { status: StatusCode::SWITCHING_PROTOCOLS, conversation, ..Self::ok() }
    }

    /// Adds a header. Those that frame the message, `Set-Cookie`, and a `Location` that is not a
    /// path on this fake are refused. A `HEAD` route may give `Content-Length` in place of a body.
    pub fn header(self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        let parsed = HeaderName::try_from(name).ok().filter(|_| name.len() <= MAX_NAME_BYTES);
        let Some(name) = parsed else {
            return self.mistaken(format!(
                "{name:?} is not a header name of at most {MAX_NAME_BYTES} bytes"
            ));
        };
        match name {
            header::CONNECTION | header::TRANSFER_ENCODING | header::UPGRADE => {
                self.mistaken(format!("the fake itself sets `{name}`"))
            }
            header::SET_COOKIE => {
                self.mistaken("set a cookie with `Reply::cookie` (\"cookies\" in a file)")
            }
            header::LOCATION if !url::is_local(value) => self.mistaken(
                "`location` must be a path, so that a redirect stays on the fake; \
                     for any other, use `Reply::location` (the key \"location\" in a file)",
            ),
            _ => self.append(name, value),
        }
    }

    /// Adds a `Set-Cookie` header with this value.
    pub fn cookie(self, cookie: impl AsRef<str>) -> Self {
        self.append(header::SET_COOKIE, cookie.as_ref().as_bytes())
    }

    /// Sets `Location` to any URL. A client that follows an absolute one leaves the fake.
    pub fn location(mut self, url: impl AsRef<str>) -> Self {
        self.headers.remove(header::LOCATION);
        self.append(header::LOCATION, url.as_ref().as_bytes())
    }

    /// A body that is sent whole, with its length.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        if !self.chunks.is_empty() {
            return self.mistaken("a reply has one body, or chunks");
        }
        self.chunks.push(Chunk { delay: Duration::ZERO, data: body.into() });
        Self { is_whole: true, ..self }
    }

    /// A body of JSON, with its content type.
    pub fn json(self, value: impl Serialize) -> Self {
        match serde_json::to_vec(&value) {
            Ok(json) => Self { implied_type: Some("application/json"), ..self.body(json) },
            Err(error) => self.mistaken(format!("the body is not JSON: {error}")),
        }
    }

    /// Adds a chunk to a streamed body.
    pub fn chunk(self, data: impl Into<Bytes>) -> Self {
        self.chunk_after(Duration::ZERO, data)
    }

    /// Adds a chunk that comes `delay` after the reader asks for it.
    pub fn chunk_after(mut self, delay: Duration, data: impl Into<Bytes>) -> Self {
        if self.is_whole {
            return self.mistaken("a reply has one body, or chunks");
        }
        self.chunks.push(Chunk { delay, data: data.into() });
        self
    }

    /// Adds a server-sent event as a chunk, and the content type of an event stream.
    pub fn event(self, event: impl Into<ServerEvent>) -> Self {
        self.event_after(Duration::ZERO, event)
    }

    /// Adds an event that comes after `delay`.
    pub fn event_after(self, delay: Duration, event: impl Into<ServerEvent>) -> Self {
        self.event_stream().chunk_after(delay, event.into().to_string())
    }

    /// Waits before the status and headers, or before the failure.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Ends the body with an error after this many chunks. A whole body is one chunk.
    pub fn cut_after(self, chunks: usize) -> Self {
        self.ending(Ending::Cut(chunks))
    }

    /// Sends nothing more after this many chunks, and leaves the body open.
    pub fn stall_after(self, chunks: usize) -> Self {
        self.ending(Ending::Stall(chunks))
    }

    fn ending(self, ending: Ending) -> Self {
        match self.ending {
            Ending::Complete => Self { ending, ..self },
            _ => self.mistaken("a body is cut or stalls only once"),
        }
    }

    pub(super) fn failing(self, failure: Failure) -> Self {
        Self { failure: Some(failure), ..self }
    }

    fn event_stream(self) -> Self {
        Self { implied_type: Some("text/event-stream"), ..self }
    }

    fn append(mut self, name: HeaderName, value: &[u8]) -> Self {
        let Ok(mut value) = HeaderValue::from_bytes(value) else {
            return self.mistaken(format!("`{name}` has a line break or a control character"));
        };
        // One too many is enough to be refused for.
        if self.headers.len() > Ceilings::ROOMY.reply_headers {
            return self;
        }
        value.set_sensitive(is_credential(name.as_str()));
        self.headers.append(name, value);
        self
    }

    fn mistaken(mut self, mistake: impl Into<String>) -> Self {
        self.mistake.get_or_insert(mistake.into());
        self
    }

    pub(crate) fn bytes(&self) -> usize {
        let in_messages = self.conversation.as_ref().map_or(0, |conversation| conversation.bytes());
        in_messages + self.chunks.iter().map(|chunk| chunk.data.len()).sum::<usize>()
    }

    pub(crate) fn head(&self) -> Response<()> {
        let mut head = Response::new(());
        *head.status_mut() = self.status;
        *head.headers_mut() = self.headers.clone();
        if let Some(implied) = self.implied_type {
            let entry = head.headers_mut().entry(header::CONTENT_TYPE);
            entry.or_insert(HeaderValue::from_static(implied));
        }
        head
    }

    pub(crate) fn validate(&self, limits: &Limits, method: &str) -> Result<(), String> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let chunks = self.chunks.len();
        let Ceilings { chunks: most, hint, .. } = *limits.ceilings;
        if chunks > most {
            return Err(format!("a reply has at most {most} chunks{hint}"));
        }
        self.validate_headers(limits.ceilings, method)?;
        if let Some(conversation) = &self.conversation {
            if chunks > 0 || self.ending != Ending::Complete {
                return Err("a WebSocket has no body".into());
            }
            conversation.validate(limits)?;
        }
        let has_body = self.bytes() > 0 || self.ending != Ending::Complete;
        if has_body && forbids_content(self.status) {
            return Err(format!("status {} has no body", self.status.as_u16()));
        }
        if let Ending::Cut(after) | Ending::Stall(after) = self.ending
            && after > chunks
        {
            return Err(format!("the body cannot stop after {after} chunks: it has {chunks}"));
        }
        limits.check_response_bytes(self.bytes())?;
        let delays = self.chunks.iter().map(|chunk| chunk.delay);
        limits.check_delay(delays.fold(self.delay, Duration::max))
    }

    fn validate_headers(&self, ceilings: &Ceilings, method: &str) -> Result<(), String> {
        let Ceilings { reply_headers: most, header_value_bytes: longest, hint, .. } = *ceilings;
        if self.headers.len() > most {
            return Err(format!("a reply has at most {most} headers{hint}"));
        }
        if let Some((name, _)) = self.headers.iter().find(|(_, value)| value.len() > longest) {
            return Err(format!("`{name}` has over {longest} bytes{hint}"));
        }
        let lengths = Vec::from_iter(self.headers.get_all(header::CONTENT_LENGTH));
        let is_number = |it: &HeaderValue| it.to_str().is_ok_and(|it| it.parse::<u64>().is_ok());
        let stands_for_a_body =
            method == Method::HEAD && self.chunks.is_empty() && !forbids_content(self.status);
        match lengths[..] {
            [] => Ok(()),
            _ if !stands_for_a_body => {
                Err("the fake itself sets `content-length`, except for `HEAD` without a body"
                    .into())
            }
            [length] if is_number(length) => Ok(()),
            _ => Err("`content-length` is one number".into()),
        }
    }
}

/// RFC 9110, sections 15.3.5, 15.3.6 and 15.4.5.
pub(crate) fn forbids_content(status: StatusCode) -> bool {
    matches!(status.as_u16(), 204 | 205 | 304)
}

/// [`Reply::status`].
impl From<u16> for Reply {
    fn from(status: u16) -> Self {
        Self::status(status)
    }
}

/// [`Reply::status`], for the items of a slice.
impl From<&u16> for Reply {
    fn from(status: &u16) -> Self {
        Self::status(*status)
    }
}

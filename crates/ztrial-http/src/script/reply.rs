//! One scripted answer.

use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Response, StatusCode};
use serde::Serialize;

use super::{Limits, ServerEvent, url};
use crate::miss::is_credential;

const MAX_CHUNKS: usize = 1024;
const MAX_HEADERS: usize = 64;
const MAX_NAME_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 8192;

/// What a route answers to one request. A mistake in it is reported when the fake starts.
#[must_use = "a reply does nothing until a route has it"]
#[derive(Clone, Debug)]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    /// The content type, unless a header gives one.
    implied_type: Option<&'static str>,
    pub(crate) chunks: Vec<Chunk>,
    /// The one chunk is a body of known length.
    pub(crate) is_whole: bool,
    pub(crate) delay: Duration,
    pub(crate) failure: Option<Failure>,
    pub(crate) ending: Ending,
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

    /// Adds a header. Those that frame the message, `Set-Cookie`, and a `Location` that is not a
    /// path on this fake are refused.
    pub fn header(self, name: impl AsRef<str>, value: impl AsRef<[u8]>) -> Self {
        let (name, value) = (name.as_ref(), value.as_ref());
        let parsed = HeaderName::try_from(name).ok().filter(|_| name.len() <= MAX_NAME_BYTES);
        let Some(name) = parsed else {
            return self.mistaken(format!(
                "{name:?} is not a header name of at most {MAX_NAME_BYTES} bytes"
            ));
        };
        match name {
            header::CONNECTION
            | header::TRANSFER_ENCODING
            | header::CONTENT_LENGTH
            | header::UPGRADE => self.mistaken(format!("the fake itself sets `{name}`")),
            header::SET_COOKIE => {
                self.mistaken("set a cookie with `Reply::cookie` (\"cookies\" in a file)")
            }
            header::LOCATION if !url::is_local(value) => {
                self.mistaken("`location` must be a path, so that a redirect stays on the fake")
            }
            _ => self.append(name, value),
        }
    }

    /// Adds a `Set-Cookie` header with this value.
    pub fn cookie(self, cookie: impl AsRef<str>) -> Self {
        self.append(header::SET_COOKIE, cookie.as_ref().as_bytes())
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
        let parsed = HeaderValue::from_bytes(value).ok().filter(|_| value.len() <= MAX_VALUE_BYTES);
        let Some(mut value) = parsed else {
            return self.mistaken(format!(
                "`{name}` has a line break, a control character or over {MAX_VALUE_BYTES} bytes"
            ));
        };
        if self.headers.len() == MAX_HEADERS {
            return self.mistaken(format!("a reply has at most {MAX_HEADERS} headers"));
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
        self.chunks.iter().map(|chunk| chunk.data.len()).sum()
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

    pub(crate) fn validate(&self, limits: &Limits) -> Result<(), String> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let chunks = self.chunks.len();
        if chunks > MAX_CHUNKS {
            return Err(format!("a reply has at most {MAX_CHUNKS} chunks"));
        }
        let has_body = self.bytes() > 0 || self.ending != Ending::Complete;
        if has_body && matches!(self.status.as_u16(), 204 | 205 | 304) {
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
}

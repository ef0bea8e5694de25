//! Reads an answer, within bounds of time and size.

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, Response, StatusCode};
use http_body::Body;
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::error::root_cause;
use crate::web::media::{Sequence, Syntax, essence};

pub(super) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// How long a stream is read once it has sent an item.
const WATCH: Duration = Duration::from_secs(1);

/// A response, with its body read.
#[derive(Clone, Debug)]
pub struct Reply {
    response: Response<Bytes>,
    /// Its body is the start of a stream that went on.
    is_cut: bool,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::web) struct Bounds {
    pub(in crate::web) time: Duration,
    pub(in crate::web) bytes: usize,
    pub(in crate::web) streaming: Streaming,
}

/// How much is read of a body whose media type may go on for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::web) enum Streaming {
    /// None is expected, so it must end like any other.
    Never,
    /// Nothing of events, and the start of JSON lines.
    HeadOnly,
    /// The start of either.
    Start,
}

/// Why there is no reply.
pub(in crate::web) enum Silence {
    Unreachable(String),
    Broken(String),
    Late(String),
}

impl Bounds {
    pub(super) fn late(self) -> Silence {
        Silence::Late(format!("no whole answer within {:?}", self.time))
    }
}

pub(super) fn broken(error: impl Into<BoxError>) -> Silence {
    Silence::Broken(format!("the answer broke off: {}", root_cause(&*error.into())))
}

pub(super) async fn read<B: Body<Error: Into<BoxError>>>(
    response: Response<B>,
    bounds: Bounds,
) -> Result<Reply, Silence> {
    let (head, body) = response.into_parts();
    let mut reply = Reply { response: Response::from_parts(head, Bytes::new()), is_cut: true };
    let stream = match (Syntax::of(&reply.media_type()), bounds.streaming) {
        (Syntax::Sequence(Sequence::Events), Streaming::HeadOnly) => return Ok(reply),
        (Syntax::Sequence(sequence), Streaming::HeadOnly | Streaming::Start) => Some(sequence),
        _ => None,
    };
    let (mut body, mut bytes, mut has_an_item) = (pin!(body), Vec::new(), false);
    let mut cut_at = Instant::now() + bounds.time / 2;
    reply.is_cut = loop {
        // A body that is always ready would otherwise keep the deadline from being seen.
        tokio::task::coop::consume_budget().await;
        let frame = match stream {
            Some(_) if let Ok(frame) = timeout_at(cut_at, body.frame()).await => frame,
            Some(_) => break true,
            None => body.frame().await,
        };
        let Some(frame) = frame.transpose().map_err(broken)? else { break false };
        let Ok(data) = frame.into_data() else { continue };
        if bytes.len() + data.remaining() > bounds.bytes {
            if has_an_item {
                break true;
            }
            return Err(Silence::Broken(format!("the body goes on past {} bytes", bounds.bytes)));
        }
        let before = bytes.len();
        bytes.put(data);
        if !has_an_item
            && bytes[before..].contains(&b'\n')
            && stream.is_some_and(|it| it.has_an_item(&bytes))
        {
            (has_an_item, cut_at) = (true, cut_at.min(Instant::now() + WATCH));
        }
    };
    *reply.response.body_mut() = bytes.into();
    Ok(reply)
}

impl Reply {
    /// The status.
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        self.response.headers()
    }

    /// The body.
    pub fn body(&self) -> &[u8] {
        self.response.body()
    }

    /// The body as JSON, if it is.
    pub fn json(&self) -> Option<Value> {
        serde_json::from_slice(self.body()).ok()
    }

    pub(in crate::web) fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub(in crate::web) fn header(&self, name: &str) -> Option<&str> {
        self.headers().get(name)?.to_str().ok()
    }

    pub(in crate::web) fn media_type(&self) -> String {
        essence(self.header(CONTENT_TYPE.as_str()).unwrap_or_default())
    }

    pub(in crate::web) fn has_cache_directive(&self, directive: &str) -> bool {
        let lines = self.headers().get_all(CACHE_CONTROL).iter().filter_map(|it| it.to_str().ok());
        lines
            .flat_map(|line| line.split(','))
            .any(|given| given.trim().eq_ignore_ascii_case(directive))
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unreachable(text) | Self::Broken(text) | Self::Late(text)) = self;
        f.write_str(text)
    }
}

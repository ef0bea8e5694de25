//! A reply's body, which is made only as it is read.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use ztrial_schema::BoxFuture;

use crate::engine::{DelegatedBody, Operation};
use crate::script::{Chunk, Ending};
use crate::{Error, ErrorCode, Reply, lock};

/// The body of a reply in process. Each read gives exactly one scripted chunk, and starts that
/// chunk's delay. Dropping it cancels the request.
// The lock is never contended: it only makes the body `Sync`, which some clients ask for.
pub struct Body(Mutex<Option<Stream>>);

struct Stream {
    operation: Operation,
    source: Source,
}

pub(crate) enum Source {
    Scripted(Playback),
    Delegated { body: DelegatedBody, bytes: usize },
}

pub(crate) struct Playback {
    reply: Arc<Reply>,
    sent: usize,
    sleep: Option<BoxFuture<Result<(), Error>>>,
}

impl Body {
    pub(crate) fn new(mut operation: Operation, source: Option<Source>) -> Self {
        let Some(source) = source.filter(|source| !source.is_finished()) else {
            operation.end(None);
            return Self(Mutex::new(None));
        };
        operation.update(|activity| activity.streaming = true);
        Self(Mutex::new(Some(Stream { operation, source })))
    }

    /// The next chunk, or `None` at the end.
    ///
    /// # Errors
    /// The script cuts the body here, the request timed out, or the fake closed.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(frame) = self.frame().await {
            if let Ok(data) = frame?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// All that is left.
    ///
    /// # Errors
    /// As [`Body::chunk`].
    pub async fn bytes(self) -> Result<Bytes, Error> {
        Ok(self.collect().await?.to_bytes())
    }

    /// All that is left, with U+FFFD for bytes that are not UTF-8.
    ///
    /// # Errors
    /// As [`Body::chunk`].
    pub async fn text(self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).into())
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let slot = self.get_mut().0.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some(Stream { operation, source }) = slot else { return Poll::Ready(None) };
        let next = ready!(operation.poll_guarded(cx, |operation, cx| source.poll(operation, cx)));
        // A reader that knows the length does not ask for the end, so the last chunk is the end.
        if !matches!(next, Ok(Some(_))) || source.is_finished() {
            operation.end(next.as_ref().err());
            *slot = None;
        }
        Poll::Ready(next.transpose())
    }

    fn is_end_stream(&self) -> bool {
        lock(&self.0).is_none()
    }

    fn size_hint(&self) -> SizeHint {
        let length = lock(&self.0).as_ref().map_or(Some(0), |stream| stream.source.whole_length());
        length.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

type Next = Poll<Result<Option<Frame<Bytes>>, Error>>;

impl Source {
    pub(crate) fn scripted(reply: Arc<Reply>) -> Self {
        Self::Scripted(Playback { reply, sent: 0, sleep: None })
    }

    pub(crate) fn delegated(body: DelegatedBody) -> Self {
        Self::Delegated { body, bytes: 0 }
    }

    /// The length of a body that is sent in one piece.
    pub(crate) fn whole_length(&self) -> Option<u64> {
        let Self::Scripted(Playback { reply, .. }) = self else { return None };
        (reply.is_whole && reply.ending == Ending::Complete).then(|| reply.bytes() as u64)
    }

    fn is_finished(&self) -> bool {
        match self {
            Self::Scripted(Playback { reply, sent, .. }) => {
                let is_empty = reply.is_whole && reply.bytes() == 0;
                reply.ending == Ending::Complete && (*sent == reply.chunks.len() || is_empty)
            }
            Self::Delegated { body, .. } => http_body::Body::is_end_stream(body),
        }
    }

    fn poll(&mut self, operation: &mut Operation, cx: &mut Context<'_>) -> Next {
        let (body, bytes) = match self {
            Self::Scripted(playback) => return playback.poll(operation, cx),
            Self::Delegated { body, bytes } => (body, bytes),
        };
        let frame = ready!(http_body::Body::poll_frame(Pin::new(body), cx)).transpose();
        let frame = frame.map_err(|error| {
            ErrorCode::DelegationFailed.because("the transport's body broke off").caused_by(error)
        })?;
        *bytes += frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len);
        let within = operation.engine.limits().check_response_bytes(*bytes);
        Poll::Ready(within.map(|()| frame).map_err(|it| ErrorCode::ResponseBodyLimit.because(it)))
    }
}

impl Playback {
    fn poll(&mut self, operation: &mut Operation, cx: &mut Context<'_>) -> Next {
        match self.reply.ending {
            Ending::Cut(after) if after == self.sent => {
                let detail = format!("the script cut the body after chunk {after}");
                return Poll::Ready(Err(ErrorCode::ScriptedStreamFailure.because(detail)));
            }
            Ending::Stall(after) if after == self.sent => return operation.stall(),
            _ => {}
        }
        let Some(Chunk { delay, data }) = self.reply.chunks.get(self.sent) else {
            return Poll::Ready(Ok(None));
        };
        if !delay.is_zero() {
            ready!(self.sleep.get_or_insert_with(|| operation.sleep(*delay)).as_mut().poll(cx))?;
            self.sleep = None;
            operation.update(|activity| activity.sleeping = false);
        }
        self.sent += 1;
        Poll::Ready(Ok(Some(Frame::data(data.clone()))))
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}

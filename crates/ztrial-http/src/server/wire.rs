//! Makes a cut come after the chunks before it. On a body's error, hyper throws away what it has
//! not yet written, and it does not say when it has written all.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use ztrial_schema::BoxFuture;

use crate::{Body, Error, ErrorCode};

/// How long a connection is silent before a cut. A web stream, as in Node and browsers, forgets
/// unread chunks when it fails, so this also gives such a client time to read.
const QUIET: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Wire {
    written: AtomicUsize,
    is_blocked: AtomicBool,
    /// Asks for the connection to be dropped.
    pub(super) severed: Notify,
    /// What goes on with the connection once hyper has let go of it.
    pub(super) upgraded: Mutex<Option<BoxFuture<()>>>,
}

impl Wire {
    async fn drained(&self, at_least: usize) {
        loop {
            let before = self.written.load(Relaxed);
            tokio::time::sleep(QUIET).await;
            let is_quiet = before == self.written.load(Relaxed) && !self.is_blocked.load(Relaxed);
            if is_quiet && before >= at_least {
                return;
            }
        }
    }

    fn record(&self, wrote: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        self.is_blocked.store(wrote.is_pending(), Relaxed);
        wrote.map_ok(|bytes| {
            self.written.fetch_add(bytes, Relaxed);
            bytes
        })
    }
}

pub(super) struct WireBody {
    body: Body,
    wire: Arc<Wire>,
    /// The least that the wire has carried once every chunk so far is written.
    due: usize,
    cut: Option<BoxFuture<Error>>,
}

impl WireBody {
    pub(super) fn new(body: Body, wire: Arc<Wire>) -> Self {
        // One more for the head, which comes even if no chunk does.
        Self { body, due: wire.written.load(Relaxed) + 1, wire, cut: None }
    }
}

impl http_body::Body for WireBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        if let Some(cut) = &mut self.cut {
            return cut.as_mut().poll(cx).map(|error| Some(Err(error)));
        }
        match ready!(Pin::new(&mut self.body).poll_frame(cx)) {
            Some(Err(error)) if error.code() == ErrorCode::ScriptedStreamFailure => {
                let (wire, due) = (self.wire.clone(), self.due);
                self.cut = Some(Box::pin(async move {
                    wire.drained(due).await;
                    error
                }));
                self.poll_frame(cx)
            }
            Some(Ok(frame)) => {
                self.due += frame.data_ref().map_or(0, Bytes::len);
                Poll::Ready(Some(Ok(frame)))
            }
            end => Poll::Ready(end),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.cut.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A stream that tells its [`Wire`] what it writes.
pub(super) struct Metered<S> {
    stream: S,
    wire: Arc<Wire>,
}

impl<S> Metered<S> {
    pub(super) fn new(stream: S, wire: &Arc<Wire>) -> Self {
        Self { stream, wire: wire.clone() }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, wire } = self.get_mut();
        wire.record(Pin::new(stream).poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, wire } = self.get_mut();
        wire.record(Pin::new(stream).poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, wire } = self.get_mut();
        wire.record(Pin::new(stream).poll_flush(cx).map_ok(|()| 0)).map_ok(drop)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

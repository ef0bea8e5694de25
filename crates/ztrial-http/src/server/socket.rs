//! A connection's socket, which nobody has to wait for once its client has left.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// A test often ends just after its client has hung up. Answering that is a sixth of the time that a
/// small fake takes, so it happens apart from the tasks that closing the fake waits for.
pub(super) struct Socket {
    /// It is only taken when this is dropped.
    stream: Option<TcpStream>,
    has_client_left: bool,
}

impl Socket {
    pub(super) fn new(stream: TcpStream) -> Self {
        // Each chunk must leave at once. If this fails the peer is gone, which serving will find.
        let _ = stream.set_nodelay(true);
        Self { stream: Some(stream), has_client_left: false }
    }

    fn stream(&mut self) -> io::Result<Pin<&mut TcpStream>> {
        self.stream.as_mut().map(Pin::new).ok_or(io::ErrorKind::NotConnected.into())
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some(stream) = self.stream.take().filter(|_| self.has_client_left)
            && let Ok(runtime) = crate::io::runtime()
        {
            runtime.spawn(async { drop(stream) });
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(self.stream()?.poll_read(cx, buffer))?;
        self.has_client_left = room > 0 && buffer.remaining() == room;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self.has_client_left {
            true => Poll::Ready(Ok(())),
            false => self.stream()?.poll_shutdown(cx),
        }
    }
}

//! The stdio transport: one message on each line.

use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::task::AbortOnDropHandle;

use super::message::{Incoming, MAX_MESSAGE, Sender};
use super::process::{Instance, Reader, Writer};

pub(super) struct Pipe {
    writer: Writer,
    instance: Instance,
    _reader: AbortOnDropHandle<()>,
}

impl Pipe {
    pub(super) fn new(instance: Instance, reader: Reader, writer: Writer, sender: Sender) -> Self {
        Self {
            writer,
            instance,
            _reader: AbortOnDropHandle::new(tokio::spawn(read(reader, sender))),
        }
    }

    /// A server that is gone shows by the end of its output, so a failed write says nothing more.
    pub(super) async fn send(&mut self, message: &Value) {
        if self.writer.write_all(format!("{message}\n").as_bytes()).await.is_ok() {
            let _ = self.writer.flush().await;
        }
    }

    /// Closes the server's input and ends it. Tells how it ended.
    pub(super) async fn close(mut self) -> String {
        let _ = self.writer.shutdown().await;
        drop(self.writer);
        self.instance.end().await
    }
}

async fn read(reader: Reader, sender: Sender) {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_MESSAGE);
    let mut lines = FramedRead::new(reader, codec);
    let why = loop {
        // Lines that are always ready would otherwise keep a deadline from being seen.
        tokio::task::coop::consume_budget().await;
        match lines.next().await {
            Some(Ok(line)) if line.trim_ascii().is_empty() => {}
            Some(Ok(line)) => drop(sender.send(Incoming::parse(&line)).await),
            Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                break "it sent a line of more than 16 MiB";
            }
            Some(Err(AnyDelimiterCodecError::Io(_))) | None => {
                break "the server closed the connection";
            }
        }
    };
    let _ = sender.send(Incoming::Ended { request: None, why: why.into() }).await;
}

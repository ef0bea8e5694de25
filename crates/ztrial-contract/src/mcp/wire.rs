//! rmcp's transport, which also notes what rmcp would hide: junk, the order of progress and results,
//! and answers to a call that was cancelled.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::{SinkExt, StreamExt};
use rmcp::RoleClient;
use rmcp::model::{CustomResult, JsonRpcMessage, ServerResult};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::codec::{
    AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead, FramedWrite, LinesCodec,
};

use super::server::{Reader, Writer};
use crate::document::excerpt;

const MAX_LINE: usize = 16 << 20;
/// Each of a server's own requests takes a task, so a flood of them is cut off like one of junk.
const MAX_STRAYS: usize = 1000;

pub(super) struct Wire {
    reader: FramedRead<Reader, AnyDelimiterCodec>,
    writer: Arc<tokio::sync::Mutex<Option<FramedWrite<Writer, LinesCodec>>>>,
    log: Log,
    /// Lines of junk and requests of the server's own, since the last request.
    strays: usize,
}

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Seen>>);

#[derive(Default)]
pub(super) struct Seen {
    /// The first line that was no JSON-RPC message.
    pub(super) junk: Option<String>,
    /// Why the client stopped reading.
    pub(super) cut_off: Option<&'static str>,
    pub(super) capabilities: Value,
    pub(super) call: Call,
}

/// The latest request. There is one at a time.
#[derive(Clone, Default)]
pub(super) struct Call {
    id: Value,
    token: Value,
    is_handshake: bool,
    /// Notifications with its token, before its answer.
    pub(super) progress: usize,
    pub(super) last_progress: Option<Instant>,
    /// When it was answered with a result that is no error.
    pub(super) succeeded: Option<Instant>,
    is_answered: bool,
}

impl Log {
    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wire {
    pub(super) fn new(reader: Reader, writer: Writer, log: Log) -> Self {
        let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE);
        let writer = Arc::new(Some(FramedWrite::new(writer, LinesCodec::new())).into());
        log.seen().cut_off = None;
        Self { reader: FramedRead::new(reader, lines), writer, log, strays: 0 }
    }

    /// What rmcp must see of a line, or `Err` for junk.
    fn take(&mut self, line: &[u8]) -> Result<Option<RxJsonRpcMessage<RoleClient>>, ()> {
        let mut message: Value = serde_json::from_slice(line).map_err(drop)?;
        if message["jsonrpc"] != "2.0" {
            return Err(());
        }
        let seen = &mut *self.log.seen();
        let call = &mut seen.call;
        match (message["method"].as_str(), message.get("id")) {
            (Some(_), Some(_)) => self.strays += 1,
            (Some(method), None) => {
                if method == "notifications/progress"
                    && message["params"]["progressToken"] == call.token
                {
                    call.progress += usize::from(!call.is_answered);
                    call.last_progress = Some(Instant::now());
                }
                return Ok(None);
            }
            (None, Some(id)) if *id == call.id => {
                call.is_answered = true;
                if call.is_handshake {
                    seen.capabilities = message["result"]["capabilities"].clone();
                } else if let Some(result) = message.get_mut("result").map(Value::take) {
                    call.succeeded = (result["isError"] != true).then(Instant::now);
                    // As it came, since rmcp's types would drop or default what the checks look at.
                    let id = serde_json::from_value(call.id.clone()).map_err(drop)?;
                    return Ok(Some(JsonRpcMessage::response(
                        ServerResult::CustomResult(CustomResult(result)),
                        id,
                    )));
                }
            }
            (None, _) if message.get("result").or(message.get("error")).is_some() => {
                return Ok(None);
            }
            (None, _) => return Err(()),
        }
        serde_json::from_value(message).map(Some).map_err(drop)
    }
}

impl Transport<RoleClient> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (message, writer) = (serde_json::to_value(item), self.writer.clone());
        if let Ok(sent) = &message
            && let (Some(method), Some(id)) = (sent.get("method"), sent.get("id"))
        {
            let (id, token) = (id.clone(), sent["params"]["_meta"]["progressToken"].clone());
            self.log.seen().call =
                Call { id, token, is_handshake: method == "initialize", ..Call::default() };
            self.strays = 0;
        }
        async move {
            let mut writer = writer.lock().await;
            let writer = writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            writer.send(message?.to_string()).await.map_err(io::Error::other)
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        while self.strays < MAX_STRAYS {
            tokio::task::coop::consume_budget().await;
            let line = match self.reader.next().await? {
                Ok(line) if line.trim_ascii().is_empty() => continue,
                Ok(line) => line,
                Err(AnyDelimiterCodecError::Io(_)) => return None,
                Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => {
                    self.log.seen().cut_off = Some("it sent a line of more than 16 MiB");
                    return None;
                }
            };
            match self.take(&line) {
                Ok(None) => {}
                Ok(message) => return message,
                Err(()) => {
                    self.strays += 1;
                    self.log
                        .seen()
                        .junk
                        .get_or_insert_with(|| excerpt(&String::from_utf8_lossy(&line), 160));
                }
            }
        }
        self.log.seen().cut_off = Some("it sent 1,000 lines that answer nothing");
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.lock().await.take();
        Ok(())
    }
}

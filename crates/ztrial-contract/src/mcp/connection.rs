//! JSON-RPC with one running server. It notes what an SDK would hide: junk, the order of progress and
//! results, and answers to a call that was cancelled.

use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::time::Instant;

use super::http::Http;
use super::message::Incoming;
use super::mirror;
use super::pipe::Pipe;
use super::version::ProtocolVersion;
use crate::document::excerpt;

/// Junk, and requests of the server's own, that may come before one answer.
const MAX_STRAYS: usize = 1000;
pub(super) const METHOD_NOT_FOUND: i64 = -32601;
pub(super) const INTERNAL_ERROR: i64 = -32603;

pub(super) struct Connection {
    transport: Transport,
    incoming: Receiver<Incoming>,
    /// `None` until the handshake has settled it.
    version: Option<ProtocolVersion>,
    last_id: u64,
    /// The first thing that was no JSON-RPC message.
    junk: Option<String>,
}

pub(super) enum Transport {
    Pipe(Box<Pipe>),
    Http(Box<Http>),
}

/// A request that was sent. There is one at a time.
pub(super) struct Pending {
    /// Its progress token too.
    id: Value,
    /// The notifications with its token, before its answer.
    pub(super) progress: usize,
    pub(super) last_progress: Option<Instant>,
    strays: usize,
}

/// A result, or a protocol error.
pub(super) type Answer = Result<Value, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Refusal {
    pub(super) code: i64,
    pub(super) message: String,
}

/// How a connection ended.
#[derive(Default)]
pub(super) struct Ending {
    /// How the server went, in lines that each start with a line feed.
    pub(super) story: String,
    pub(super) junk: Option<String>,
}

impl Connection {
    pub(super) fn new(transport: Transport, incoming: Receiver<Incoming>) -> Self {
        Self { transport, incoming, version: None, last_id: 0, junk: None }
    }

    pub(super) fn speak(&mut self, version: ProtocolVersion) {
        self.version = Some(version);
        if let Transport::Http(http) = &mut self.transport {
            http.speak(version);
        }
    }

    /// Sends a request. `input_schema` is that of the tool that it calls, or `null`.
    pub(super) async fn begin(
        &mut self,
        method: &str,
        mut params: Value,
        input_schema: &Value,
    ) -> Result<Pending, String> {
        self.last_id += 1;
        let id = json!(self.last_id);
        params["_meta"] = json!({"progressToken": id});
        if let Some(version) = self.version.filter(|version| version.is_stateless()) {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = version.as_str().into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            meta["io.modelcontextprotocol/clientInfo"] = client_info();
        }
        self.send(json!({"id": id, "method": method, "params": params}), input_schema).await?;
        Ok(Pending { id, progress: 0, last_progress: None, strays: 0 })
    }

    /// Waits for the answer to `pending`. The error says why none will come.
    pub(super) async fn answer(&mut self, pending: &mut Pending) -> Result<Answer, String> {
        while pending.strays < MAX_STRAYS {
            let incoming = self.incoming.recv().await.ok_or("the server closed the connection")?;
            let is_the_answer = incoming.answers(&pending.id);
            match incoming {
                Incoming::Message(message) if is_the_answer => return Ok(answer_in(message)),
                Incoming::Message(message) => self.take_aside(&message, pending).await?,
                Incoming::Junk(junk) => {
                    pending.strays += 1;
                    self.junk.get_or_insert(junk);
                }
                Incoming::Ended { request: Some(other), .. } if other != pending.id => {}
                Incoming::Ended { why, .. } => return Err(why),
            }
        }
        Err("it sent 1,000 lines that answer nothing".into())
    }

    pub(super) async fn ask(&mut self, method: &str, params: Value) -> Result<Answer, String> {
        let mut pending = self.begin(method, params, &Value::Null).await?;
        self.answer(&mut pending).await
    }

    pub(super) async fn notify(&mut self, method: &str, params: Value) -> Result<(), String> {
        let sent = self.send(json!({"method": method, "params": params}), &Value::Null).await;
        sent.map_err(|why| format!("{method} was not taken: {why}"))
    }

    /// Cancels `pending`, and says whether the answers that follow show if that worked.
    pub(super) async fn cancel(&mut self, pending: &Pending) -> Result<bool, String> {
        let can_watch = match &mut self.transport {
            Transport::Http(http) if self.version.is_some_and(ProtocolVersion::is_stateless) => {
                http.hang_up();
                return Ok(false);
            }
            // Without a session, a server cannot tell whose request is meant, and may ignore this.
            Transport::Http(http) => http.has_a_session(),
            Transport::Pipe(_) => true,
        };
        self.notify("notifications/cancelled", json!({"requestId": pending.id})).await?;
        Ok(can_watch)
    }

    pub(super) async fn close(self) -> Ending {
        let Self { transport, mut incoming, mut junk, .. } = self;
        let story = match transport {
            Transport::Pipe(pipe) => pipe.close().await,
            Transport::Http(http) => {
                http.close().await;
                String::new()
            }
        };
        incoming.close();
        while let Ok(last_words) = incoming.try_recv() {
            if let Incoming::Junk(line) = last_words {
                junk.get_or_insert(line);
            }
        }
        Ending { story, junk }
    }

    /// Counts progress, and answers a request of the server's as a client without capabilities does.
    async fn take_aside(&mut self, message: &Value, pending: &mut Pending) -> Result<(), String> {
        let method = message["method"].as_str().unwrap_or_default();
        if method == "notifications/progress" && message["params"]["progressToken"] == pending.id {
            pending.progress += 1;
            pending.last_progress = Some(Instant::now());
        }
        let Some(id) = message.get("id").filter(|_| !method.is_empty()) else { return Ok(()) };
        pending.strays += 1;
        let reply = match method {
            "ping" => json!({"id": id, "result": {}}),
            "roots/list" => json!({"id": id, "result": {"roots": []}}),
            "elicitation/create" => json!({"id": id, "result": {"action": "decline"}}),
            _ => json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}}),
        };
        self.send(reply, &Value::Null).await
    }

    async fn send(&mut self, mut message: Value, input_schema: &Value) -> Result<(), String> {
        message["jsonrpc"] = "2.0".into();
        match &mut self.transport {
            Transport::Pipe(pipe) => pipe.send(&message).await,
            Transport::Http(http) => {
                let mirrors = self.version.is_some_and(ProtocolVersion::is_stateless);
                let mirrored =
                    if mirrors { mirror::headers(&message, input_schema) } else { Vec::new() };
                http.send(&message, mirrored).await?;
            }
        }
        Ok(())
    }
}

pub(super) fn client_info() -> Value {
    json!({"name": "ztrial", "version": env!("CARGO_PKG_VERSION")})
}

fn answer_in(mut message: Value) -> Answer {
    match message.get_mut("result") {
        Some(result) => Ok(result.take()),
        None => Err(Refusal {
            code: message["error"]["code"].as_i64().unwrap_or_default(),
            message: message["error"]["message"].as_str().unwrap_or_default().into(),
        }),
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "error {}: {}", self.code, excerpt(&self.message, 300))
    }
}

//! One client, whose server is started or reached again after it stalls or dies.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::{Answer, Connection, Pending, Refusal};
use super::handshake::{self, Greeting};
use super::output::{Output, well_formed};
use super::server::Server;
use super::version::ProtocolVersion;
use crate::document::{excerpt, members};
use crate::verdict::Unmet;

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a server may ask for the same request again.
const MAX_ROUND_TRIPS: usize = 16;

pub(super) struct Session {
    pub(super) server: Server,
    connection: Option<Connection>,
    /// From the first handshake.
    greeting: Option<Greeting>,
    /// By the tool's name. They say which arguments go into HTTP headers too.
    pub(super) input_schemas: BTreeMap<String, Value>,
    /// The first thing that was no JSON-RPC message, once its connection has ended.
    pub(super) junk: Option<String>,
    pub(super) timeout: Duration,
    /// Set once the server cannot be started.
    outage: Option<Unmet>,
}

/// How a tool refused a call.
#[derive(PartialEq, Eq)]
pub(super) enum Rejection {
    Protocol(Refusal),
    /// `isError`, with this text.
    Flagged(String),
}

enum NoHandshake {
    /// The server may yet take the other kind.
    Refused(String),
    Final(String),
}

impl Session {
    pub(super) fn new(server: Server) -> Self {
        Self {
            server,
            connection: None,
            greeting: None,
            input_schemas: BTreeMap::new(),
            junk: None,
            timeout: DEFAULT_TIMEOUT,
            outage: None,
        }
    }

    /// Starts the server unless it runs, and gives what it first said of itself.
    pub(super) async fn connect(&mut self) -> Result<Greeting, Unmet> {
        if self.connection.is_none() && self.outage.is_none() {
            // Boxed, since every check can get here and the handshake is a large future.
            self.outage = Box::pin(self.start()).await.err().map(Unmet::Unavailable);
        }
        self.outage.clone().map_or(Ok(()), Err)?;
        self.greeting.clone().ok_or_else(gone)
    }

    /// The connection, for a check that watches it closely.
    pub(super) fn connection(&mut self) -> Result<&mut Connection, Unmet> {
        self.connection.as_mut().ok_or_else(gone)
    }

    /// Closes the connection, and ends a server that it started. Tells how that ended.
    pub(super) async fn stop(&mut self) -> String {
        let Some(connection) = self.connection.take() else { return String::new() };
        let ending = connection.close().await;
        self.junk = self.junk.take().or(ending.junk);
        ending.story
    }

    pub(super) async fn begin(&mut self, method: &str, params: Value) -> Result<Pending, Unmet> {
        self.connect().await?;
        let tool = params["name"].as_str().filter(|_| method == "tools/call");
        let input_schema =
            tool.and_then(|name| self.input_schemas.get(name)).unwrap_or(&Value::Null);
        let connection = self.connection.as_mut().ok_or_else(gone)?;
        match timeout(self.timeout, connection.begin(method, params, input_schema)).await {
            Ok(Ok(pending)) => Ok(pending),
            _ => Err(self.lost(format!("the server did not take {method}")).await),
        }
    }

    /// The answer, and the progress notifications before it. No answer is a failure, and ends the server.
    pub(super) async fn request(
        &mut self,
        method: &str,
        mut params: Value,
        limit: Duration,
    ) -> Result<(Answer, usize), Unmet> {
        let mut progress = 0;
        for _ in 0..MAX_ROUND_TRIPS {
            let mut pending = self.begin(method, params.clone()).await?;
            let answer = timeout(limit, self.connection()?.answer(&mut pending)).await;
            progress += pending.progress;
            match answer.unwrap_or_else(|_| Err(format!("none came within {limit:?}"))) {
                Ok(Ok(result)) if result["resultType"] == "input_required" => {
                    if members(&result["inputRequests"]).next().is_some() {
                        let why = format!(
                            "{method} asks the client for input, and this one has none to give"
                        );
                        return Err(Unmet::Unavailable(why));
                    }
                    params["requestState"] = result["requestState"].clone();
                }
                Ok(answer) => return Ok((answer, progress)),
                Err(why) => return Err(self.lost(format!("{method} got no answer: {why}")).await),
            }
        }
        Err(Unmet::Failed(format!("{method} had no result after {MAX_ROUND_TRIPS} round trips")))
    }

    /// The same, where a protocol error is a failure too.
    pub(super) async fn result(&mut self, method: &str, params: Value) -> Result<Value, Unmet> {
        let (answer, _) = self.request(method, params, self.timeout).await?;
        answer.map_err(|refusal| Unmet::Failed(format!("{method} gave {refusal}")))
    }

    /// A call's output, or how the server refused it.
    pub(super) async fn attempt(
        &mut self,
        tool: &str,
        input: &Value,
    ) -> Result<Result<Output, Rejection>, Unmet> {
        let (answer, progress) =
            self.request("tools/call", call(tool, input), self.timeout).await?;
        Ok(match answer {
            Err(refusal) => Err(Rejection::Protocol(refusal)),
            Ok(result) if result["isError"] == true => {
                Err(Rejection::Flagged(Output::of(&result, 0).text))
            }
            Ok(result) => {
                well_formed::<rmcp::model::CallToolResult>(&result)?;
                Ok(Output::of(&result, progress))
            }
        })
    }

    /// A call that must succeed.
    pub(super) async fn call(&mut self, tool: &str, input: &Value) -> Result<Output, Unmet> {
        self.attempt(tool, input).await?.map_err(|rejection| {
            let how = match rejection {
                Rejection::Protocol(refusal) => refusal.to_string(),
                Rejection::Flagged(text) => format!("isError: {}", excerpt(&text, 300)),
            };
            Unmet::Failed(format!("the input {} gave {how}", excerpt(&input.to_string(), 200)))
        })
    }

    pub(super) async fn lost(&mut self, problem: String) -> Unmet {
        Unmet::Failed(problem + &self.stop().await)
    }

    /// `initialize` goes first, since an older server may stall or exit on any other first message,
    /// while a newer one must refuse that one.
    async fn start(&mut self) -> Result<(), String> {
        let known = self.server.version.or(self.greeting.as_ref().map(|greeting| greeting.version));
        match self.start_with(known.unwrap_or(ProtocolVersion::V2025_11_25)).await {
            Ok(()) => Ok(()),
            Err(NoHandshake::Refused(first)) if known.is_none() => {
                let Err(NoHandshake::Refused(second) | NoHandshake::Final(second)) =
                    self.start_with(ProtocolVersion::V2026_07_28).await
                else {
                    return Ok(());
                };
                Err(format!(
                    "{NO_HANDSHAKE}\n{first}\n{}",
                    second.lines().next().unwrap_or_default()
                ))
            }
            Err(NoHandshake::Refused(problem)) => Err(format!("{NO_HANDSHAKE}\n{problem}")),
            Err(NoHandshake::Final(problem)) => Err(problem),
        }
    }

    async fn start_with(&mut self, wanted: ProtocolVersion) -> Result<(), NoHandshake> {
        let connection = self
            .server
            .connect()
            .map_err(|error| NoHandshake::Final(format!("cannot start {error}")))?;
        let connection = self.connection.insert(connection);
        let problem = match timeout(self.timeout, handshake::greet(connection, wanted)).await {
            Ok(Ok(greeting))
                if self.server.version.is_some_and(|only| only != greeting.version) =>
            {
                format!("it speaks {}, not {wanted}", greeting.version)
            }
            Ok(Ok(greeting)) => {
                self.greeting.get_or_insert(greeting);
                return Ok(());
            }
            Ok(Err(problem)) => problem,
            Err(_) => {
                let (limit, story) = (self.timeout, self.stop().await);
                return Err(NoHandshake::Final(format!(
                    "{NO_HANDSHAKE}\nno answer within {limit:?}{story}"
                )));
            }
        };
        Err(NoHandshake::Refused(problem + &self.stop().await))
    }
}

const NO_HANDSHAKE: &str = "the server did not complete the handshake";

fn gone() -> Unmet {
    Unmet::Failed("the server is gone".into())
}

pub(super) fn call(tool: &str, input: &Value) -> Value {
    json!({"name": tool, "arguments": input})
}

//! One client, whose server is started again after it stalls or dies.

use std::time::Duration;

use rmcp::model::{ClientRequest, CustomRequest, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle, RunningService};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Server;
use super::server::Instance;
use super::wire::{Log, Wire};
use crate::Unmet;
use crate::document::{excerpt, items};

pub(super) struct Session {
    server: Server,
    live: Option<(RunningService<RoleClient, ()>, Instance)>,
    pub(super) log: Log,
    pub(super) timeout: Duration,
    /// Set once the server cannot be started.
    outage: Option<Unmet>,
}

/// A result, or the text of a protocol error.
pub(super) type Answer = Result<Value, String>;

/// The result of a call that succeeded.
#[derive(Clone, Debug)]
pub(super) struct Output {
    pub(super) structured: Option<Value>,
    pub(super) text: String,
    pub(super) progress: usize,
}

impl Session {
    pub(super) fn new(server: Server) -> Self {
        Self {
            server,
            live: None,
            log: Log::default(),
            timeout: super::Matrix::DEFAULT_TIMEOUT,
            outage: None,
        }
    }

    pub(super) async fn connect(&mut self) -> Result<(), Unmet> {
        if self.live.is_none() && self.outage.is_none() {
            // Boxed, since every check can get here and the handshake is a large future.
            self.outage = Box::pin(self.start()).await.err().map(Unmet::Unavailable);
        }
        self.outage.clone().map_or(Ok(()), Err)
    }

    async fn start(&mut self) -> Result<(), String> {
        let (instance, reader, writer) =
            self.server.start().map_err(|it| format!("cannot start {it}"))?;
        let problem = match timeout(
            self.timeout,
            ().serve(Wire::new(reader, writer, self.log.clone())),
        )
        .await
        {
            Ok(Ok(client)) => {
                self.live = Some((client, instance));
                return Ok(());
            }
            Ok(Err(error)) => {
                self.log.seen().cut_off.map_or(excerpt(&error.to_string(), 300), String::from)
            }
            Err(_) => format!("no answer within {:?}", self.timeout),
        };
        Err(format!("the server did not complete the handshake\n{problem}{}", instance.end().await))
    }

    /// Closes the server's input and ends it. Tells how it ended.
    pub(super) async fn stop(&mut self) -> String {
        let Some((mut client, instance)) = self.live.take() else { return String::new() };
        let _ = client.close_with_timeout(Duration::from_secs(1)).await;
        drop(client);
        instance.end().await
    }

    pub(super) async fn begin(
        &mut self,
        method: &str,
        params: Value,
    ) -> Result<RequestHandle<RoleClient>, Unmet> {
        self.connect().await?;
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let sent = match &self.live {
            Some((client, _)) => client
                .send_cancellable_request(request, PeerRequestOptions::no_options())
                .await
                .ok(),
            None => None,
        };
        match sent {
            Some(handle) => Ok(handle),
            None => Err(self.lost(format!("the server was gone before {method}")).await),
        }
    }

    /// No answer is a failure, and ends the server.
    pub(super) async fn request(
        &mut self,
        method: &str,
        params: Value,
        limit: Duration,
    ) -> Result<Answer, Unmet> {
        let handle = self.begin(method, params).await?;
        let problem = match timeout(limit, handle.await_response()).await {
            Ok(Ok(ServerResult::CustomResult(result))) => return Ok(Ok(result.0)),
            Ok(Err(ServiceError::McpError(error))) => {
                return Ok(Err(format!(
                    "error {}: {}",
                    error.code.0,
                    excerpt(&error.message, 300)
                )));
            }
            Ok(_) => self.log.seen().cut_off.unwrap_or("the server closed the connection").into(),
            Err(_) => format!("none came within {limit:?}"),
        };
        Err(self.lost(format!("{method} got no answer: {problem}")).await)
    }

    /// The same, where a protocol error is a failure too.
    pub(super) async fn result(&mut self, method: &str, params: Value) -> Result<Value, Unmet> {
        let answer = self.request(method, params, self.timeout).await?;
        answer.map_err(|error| Unmet::Failed(format!("{method} gave {error}")))
    }

    /// A call's output, or how the server refused it.
    pub(super) async fn attempt(
        &mut self,
        tool: &str,
        input: &Value,
    ) -> Result<Result<Output, String>, Unmet> {
        let answer = self.request("tools/call", call(tool, input), self.timeout).await?;
        let progress = self.log.seen().call.progress;
        match answer {
            Ok(result) if result["isError"] == true => {
                Ok(Err(format!("isError: {}", excerpt(&Output::of(&result, 0).text, 300))))
            }
            Ok(result) if let Err(misfit) = well_formed::<rmcp::model::CallToolResult>(&result) => {
                Err(misfit)
            }
            answer => Ok(answer.map(|result| Output::of(&result, progress))),
        }
    }

    /// A call that must succeed.
    pub(super) async fn call(&mut self, tool: &str, input: &Value) -> Result<Output, Unmet> {
        let refused = |how| {
            Unmet::Failed(format!("the input {} gave {how}", excerpt(&input.to_string(), 200)))
        };
        self.attempt(tool, input).await?.map_err(refused)
    }

    async fn lost(&mut self, problem: String) -> Unmet {
        Unmet::Failed(problem + &self.stop().await)
    }
}

/// Whether a client could read `result`.
pub(super) fn well_formed<T: serde::de::DeserializeOwned>(result: &Value) -> Result<(), Unmet> {
    let misfit = |error| Unmet::Failed(format!("the result is malformed: {error}"));
    crate::document::typed::<T>(result).map(drop).map_err(misfit)
}

pub(super) fn call(tool: &str, input: &Value) -> Value {
    json!({"name": tool, "arguments": input})
}

impl Output {
    /// Takes a tool's result or a resource's contents.
    pub(super) fn of(result: &Value, progress: usize) -> Self {
        let blocks = items(result.get("content").unwrap_or(&result["contents"]));
        let text =
            blocks.iter().filter_map(|it| it["text"].as_str()).collect::<Vec<_>>().join("\n");
        Self {
            structured: result.get("structuredContent").filter(|it| !it.is_null()).cloned(),
            text,
            progress,
        }
    }

    /// The structured content. For a tool that has only text, that text, as JSON if it is.
    pub(super) fn value(&self) -> Value {
        let parsed =
            || serde_json::from_str(&self.text).unwrap_or_else(|_| self.text.as_str().into());
        self.structured.clone().unwrap_or_else(parsed)
    }
}

//! One call of one route, for a test of your own.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::connection::Answer;
use super::output::{Output, contains, require};
use super::server::Server;
use super::session::{Session, call};
use super::surface::Surface;
use super::version::ProtocolVersion;
use crate::document::excerpt;
use crate::error::Error;
use crate::verdict::{Proof, Unmet, Verdict};

/// A connection to a server. Dropping it ends a server that it started.
pub struct Client {
    session: Session,
    version: ProtocolVersion,
}

/// What a tool, a prompt or a resource gave. Its assertions panic with the route, the result and the
/// [`Proof`], and can be chained.
#[derive(Clone, Debug)]
#[must_use]
pub struct Outcome {
    route: String,
    proof: Proof,
    answer: Answer,
    output: Output,
}

impl Client {
    /// Starts or reaches `server`, and makes the handshake. It needs a tokio runtime.
    pub async fn connect(server: Server) -> Result<Self, Error> {
        let mut session = Session::new(server);
        let greeting = session.connect().await.map_err(|unmet| error(&session, unmet))?;
        // Over HTTP, a call must repeat the arguments that the tool's listing names as headers.
        if session.server.proof() == Proof::Network && greeting.version.is_stateless() {
            Surface::read(&mut session).await.map_err(|unmet| error(&session, unmet))?;
        }
        Ok(Self { session, version: greeting.version })
    }

    /// How long each later request may take, by default 10 s.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.session.timeout = timeout;
        self
    }

    /// The version that the handshake settled on.
    pub fn protocol_version(&self) -> ProtocolVersion {
        self.version
    }

    /// Calls a tool. A refusal is an [`Outcome`], and only no answer is an error.
    pub async fn call_tool(&mut self, name: &str, arguments: Value) -> Result<Outcome, Error> {
        self.ask(format!("tool:{name}"), "tools/call", call(name, &arguments)).await
    }

    /// Gets a prompt.
    pub async fn get_prompt(&mut self, name: &str, arguments: Value) -> Result<Outcome, Error> {
        self.ask(format!("prompt:{name}"), "prompts/get", call(name, &arguments)).await
    }

    /// Reads a resource.
    pub async fn read_resource(&mut self, uri: &str) -> Result<Outcome, Error> {
        self.ask(format!("resource:{uri}"), "resources/read", json!({"uri": uri})).await
    }

    /// Gives a server that it started time to end by itself, or ends the session of one at a URL.
    pub async fn close(mut self) {
        self.session.stop().await;
    }

    async fn ask(&mut self, route: String, method: &str, params: Value) -> Result<Outcome, Error> {
        let asked = self.session.request(method, params, self.session.timeout).await;
        let (answer, progress) = asked.map_err(|unmet| error(&self.session, unmet))?;
        let output = match &answer {
            Ok(result) => Output::of(result, progress),
            Err(refusal) => Output { structured: None, text: refusal.message.clone(), progress },
        };
        Ok(Outcome { route, proof: self.session.server.proof(), answer, output })
    }
}

fn error(session: &Session, unmet: Unmet) -> Error {
    Error::NoAnswer(session.server.headers.mask(&unmet.into_text()))
}

impl Outcome {
    /// Whether it is a protocol error, or a result with `isError`.
    pub fn is_error(&self) -> bool {
        self.result().is_none_or(|result| result["isError"] == true)
    }

    /// The code of a protocol error.
    pub fn error_code(&self) -> Option<i64> {
        self.answer.as_ref().err().map(|refusal| refusal.code)
    }

    /// All the text of its content, messages or error, one piece on each line.
    pub fn text(&self) -> &str {
        &self.output.text
    }

    /// Its structured content. If it has only text, that text, read as JSON if it is.
    pub fn value(&self) -> Value {
        self.output.value()
    }

    /// How many progress notifications came before it.
    pub fn progress(&self) -> usize {
        self.output.progress
    }

    /// The result as it came, or `None` for a protocol error.
    pub fn result(&self) -> Option<&Value> {
        self.answer.as_ref().ok()
    }

    /// Panics if it is an error.
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        self.insist(!self.is_error(), "it must succeed")
    }

    /// Panics unless it is an error whose text holds `text`.
    #[track_caller]
    pub fn assert_error(&self, text: &str) -> &Self {
        self.insist(self.is_error(), "it must be an error")
            .hold(self.output.require_text(text, "the error"))
    }

    /// Panics unless it succeeded, and its text holds `text`.
    #[track_caller]
    pub fn assert_text(&self, text: &str) -> &Self {
        self.assert_success().hold(self.output.require_text(text, "the result"))
    }

    /// Panics unless it succeeded, and its [`value`](Self::value) is `expected`.
    #[track_caller]
    pub fn assert_value(&self, expected: &Value) -> &Self {
        let is_equal = contains(&self.value(), expected) && contains(expected, &self.value());
        self.assert_success().insist(is_equal, &format!("its value must be {expected}"))
    }

    /// The same, where objects may have more keys than `expected` has.
    #[track_caller]
    pub fn assert_contains(&self, expected: &Value) -> &Self {
        self.assert_success().hold(require(&self.value(), expected, "the result"))
    }

    #[track_caller]
    fn hold(&self, verdict: Verdict) -> &Self {
        let problem = verdict.err().map(Unmet::into_text);
        self.insist(problem.is_none(), &problem.unwrap_or_default())
    }

    #[track_caller]
    fn insist(&self, holds: bool, rule: &str) -> &Self {
        assert!(holds, "{}: {rule}\ngot: {}\nproof: {}", self.route, self.summary(), self.proof);
        self
    }

    fn summary(&self) -> String {
        self.answer
            .as_ref()
            .map_or_else(ToString::to_string, |result| excerpt(&result.to_string(), 2000))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.session.server).finish_non_exhaustive()
    }
}

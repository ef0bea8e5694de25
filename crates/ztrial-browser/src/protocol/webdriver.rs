//! Classic WebDriver. It has no events, so a dialog is found by the command that it blocks.

use std::fmt;
use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::json::{parse_json, text};
use crate::error::{Error, ErrorKind, Result};
use crate::io;
use crate::model::dialog::Answer;

/// A session of classic WebDriver, and a window in it.
#[derive(Clone)]
pub struct WebDriver {
    pub(crate) session: Arc<Session>,
    pub(crate) window: String,
}

pub(crate) struct Session {
    pub(crate) endpoint: Endpoint,
    /// Answers the dialog with this message.
    pub(crate) answer: Box<dyn Fn(&str) -> Answer + Send + Sync>,
    pub(crate) current_window: Mutex<String>,
}

pub(crate) struct Endpoint {
    pub(crate) client: reqwest::Client,
    pub(crate) url: String,
}

impl Endpoint {
    pub(crate) async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        let request = self.client.request(method.clone(), [&self.url, path].concat());
        let request = if method == Method::POST { request.json(body) } else { request };
        let lost = |error: reqwest::Error| {
            let root =
                std::iter::successors(std::error::Error::source(&error), |&it| it.source()).last();
            ErrorKind::Closed.because(format!(
                "the driver does not answer ({})",
                root.map_or("a bad URL".into(), ToString::to_string)
            ))
        };
        let response = request.send().await.map_err(lost)?;
        let (status, bytes) = (response.status(), response.bytes().await.map_err(lost)?);
        let mut reply: Value = parse_json(&bytes).unwrap_or_default();
        match (reply.get_mut("value").map(Value::take), status.is_success()) {
            (Some(value), true) => Ok(value),
            (Some(fault), false) => {
                let is_gone =
                    ["invalid session id", "no such window"].contains(&text(&fault["error"]));
                let kind = if is_gone { ErrorKind::Closed } else { ErrorKind::Protocol };
                Err(kind.because(format!("{}: {}", text(&fault["error"]), text(&fault["message"]))))
            }
            (None, _) => Err(ErrorKind::Protocol
                .because(format!("the driver answered {status}, and not in WebDriver's JSON"))),
        }
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, &Value::Null).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, &body).await
    }
}

impl WebDriver {
    /// Sends a command to this window, with a path from the session's, such as `/cookie`. `body`
    /// goes with a `POST` only.
    ///
    /// # Errors
    /// The driver refused it, or is gone.
    pub async fn call(
        &self,
        method: &str,
        path: &str,
        body: Value,
    ) -> std::result::Result<Value, Error> {
        let method = method.parse().map_err(|error| ErrorKind::InvalidInput.because(error))?;
        let (driver, path) = (self.clone(), path.to_owned());
        io::run(async move { driver.send(method, &path, body).await }).await
    }

    pub(crate) async fn send(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        let (endpoint, mut current) =
            (&self.session.endpoint, self.session.current_window.lock().await);
        if *current != self.window {
            endpoint.post("/window", json!({"handle": self.window})).await?;
            current.clone_from(&self.window);
        }
        loop {
            match endpoint.send(method.clone(), path, &body).await {
                Err(error) if error.message().starts_with("unexpected alert open") => {
                    self.answer_dialog().await?
                }
                outcome => return outcome,
            }
        }
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, body).await
    }

    async fn answer_dialog(&self) -> Result {
        let Session { endpoint, answer, .. } = &*self.session;
        let answer = answer(text(&endpoint.get("/alert/text").await?));
        if let Answer::Type(typed) = &answer {
            // Only a prompt takes text, and the protocol does not say which kind is open.
            let _ = endpoint.post("/alert/text", json!({"text": typed})).await;
        }
        let path = if answer == Answer::Dismiss { "/alert/dismiss" } else { "/alert/accept" };
        endpoint.post(path, json!({})).await.map(drop)
    }

    pub(crate) async fn execute(&self, script: String) -> Result<Value> {
        self.post("/execute/sync", json!({"script": script, "args": []})).await
    }
}

impl fmt::Debug for WebDriver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebDriver").field("window", &self.window).finish_non_exhaustive()
    }
}

//! Classic WebDriver, for WebKit and for remote servers. It has no events, so a dialog is found by
//! the command that it blocks.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::process::Sandbox;
use super::{
    Driver, Host, Point, Pointer, Tab, decode_image, navigation_error, parse_json, text,
    unless_closed, unsupported, w3c_input,
};
use crate::page::{Chord, Log};
use crate::{Answer, Error, ErrorKind, Options, Result, io};

const PENDING: &str = "window[Symbol.for('ztrial.pending')]";

#[derive(Clone)]
pub(crate) struct Remote {
    pub(crate) url: String,
    pub(crate) capabilities: Value,
}

/// Either may hold a credential.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").finish_non_exhaustive()
    }
}

/// A session of classic WebDriver, and a window in it.
#[derive(Clone)]
pub struct WebDriver {
    session: Arc<Session>,
    window: String,
}

struct Session {
    endpoint: Endpoint,
    runtime: String,
    log: Arc<Log>,
    /// The driver's process, unless it is remote.
    sandbox: Option<Arc<Sandbox>>,
    current_window: Mutex<String>,
}

struct Endpoint {
    client: reqwest::Client,
    url: String,
}

impl Endpoint {
    async fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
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

    async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, &Value::Null).await
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, &body).await
    }
}

impl Remote {
    pub(super) async fn start(
        &self,
        options: &Options,
        log: Arc<Log>,
        sandbox: Option<Arc<Sandbox>>,
    ) -> Result<Arc<dyn Tab>> {
        let Value::Object(mut wanted) = self.capabilities.clone() else {
            return Err(ErrorKind::InvalidInput.because("the capabilities must be a JSON object"));
        };
        wanted.insert("unhandledPromptBehavior".into(), "ignore".into());
        wanted.insert("timeouts".into(), json!({"script": 600_000, "pageLoad": 600_000}));
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = if sandbox.is_some() {
            client.no_proxy().tls_built_in_root_certs(false)
        } else {
            client
        };
        let client = client.build().map_err(|error| ErrorKind::Unavailable.because(error))?;
        let mut endpoint =
            Endpoint { client, url: format!("{}/session", self.url.trim_end_matches('/')) };
        let created = endpoint.post("", json!({"capabilities": {"alwaysMatch": wanted}})).await;
        let created = created.map_err(|error| {
            ErrorKind::Unavailable.because(format!("a WebDriver session: {}", error.message()))
        })?;
        endpoint.url = format!("{}/{}", endpoint.url, text(&created["sessionId"]));
        let [name, version] =
            ["browserName", "browserVersion"].map(|key| text(&created["capabilities"][key]));
        let runtime = format!("{}:{version}", if sandbox.is_some() { "webkit" } else { name });

        let session =
            Arc::new(Session { endpoint, runtime, log, sandbox, current_window: Mutex::default() });
        let mut driver = WebDriver { session, window: String::new() };
        let prepared = async {
            driver.window = text(&driver.session.endpoint.get("/window").await?).into();
            driver.resize(options.viewport).await
        };
        match prepared.await {
            Ok(()) => Ok(Arc::new(driver)),
            Err(error) => driver.close().await.and(Err(error)),
        }
    }
}

#[async_trait]
impl Host for Remote {
    async fn open(&self, options: &Options, log: Arc<Log>) -> Result<Arc<dyn Tab>> {
        self.start(options, log, None).await
    }

    /// The server is not ours, and each session has ended with its case.
    async fn close(&self) -> Result {
        Ok(())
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

    async fn send(&self, method: Method, path: &str, body: Value) -> Result<Value> {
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

    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        self.send(Method::POST, path, body).await
    }

    async fn answer_dialog(&self) -> Result {
        let Session { endpoint, log, .. } = &*self.session;
        let answer = log.answer(text(&endpoint.get("/alert/text").await?));
        if let Answer::Type(typed) = &answer {
            // Only a prompt takes text, and the protocol does not say which kind is open.
            let _ = endpoint.post("/alert/text", json!({"text": typed})).await;
        }
        let path = if answer == Answer::Dismiss { "/alert/dismiss" } else { "/alert/accept" };
        endpoint.post(path, json!({})).await.map(drop)
    }

    async fn execute(&self, script: String) -> Result<Value> {
        self.post("/execute/sync", json!({"script": script, "args": []})).await
    }

    /// The protocol sizes the window, of which the page is only a part.
    async fn resize(&self, (width, height): (u32, u32)) -> Result {
        let frame = self
            .execute("return [outerWidth - innerWidth, outerHeight - innerHeight]".into())
            .await?;
        let [width, height] = [(width, 0), (height, 1)]
            .map(|(side, at)| u64::from(side) + frame[at].as_u64().unwrap_or(0));
        // A phone's window has the size that it has.
        match self.post("/window/rect", json!({"width": width, "height": height})).await {
            Err(error) if !error.message().starts_with("unsupported operation") => Err(error),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for WebDriver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebDriver").field("window", &self.window).finish_non_exhaustive()
    }
}

#[async_trait]
impl Tab for WebDriver {
    fn id(&self) -> &str {
        &self.window
    }

    fn runtime(&self) -> &str {
        &self.session.runtime
    }

    fn driver(&self) -> Driver {
        Driver::WebDriver(self.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        self.post("/url", json!({"url": url})).await.map(drop).map_err(|error| match error.kind() {
            ErrorKind::Protocol => navigation_error(url, error.message()),
            _ => error,
        })
    }

    async fn reload(&self) -> Result {
        self.post("/refresh", json!({})).await.map(drop)
    }

    async fn evaluate(&self, expression: &str) -> Result<String> {
        // A dialog makes the command return null at once, so the promise is kept to be asked again.
        let mut script = format!(
            "let done; {PENDING} = new Promise((it) => (done = it)); done({expression}); return {PENDING}"
        );
        loop {
            match self.execute(script).await {
                Ok(Value::String(value)) => return Ok(value),
                Ok(Value::Null) => script = format!("return {PENDING} ?? false"),
                Ok(_) => return Err(ErrorKind::Protocol.because("the page navigated")),
                Err(error)
                    if error.message().starts_with("javascript error")
                        && !error.message().contains("unload") =>
                {
                    return Err(ErrorKind::Script.because(error.message()));
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn point(&self, at: Point, pointer: Pointer) -> Result {
        self.post("/actions", json!({"actions": w3c_input::pointer(at, pointer)})).await.map(drop)
    }

    async fn press(&self, chord: &Chord) -> Result {
        self.post("/actions", json!({"actions": w3c_input::keys(chord)})).await.map(drop)
    }

    async fn set_files(&self, element: &str, files: &[String]) -> Result {
        if self.session.sandbox.is_none() {
            return Err(unsupported("a remote server", "uploading"));
        }
        let element = self.execute(format!("return {element}")).await?;
        let id = text(&element["element-6066-11e4-a52e-4f735466cecf"]);
        self.post(&format!("/element/{id}/value"), json!({"text": files.join("\n")}))
            .await
            .map(drop)
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        decode_image(text(&self.send(Method::GET, "/screenshot", Value::Null).await?))
    }

    async fn open_sibling(&self) -> Result<Arc<dyn Tab>> {
        let created = self.post("/window/new", json!({"type": "window"})).await?;
        Ok(Arc::new(Self { window: text(&created["handle"]).into(), ..self.clone() }))
    }

    async fn close(&self) -> Result {
        match &self.session.sandbox {
            Some(sandbox) => sandbox.close().await,
            None => {
                unless_closed(self.session.endpoint.send(Method::DELETE, "", &Value::Null).await)
            }
        }
    }

    fn ensure_logs(&self) -> Result {
        Err(unsupported(self.runtime(), "reading the console and page errors"))
    }
}

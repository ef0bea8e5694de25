//! Firefox, over WebDriver BiDi.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::process::{Program, Sandbox};
use super::rpc::Rpc;
use super::{
    Driver, Host, Point, Pointer, Tab, decode_image, navigation_error, text, unless_closed,
    w3c_input,
};
use crate::io::lock;
use crate::page::{Chord, Log};
use crate::{Answer, Error, ErrorKind, Options, Result};

const FIREFOX: Program = Program {
    title: "Firefox",
    names: &["firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox"],
    debian_package: "firefox-esr",
};

/// The first two keep it from calling home. The third lets several windows have the focus.
const PREFERENCES: &str = r#"
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("focusmanager.testmode", true);
user_pref("dom.disable_open_during_load", false);
"#;

/// A connection of WebDriver BiDi, and a page in it.
#[derive(Clone)]
pub struct Bidi {
    connection: Arc<Connection>,
    context: String,
}

impl Bidi {
    /// The page's browsing context.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// Sends a command at once, and returns its result to be awaited.
    pub fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = std::result::Result<Value, Error>> + use<> {
        self.connection.rpc.call(None, method, params)
    }
}

impl fmt::Debug for Bidi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bidi").field("context", &self.context).finish_non_exhaustive()
    }
}

struct Connection {
    rpc: Arc<Rpc>,
    /// By the ID of a user context, and by those of its browsing contexts.
    logs: Mutex<HashMap<String, Arc<Log>>>,
}

impl Connection {
    fn handle(&self, event: &Value) {
        let params = &event["params"];
        let log = |id: &Value| lock(&self.logs).get(text(id)).cloned();
        match text(&event["method"]) {
            "browsingContext.contextCreated" => {
                let entry =
                    log(&params["userContext"]).map(|log| (text(&params["context"]).into(), log));
                lock(&self.logs).extend(entry);
            }
            "browsingContext.userPromptOpened" => {
                let answer = log(&params["context"])
                    .map_or(Answer::Dismiss, |it| it.answer(text(&params["message"])));
                let mut reply =
                    json!({"context": params["context"], "accept": answer != Answer::Dismiss});
                if params["type"] == "prompt" {
                    reply["userText"] = if let Answer::Type(typed) = &answer {
                        typed
                    } else {
                        text(&params["defaultValue"])
                    }
                    .into();
                }
                drop(self.rpc.call(None, "browsingContext.handleUserPrompt", reply));
            }
            "log.entryAdded" => {
                match (log(&params["source"]["context"]), params["method"].as_str()) {
                    (Some(log), Some(level)) => {
                        log.add_console(level, text(&params["text"]).into())
                    }
                    (Some(log), None) => log.add_error(text(&params["text"])),
                    (None, _) => {}
                }
            }
            _ => {}
        }
    }
}

pub(super) struct Firefox {
    sandbox: Sandbox,
    process_id: u32,
    connection: Arc<Connection>,
    runtime: String,
}

pub(super) async fn launch(options: &Options) -> Result<Firefox> {
    let (program, sandbox) = (FIREFOX.find(options)?, Sandbox::new()?);
    let mut command = sandbox.command(&program);
    command
        .args(options.headless.then_some("--headless"))
        .args(["--no-remote", "--profile"])
        .arg(sandbox.path());
    command.args(["--remote-debugging-port", "0"]).args(&options.args).env("HOME", sandbox.path());
    command.env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1").env("MOZ_CRASHREPORTER_DISABLE", "1");
    let start = async {
        std::fs::write(sandbox.path().join("user.js"), PREFERENCES)
            .map_err(|error| ErrorKind::Closed.because(error))?;
        let process_id = sandbox.spawn(&mut command, |child| child.id()).await?;
        let address = sandbox.until(async || {
            Some(sandbox.log().split_once("ws://")?.1.split_once('\n')?.0.to_owned())
        });
        let connection = connect(&format!("ws://{}/session", address.await?.trim())).await?;
        let prompts = json!({"default": "ignore", "beforeUnload": "accept"});
        let wanted = json!({"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": prompts}}});
        let session = connection.rpc.call(None, "session.new", wanted).await?;
        let events = [
            "browsingContext.contextCreated",
            "browsingContext.userPromptOpened",
            "log.entryAdded",
        ];
        connection.rpc.call(None, "session.subscribe", json!({"events": events})).await?;
        Ok((
            process_id,
            connection,
            format!("firefox:{}", text(&session["capabilities"]["browserVersion"])),
        ))
    };
    let (process_id, connection, runtime) =
        sandbox.started(&program, options.launch_timeout, start).await?;
    Ok(Firefox { sandbox, process_id, connection, runtime })
}

async fn connect(url: &str) -> Result<Arc<Connection>> {
    let connected = tokio_tungstenite::connect_async_with_config(url, None, true).await;
    let (mut socket, _) = connected.map_err(|error| ErrorKind::Closed.because(error))?;
    let (rpc, mut messages) = Rpc::new();
    let connection = Arc::new(Connection { rpc, logs: Mutex::default() });
    let own = Arc::clone(&connection);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                Some(message) = messages.recv() => if socket.send(Message::text(message)).await.is_err() { break },
                received = socket.next() => match received {
                    Some(Ok(message)) => own.rpc.receive(&message.into_data()).into_iter().for_each(|it| own.handle(&it)),
                    _ => break,
                },
            }
        }
        own.rpc.close();
    });
    Ok(connection)
}

#[async_trait]
impl Host for Firefox {
    async fn open(&self, options: &Options, log: Arc<Log>) -> Result<Arc<dyn Tab>> {
        let created =
            self.connection.rpc.call(None, "browser.createUserContext", json!({})).await?;
        let user_context = text(&created["userContext"]).to_owned();
        lock(&self.connection.logs).insert(user_context.clone(), log);
        let bidi = Bidi { connection: Arc::clone(&self.connection), context: String::new() };
        FirefoxTab { bidi, user_context, runtime: self.runtime.clone(), viewport: options.viewport }
            .open_sibling()
            .await
    }

    async fn close(&self) -> Result {
        self.connection.rpc.close();
        self.sandbox.close().await
    }

    fn is_alive(&self) -> bool {
        self.connection.rpc.is_open()
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.process_id)
    }
}

#[derive(Clone)]
struct FirefoxTab {
    bidi: Bidi,
    user_context: String,
    runtime: String,
    viewport: (u32, u32),
}

impl FirefoxTab {
    async fn call(&self, method: &str, mut params: Value) -> Result<Value> {
        params["context"] = self.id().into();
        self.bidi.call(method, params).await
    }

    /// The `RemoteValue` of `expression`.
    async fn script(&self, expression: &str) -> Result<Value> {
        let params = json!({"expression": expression, "awaitPromise": true, "target": {"context": self.id()}});
        let mut reply = self.bidi.call("script.evaluate", params).await?;
        match reply.get("exceptionDetails") {
            Some(details) => Err(ErrorKind::Script.because(text(&details["text"]))),
            None => Ok(reply["result"].take()),
        }
    }
}

#[async_trait]
impl Tab for FirefoxTab {
    fn id(&self) -> &str {
        &self.bidi.context
    }

    fn runtime(&self) -> &str {
        &self.runtime
    }

    fn driver(&self) -> Driver {
        Driver::Bidi(self.bidi.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        let loaded =
            self.call("browsingContext.navigate", json!({"url": url, "wait": "complete"})).await;
        loaded.map(drop).map_err(|error| match error.kind() {
            ErrorKind::Protocol => navigation_error(url, error.message()),
            _ => error,
        })
    }

    async fn reload(&self) -> Result {
        self.call("browsingContext.reload", json!({"wait": "complete"})).await.map(drop)
    }

    async fn evaluate(&self, expression: &str) -> Result<String> {
        Ok(text(&self.script(expression).await?["value"]).into())
    }

    async fn point(&self, at: Point, pointer: Pointer) -> Result {
        self.call("input.performActions", json!({"actions": w3c_input::pointer(at, pointer)}))
            .await
            .map(drop)
    }

    async fn press(&self, chord: &Chord) -> Result {
        self.call("input.performActions", json!({"actions": w3c_input::keys(chord)}))
            .await
            .map(drop)
    }

    async fn set_files(&self, element: &str, files: &[String]) -> Result {
        let element = json!({"sharedId": self.script(element).await?["sharedId"]});
        self.call("input.setFiles", json!({"element": element, "files": files})).await.map(drop)
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        decode_image(text(
            &self.call("browsingContext.captureScreenshot", json!({})).await?["data"],
        ))
    }

    async fn open_sibling(&self) -> Result<Arc<dyn Tab>> {
        // A window, since a tab behind another gets hardly any frames.
        let wanted = json!({"type": "window", "userContext": self.user_context});
        let mut tab = self.clone();
        tab.bidi.context =
            text(&self.bidi.call("browsingContext.create", wanted).await?["context"]).into();
        let viewport = json!({"width": self.viewport.0, "height": self.viewport.1});
        tab.call("browsingContext.setViewport", json!({"viewport": viewport})).await?;
        Ok(Arc::new(tab))
    }

    async fn close(&self) -> Result {
        let logs = &self.bidi.connection.logs;
        let own = lock(logs).remove(&self.user_context);
        lock(logs).retain(|_, log| own.as_ref().is_none_or(|own| !Arc::ptr_eq(own, log)));
        unless_closed(
            self.bidi
                .call("browser.removeUserContext", json!({"userContext": self.user_context}))
                .await,
        )
    }

    fn stop_loading(&self) {
        let params = json!({"expression": "stop()", "awaitPromise": false, "target": {"context": self.id()}});
        drop(self.bidi.call("script.evaluate", params));
    }
}

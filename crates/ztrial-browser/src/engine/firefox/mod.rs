//! Firefox, over WebDriver BiDi.

mod context;
mod events;
mod navigations;
mod network;
mod tab;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use self::context::FirefoxContext;
use self::events::{EVENTS, Events};
use super::program::{Launch, Program};
use super::sandbox::Sandbox;
use crate::driver::{Context, Host, Listener, Profile};
use crate::error::{ErrorKind, Result};
use crate::protocol::json::text;
use crate::protocol::rpc::Rpc;

const FIREFOX: Program = Program {
    title: "Firefox",
    names: &["firefox", "firefox-esr", "/Applications/Firefox.app/Contents/MacOS/firefox"],
    debian_package: "firefox-esr",
};

const PREFERENCES: &str = include_str!("preferences.js");

/// The largest body of a request or a response that the browser keeps for us.
const MOST_BODY_BYTES: usize = 20_000_000;

pub(crate) struct Firefox {
    sandbox: Sandbox,
    process_id: u32,
    events: Arc<Events>,
}

pub(crate) async fn launch(launch: Launch) -> Result<Firefox> {
    FIREFOX.start(&launch, |path| start(path, &launch)).await
}

async fn start(program: PathBuf, launch: &Launch) -> Result<Firefox> {
    let sandbox = Sandbox::new()?;
    let mut command = sandbox.command(&program);
    command.args(launch.headless.then_some("--headless"));
    command.args(["--no-remote", "--profile"]).arg(sandbox.path());
    command.args(["--remote-debugging-port", "0"]).args(&launch.args).env("HOME", sandbox.path());
    command.env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1").env("MOZ_CRASHREPORTER_DISABLE", "1");
    let begin = async {
        std::fs::write(sandbox.path().join("user.js"), PREFERENCES)
            .map_err(|error| ErrorKind::Closed.because(error))?;
        let process_id = sandbox.spawn(&mut command, |child| child.id()).await?;
        let address = sandbox.until(async || {
            Some(sandbox.log().split_once("ws://")?.1.split_once('\n')?.0.to_owned())
        });
        let events = connect(&format!("ws://{}/session", address.await?.trim())).await?;
        begin_session(&events).await?;
        Ok((process_id, events))
    };
    let (process_id, events) = sandbox.started(&program, launch.limit, begin).await?;
    Ok(Firefox { sandbox, process_id, events })
}

async fn connect(url: &str) -> Result<Arc<Events>> {
    let connected = tokio_tungstenite::connect_async_with_config(url, None, true).await;
    let (mut socket, _) = connected.map_err(|error| ErrorKind::Closed.because(error))?;
    let (rpc, mut messages) = Rpc::new();
    let events = Arc::new(Events::new(rpc));
    let own = Arc::clone(&events);
    tokio::spawn(async move {
        loop {
            tokio::select! {
                Some(message) = messages.recv() => {
                    if socket.send(Message::text(message)).await.is_err() {
                        break;
                    }
                }
                received = socket.next() => {
                    let Some(Ok(message)) = received else { break };
                    if let Some(event) = own.rpc.receive(&message.into_data()) {
                        own.handle(event);
                    }
                }
            }
        }
        own.rpc.close();
    });
    Ok(events)
}

async fn begin_session(events: &Events) -> Result {
    let call = |method, params| events.rpc.call(None, method, params);
    let prompts = json!({"default": "ignore", "beforeUnload": "accept"});
    let wanted = json!({"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": prompts}}});
    let session = call("session.new", wanted).await?;
    let version = text(&session["capabilities"]["browserVersion"]);
    events.runtime.get_or_init(|| format!("firefox:{version}"));
    call("session.subscribe", json!({"events": EVENTS})).await?;
    // An older Firefox has no such command. Only reading a body then fails.
    let bodies =
        json!({"dataTypes": ["request", "response"], "maxEncodedDataSize": MOST_BODY_BYTES});
    let _ = call("network.addDataCollector", bodies).await;
    Ok(())
}

#[async_trait]
impl Host for Firefox {
    async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>> {
        let downloads = self.sandbox.path().join("downloads");
        let opening = FirefoxContext::open(Arc::clone(&self.events), profile, listener, &downloads);
        Ok(Arc::new(opening.await?))
    }

    async fn close(&self) -> Result {
        self.events.rpc.close();
        self.sandbox.close().await
    }

    fn is_alive(&self) -> bool {
        self.events.rpc.is_open()
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.process_id)
    }
}

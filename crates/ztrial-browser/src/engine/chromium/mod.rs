//! Chromium, over a pipe that opens no port and that ends the browser when it closes.

mod coverage;
mod events;
mod tab;

use std::fmt;
use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use chromiumoxide_cdp::cdp::browser_protocol::target;
use chromiumoxide_types::Command;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::UnboundedReceiver;

use self::events::Events;
use self::tab::{ChromiumTab, Context};
use super::process::{Program, Sandbox};
use super::rpc::Rpc;
use super::{Host, Tab, text};
use crate::page::Log;
use crate::{Error, ErrorKind, Options, Result};

const HEADLESS_SHELLS: usize = 2;
const NAMES: [&str; 7] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const FLAGS: &str = include_str!("flags.txt");

/// A page's session of the Chrome DevTools protocol.
#[derive(Clone)]
pub struct Cdp {
    rpc: Arc<Rpc>,
    /// `None` for the browser itself.
    session: Option<String>,
}

impl Cdp {
    /// Sends a command from [`cdp`](crate::cdp) at once, and returns its reply to be awaited.
    pub fn execute<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = std::result::Result<C::Response, Error>> + use<C> {
        let sent =
            serde_json::to_value(&command).map(|params| self.call(&command.identifier(), params));
        let invalid = |error| ErrorKind::Protocol.because(error);
        async move { C::response_from_value(sent.map_err(invalid)?.await?).map_err(invalid) }
    }

    /// The same for any method, in JSON.
    pub fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = std::result::Result<Value, Error>> + use<> {
        self.rpc.call(self.session.as_deref(), method, params)
    }

    fn of_session(&self, session: Option<&str>) -> Self {
        Self { rpc: Arc::clone(&self.rpc), session: session.map(Into::into) }
    }
}

impl fmt::Debug for Cdp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cdp").field("session", &self.session).finish_non_exhaustive()
    }
}

pub(super) struct Chromium {
    sandbox: Sandbox,
    process_id: u32,
    events: Arc<Events>,
    runtime: String,
}

pub(super) async fn launch(options: &Options) -> Result<Chromium> {
    let (names, debian_package) = match options.headless {
        true => (&NAMES[..], "chromium-headless-shell"),
        false => (&NAMES[HEADLESS_SHELLS..], "chromium"),
    };
    let (program, sandbox) =
        (Program { title: "Chromium", names, debian_package }.find(options)?, Sandbox::new()?);
    // The browser reads descriptor 3 and writes 4.
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]).arg(&program);
    command
        .args(FLAGS.split_whitespace())
        .arg(format!("--user-data-dir={}", sandbox.path().display()));
    command.args(options.headless.then_some("--headless"));
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.args(&options.args).stdin(Stdio::piped()).stdout(Stdio::piped());

    let start = async {
        let pipes =
            sandbox.spawn(&mut command, |it| Some((it.id()?, it.stdin.take()?, it.stdout.take()?)));
        let ((process_id, input, output), (rpc, messages)) = (pipes.await?, Rpc::new());
        let events = Arc::new(Events::new(Cdp { rpc, session: None }));
        tokio::spawn(write(messages, input));
        tokio::spawn(read(output, Arc::clone(&events)));
        let about = events.browser.call("Browser.getVersion", json!({})).await?;
        // A new page waits for us, so that not even a popup's first dialog goes unanswered.
        let attach = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": "page"}]});
        events.browser.call("Target.setAutoAttach", attach).await?;
        let version = text(&about["product"]).rsplit('/').next().unwrap_or_default();
        Ok((process_id, events, format!("chromium:{version}")))
    };
    let (process_id, events, runtime) =
        sandbox.started(&program, options.launch_timeout, start).await?;
    Ok(Chromium { sandbox, process_id, events, runtime })
}

async fn write(mut messages: UnboundedReceiver<String>, mut input: ChildStdin) {
    while let Some(message) = messages.recv().await {
        if input.write_all((message + "\0").as_bytes()).await.is_err() {
            break;
        }
    }
}

async fn read(output: ChildStdout, events: Arc<Events>) {
    let mut messages = BufReader::new(output).split(0);
    while let Ok(Some(message)) = messages.next_segment().await {
        events.browser.rpc.receive(&message).into_iter().for_each(|event| events.handle(&event));
    }
    events.browser.rpc.close();
}

#[async_trait]
impl Host for Chromium {
    async fn open(&self, options: &Options, log: Arc<Log>) -> Result<Arc<dyn Tab>> {
        let created =
            self.events.browser.execute(target::CreateBrowserContextParams::default()).await?;
        let id = created.browser_context_id;
        self.events.add_context(id.as_ref(), log);
        let context = Context {
            id,
            events: Arc::clone(&self.events),
            runtime: self.runtime.clone(),
            viewport: options.viewport,
        };
        ChromiumTab::open(Arc::new(context)).await
    }

    async fn close(&self) -> Result {
        self.events.browser.rpc.close();
        self.sandbox.close().await
    }

    fn is_alive(&self) -> bool {
        self.events.browser.rpc.is_open()
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.process_id)
    }
}

//! Chromium, over a pipe that opens no port and that ends the browser when it closes.

mod context;
mod coverage;
mod events;
mod frames;
mod input;
mod network;
mod settings;
mod spare;
mod tab;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::UnboundedReceiver;

use self::context::Opener;
use self::events::Events;
use self::settings::Product;
use self::spare::Spare;
use super::program::{Launch, Program};
use super::sandbox::Sandbox;
use crate::driver::{Context, Host, Listener, Profile};
use crate::error::Result;
use crate::protocol::cdp::Cdp;
use crate::protocol::json::text;
use crate::protocol::rpc::Rpc;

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

pub(crate) struct Chromium {
    sandbox: Sandbox,
    process_id: u32,
    opener: Opener,
    /// `None` if a person would see its window.
    spare: Option<Spare>,
}

pub(crate) async fn launch(launch: Launch) -> Result<Chromium> {
    let (names, debian_package) = match launch.headless {
        true => (&NAMES[..], "chromium-headless-shell"),
        false => (&NAMES[HEADLESS_SHELLS..], "chromium"),
    };
    let program = Program { title: "Chromium", names, debian_package };
    program.start(&launch, |path| start(path, &launch)).await
}

async fn start(program: PathBuf, launch: &Launch) -> Result<Chromium> {
    let sandbox = Sandbox::new()?;
    // The browser reads descriptor 3 and writes 4.
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]).arg(&program);
    command.args(FLAGS.split_whitespace());
    command.arg(format!("--user-data-dir={}", sandbox.path().display()));
    command.args(launch.headless.then_some("--headless"));
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.args(&launch.args).stdin(Stdio::piped()).stdout(Stdio::piped());

    let connect = async {
        let pipes = sandbox.spawn(&mut command, |child| {
            Some((child.id()?, child.stdin.take()?, child.stdout.take()?))
        });
        let (process_id, input, output) = pipes.await?;
        let (rpc, messages) = Rpc::new();
        let events = Arc::new(Events::new(Cdp { rpc, session: None }));
        tokio::spawn(write(messages, input));
        tokio::spawn(read(output, Arc::clone(&events)));
        let about = events.browser.call("Browser.getVersion", json!({})).await?;
        let attach = settings::attaching(&["page", "service_worker", "shared_worker"]);
        events.browser.call("Target.setAutoAttach", attach).await?;
        let version = text(&about["product"]).rsplit('/').next().unwrap_or_default();
        let runtime = format!("chromium:{version}");
        Ok((process_id, events, Product { runtime, user_agent: text(&about["userAgent"]).into() }))
    };
    let (process_id, events, product) = sandbox.started(&program, launch.limit, connect).await?;
    let opener = Opener { events, product, downloads: sandbox.path().join("downloads") };
    Ok(Chromium { sandbox, process_id, opener, spare: launch.headless.then(Spare::default) })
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
        if let Some(event) = events.browser.rpc.receive(&message) {
            events.handle(&event);
        }
    }
    events.end();
}

#[async_trait]
impl Host for Chromium {
    async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>> {
        if let Some(spare) = &self.spare
            && let Some(context) = spare.take(&self.opener, profile, &listener).await
        {
            return Ok(Arc::new(context));
        }
        Ok(Arc::new(self.opener.open(profile, listener).await?))
    }

    async fn close(&self) -> Result {
        self.opener.events.end();
        self.sandbox.close().await
    }

    fn is_alive(&self) -> bool {
        self.opener.events.browser.rpc.is_open()
    }

    fn process_id(&self) -> Option<u32> {
        Some(self.process_id)
    }
}

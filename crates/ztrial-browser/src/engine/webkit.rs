//! WebKitGTK. Its driver serves one session, so each case starts its own, on one shared display.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::net::TcpStream;

use super::classic::Remote;
use super::process::{Program, Sandbox};
use super::{Host, Tab};
use crate::page::Log;
use crate::{ErrorKind, Options, Result};

const DRIVER: Program =
    Program { title: "WebKit", names: &["WebKitWebDriver"], debian_package: "webkit2gtk-driver" };
const XVFB: Program =
    Program { title: "Xvfb, for WebKit", names: &["Xvfb"], debian_package: "xvfb" };

pub(super) struct WebKit {
    driver: PathBuf,
    args: Vec<String>,
    /// The virtual display and its name, unless the browser is to be seen.
    display: Option<(Sandbox, String)>,
}

pub(super) async fn launch(options: &Options) -> Result<WebKit> {
    let (driver, args) = (DRIVER.find(options)?, options.args.clone());
    if !options.headless {
        // Without one, the driver would wait for ever.
        let has_display =
            ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|it| std::env::var_os(it).is_some());
        let missing = || ErrorKind::Unavailable.because("a display, for WebKit with a window");
        return has_display.then_some(WebKit { driver, args, display: None }).ok_or_else(missing);
    }
    let (program, sandbox) = (XVFB.find_on_path()?, Sandbox::new()?);
    let mut command = sandbox.command(&program);
    // It keeps the abstract socket, which leaves no file behind.
    command.args(
        "-displayfd 1 -screen 0 2560x1600x24 -noreset -nolisten tcp -nolisten unix".split(' '),
    );
    let start = async {
        sandbox.spawn(&mut command, |_| Some(())).await?;
        sandbox
            .until(async || {
                sandbox
                    .log()
                    .split_inclusive('\n')
                    .find_map(|it| it.strip_suffix('\n')?.parse::<u32>().ok())
            })
            .await
    };
    let number = sandbox.started(&program, options.launch_timeout, start).await?;
    Ok(WebKit { driver, args, display: Some((sandbox, format!(":{number}"))) })
}

#[async_trait]
impl Host for WebKit {
    async fn open(&self, options: &Options, log: Arc<Log>) -> Result<Arc<dyn Tab>> {
        let sandbox = Arc::new(Sandbox::new()?);
        let start = async {
            // The driver cannot choose a port and say which.
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
            let address = free.map_err(|error| ErrorKind::Closed.because(error))?;
            let mut command = sandbox.command(&self.driver);
            command
                .arg(format!("--port={}", address.port()))
                .arg("--host=127.0.0.1")
                .args(&self.args);
            if let Some((_, name)) = &self.display {
                command.env("DISPLAY", name).env("GDK_BACKEND", "x11");
                // With either of these, a screenshot may never come.
                command.env_remove("WEBKIT_DISABLE_COMPOSITING_MODE");
                command.env_remove("WEBKIT_DISABLE_DMABUF_RENDERER");
                // Or GTK would start a message bus, which outlives it.
                command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").env("NO_AT_BRIDGE", "1");
            }
            sandbox.spawn(&mut command, |_| Some(())).await?;
            sandbox.until(async || TcpStream::connect(address).await.ok()).await?;
            let server = Remote { url: format!("http://{address}"), capabilities: json!({}) };
            server.start(options, log, Some(Arc::clone(&sandbox))).await
        };
        // A little sooner than the caller's own deadline, which would not say why.
        sandbox.started(&self.driver, options.launch_timeout.mul_f32(0.9), start).await
    }

    async fn close(&self) -> Result {
        match &self.display {
            Some((sandbox, _)) => sandbox.close().await,
            None => Ok(()),
        }
    }
}

//! WebKitGTK. Its driver serves one session, so each case starts its own, on one shared display.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use tokio::net::TcpStream;

use super::classic::{Remote, refuse_emulation};
use super::program::{Launch, Program};
use super::sandbox::Sandbox;
use crate::driver::{Context, Host, Listener, Profile};
use crate::error::{ErrorKind, Result};

const DRIVER: Program =
    Program { title: "WebKit", names: &["WebKitWebDriver"], debian_package: "webkit2gtk-driver" };
const XVFB: Program =
    Program { title: "Xvfb, for WebKit", names: &["Xvfb"], debian_package: "xvfb" };

pub(crate) struct WebKit {
    launch: Launch,
    /// The virtual display and its name, unless the browser is to be seen.
    display: Option<(Sandbox, String)>,
}

pub(crate) async fn launch(launch: Launch) -> Result<WebKit> {
    DRIVER.candidates(&launch)?;
    if !launch.headless {
        // Without one, the driver would wait for ever.
        let has_display =
            ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|it| std::env::var_os(it).is_some());
        let missing = || ErrorKind::Unavailable.because("a display, for WebKit with a window");
        return has_display.then_some(WebKit { launch, display: None }).ok_or_else(missing);
    }
    let (program, sandbox) = (XVFB.on_path()?.remove(0), Sandbox::new()?);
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
    let number = sandbox.started(&program, launch.limit, start).await?;
    Ok(WebKit { launch, display: Some((sandbox, format!(":{number}"))) })
}

impl WebKit {
    async fn open_with(
        &self,
        driver: PathBuf,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>> {
        let sandbox = Arc::new(Sandbox::new()?);
        let start = async {
            // The driver cannot choose a port and say which.
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
            let address = free.map_err(|error| ErrorKind::Closed.because(error))?;
            let mut command = sandbox.command(&driver);
            command
                .arg(format!("--port={}", address.port()))
                .arg("--host=127.0.0.1")
                .args(&self.launch.args);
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
            server.start(profile, listener, Some(Arc::clone(&sandbox))).await
        };
        // A little sooner than the caller's own deadline, which would not say why.
        sandbox.started(&driver, self.launch.limit.mul_f32(0.9), start).await
    }
}

#[async_trait]
impl Host for WebKit {
    async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>> {
        refuse_emulation("webkit", profile)?;
        let open = |driver| self.open_with(driver, profile, Arc::clone(&listener));
        DRIVER.start(&self.launch, open).await
    }

    async fn close(&self) -> Result {
        match &self.display {
            Some((sandbox, _)) => sandbox.close().await,
            None => Ok(()),
        }
    }
}

//! WebKit and remote servers, over classic WebDriver.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::faults::{cannot_load, unless_closed, while_loading};
use super::sandbox::Sandbox;
use super::script::{string_unless_left, until_page_is_left};
use super::w3c_input::Devices;
use crate::driver::{Area, Context, Frame, Host, Input, Listener, Profile, Tab, unsupported};
use crate::error::{ErrorKind, Result};
use crate::model::device::Device;
use crate::protocol::Driver;
use crate::protocol::json::{decode_image, text};
use crate::protocol::webdriver::{Endpoint, Session, WebDriver};

const PENDING: &str = "window[Symbol.for('ztrial.pending')]";

/// A driver holds scripts back only for a load that the browser's main process knows of. Before
/// WebKit's page starts one, it asks that process whether it may, and for a form it asks a second
/// time. Each script's round trip carries one such exchange along, and the third is to spare.
const ROUND_TRIPS_TO_START_A_LOAD: usize = 3;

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

/// A session is a browser of its own, and so a context.
struct ClassicContext {
    session: Arc<Session>,
    runtime: String,
    device: Device,
    /// The driver's process, unless it is remote.
    sandbox: Option<Arc<Sandbox>>,
    /// The window that the session began with has become a tab.
    has_tab: AtomicBool,
}

struct ClassicTab {
    driver: WebDriver,
    runtime: String,
    is_remote: bool,
    devices: Devices,
}

/// The protocol can set a window's size, and no more.
pub(super) fn refuse_emulation(runtime: &str, profile: &Profile) -> Result {
    let Profile { device, locale, time_zone, color_scheme } = profile;
    let wishes = [
        (*device != Device::new(device.width, device.height), "emulating a device"),
        (locale.is_some(), "setting the locale"),
        (time_zone.is_some(), "setting the time zone"),
        (color_scheme.is_some(), "setting the colour scheme"),
    ];
    let wish = wishes.into_iter().find(|(is_made, _)| *is_made);
    wish.map_or(Ok(()), |(_, what)| Err(unsupported(runtime, what)))
}

impl Remote {
    pub(super) async fn start(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
        sandbox: Option<Arc<Sandbox>>,
    ) -> Result<Arc<dyn Context>> {
        let Value::Object(mut wanted) = self.capabilities.clone() else {
            return Err(ErrorKind::InvalidInput.because("the capabilities must be a JSON object"));
        };
        wanted.insert("unhandledPromptBehavior".into(), "ignore".into());
        wanted.insert("timeouts".into(), json!({"script": 600_000, "pageLoad": 600_000}));
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let client = match sandbox {
            Some(_) => client.no_proxy().tls_built_in_root_certs(false),
            None => client,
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
        let answer = Box::new(move |message: &str| listener.answer(message));
        Ok(Arc::new(ClassicContext {
            session: Arc::new(Session { endpoint, answer, current_window: Default::default() }),
            runtime: format!("{}:{version}", if sandbox.is_some() { "webkit" } else { name }),
            device: profile.device.clone(),
            sandbox,
            has_tab: AtomicBool::new(false),
        }))
    }
}

#[async_trait]
impl Host for Remote {
    async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>> {
        refuse_emulation("a remote server", profile)?;
        self.start(profile, listener, None).await
    }

    /// The server is not ours, and each session has ended with its case.
    async fn close(&self) -> Result {
        Ok(())
    }
}

impl ClassicContext {
    /// The protocol sizes the window, of which the page is only a part.
    async fn resize(&self, driver: &WebDriver) -> Result {
        let measure = "return [outerWidth - innerWidth, outerHeight - innerHeight]";
        let frame = driver.execute(measure.into()).await?;
        let width = u64::from(self.device.width) + frame[0].as_u64().unwrap_or(0);
        let height = u64::from(self.device.height) + frame[1].as_u64().unwrap_or(0);
        // A phone's window has the size that it has.
        match driver.post("/window/rect", json!({"width": width, "height": height})).await {
            Err(error) if !error.message().starts_with("unsupported operation") => Err(error),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Context for ClassicContext {
    fn runtime(&self) -> &str {
        &self.runtime
    }

    async fn new_tab(&self) -> Result<Arc<dyn Tab>> {
        let endpoint = &self.session.endpoint;
        let handle = match self.has_tab.swap(true, Ordering::Relaxed) {
            false => endpoint.get("/window").await?,
            true => endpoint.post("/window/new", json!({"type": "window"})).await?["handle"].take(),
        };
        let driver = WebDriver { session: Arc::clone(&self.session), window: text(&handle).into() };
        self.resize(&driver).await?;
        Ok(Arc::new(ClassicTab {
            driver,
            runtime: self.runtime.clone(),
            is_remote: self.sandbox.is_none(),
            devices: Devices::default(),
        }))
    }

    async fn close(&self) -> Result {
        match &self.sandbox {
            Some(sandbox) => sandbox.close().await,
            None => {
                unless_closed(self.session.endpoint.send(Method::DELETE, "", &Value::Null).await)
            }
        }
    }
}

#[async_trait]
impl Tab for ClassicTab {
    fn id(&self) -> &str {
        &self.driver.window
    }

    fn runtime(&self) -> &str {
        &self.runtime
    }

    fn driver(&self) -> Driver {
        Driver::WebDriver(self.driver.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        self.driver.post("/url", json!({"url": url})).await.map_err(while_loading(url))?;
        // WebKit's driver reports no failure. The browser writes the cause into a blank page.
        let cause = "return location.href === 'about:blank' ? document.body?.textContent : null";
        match self.driver.execute(cause.into()).await {
            Ok(Value::String(why)) if !why.is_empty() && !url.starts_with("about:") => {
                Err(cannot_load(url, &why))
            }
            _ => Ok(()),
        }
    }

    async fn reload(&self) -> Result {
        self.driver.post("/refresh", json!({})).await.map(drop)
    }

    async fn evaluate(&self, _: &Frame, expression: &str) -> Result<String> {
        let expression = until_page_is_left(expression);
        // A dialog makes the command return null at once, so the promise is kept to be asked again.
        let mut script = format!(
            "let done; {PENDING} = new Promise((it) => (done = it)); done({expression}); return {PENDING}"
        );
        loop {
            match self.driver.execute(script).await {
                Ok(Value::Null) => script = format!("return {PENDING} ?? false"),
                Ok(value) => return string_unless_left(value),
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

    async fn catch_up(&self) -> Result {
        for _ in 0..ROUND_TRIPS_TO_START_A_LOAD {
            match self.driver.execute(String::new()).await {
                // The navigation may have ended the script.
                Err(error) if error.kind() != ErrorKind::Protocol => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn input(&self, inputs: &[Input]) -> Result {
        let actions = self.devices.sequences(inputs);
        self.driver.post("/actions", json!({"actions": actions})).await.map(drop)
    }

    async fn set_files(&self, _: &Frame, element: &str, paths: &[String]) -> Result {
        if self.is_remote {
            return Err(unsupported("a remote server", "uploading"));
        }
        let element = self.driver.execute(format!("return {element}")).await?;
        let id = text(&element["element-6066-11e4-a52e-4f735466cecf"]);
        let typed = json!({"text": paths.join("\n")});
        self.driver.post(&format!("/element/{id}/value"), typed).await.map(drop)
    }

    async fn screenshot(&self, area: Option<Area>) -> Result<Vec<u8>> {
        if area.is_some() {
            return Err(unsupported(&self.runtime, "a screenshot of anything but the viewport"));
        }
        decode_image(&self.driver.send(Method::GET, "/screenshot", Value::Null).await?)
    }
}

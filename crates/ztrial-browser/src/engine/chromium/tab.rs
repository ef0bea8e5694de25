//! A tab's operations as DevTools commands.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::sync::watch;
use ztrial_schema::CoverageRecord;

use super::coverage;
use super::frames::Frames;
use super::input::Hands;
use super::settings::Settings;
use crate::driver::{Area, Frame, Input, Tab};
use crate::engine::faults::{cannot_load, page_closed, while_loading};
use crate::error::{Error, ErrorKind, Result};
use crate::io::lock;
use crate::protocol::Driver;
use crate::protocol::cdp::Cdp;
use crate::protocol::json::{decode_image, text};

type Screen = Box<dyn Fn(Vec<u8>) + Send + Sync>;

pub(super) struct ChromiumTab {
    pub(super) cdp: Cdp,
    target: String,
    settings: Arc<Settings>,
    pub(super) frames: Mutex<Frames>,
    /// Marked as changed when the main frame gets a document, and when the tab ends.
    documents: watch::Sender<()>,
    /// The IDs of the current document's scripts, while coverage is on.
    scripts: Mutex<HashSet<String>>,
    screen: Mutex<Option<Screen>>,
    hands: Mutex<Hands>,
    end: Mutex<Option<End>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Closed,
    Crashed,
    BrowserGone,
}

impl End {
    pub(super) fn error(self) -> Error {
        match self {
            Self::Closed => page_closed(),
            Self::Crashed => ErrorKind::Closed.because("the page crashed"),
            Self::BrowserGone => ErrorKind::Closed.because("the browser has ended"),
        }
    }
}

impl ChromiumTab {
    pub(super) fn new(cdp: Cdp, target: &str, settings: Arc<Settings>) -> Self {
        Self {
            cdp,
            target: target.into(),
            settings,
            frames: Mutex::default(),
            documents: watch::Sender::default(),
            scripts: Mutex::default(),
            screen: Mutex::default(),
            hands: Mutex::default(),
            end: Mutex::default(),
        }
    }

    /// Takes in an event of the tab's own session.
    pub(super) fn follow(&self, method: &str, params: &Value) {
        match method {
            "Page.screencastFrame" => {
                if let (Some(show), Ok(picture)) =
                    (&*lock(&self.screen), decode_image(&params["data"]))
                {
                    show(picture);
                }
                self.cdp.tell("Page.screencastFrameAck", json!({"sessionId": params["sessionId"]}));
            }
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                self.documents.send_replace(());
            }
            "Debugger.scriptParsed" if params["url"] != "" => {
                lock(&self.scripts).insert(text(&params["scriptId"]).into());
            }
            "Runtime.executionContextsCleared" => lock(&self.scripts).clear(),
            "Inspector.targetCrashed" => self.end(End::Crashed),
            _ => {}
        }
    }

    pub(super) fn end(&self, end: End) {
        let error = lock(&self.end).get_or_insert(end).error();
        self.cdp.rpc.fail_session(self.cdp.session.as_deref().unwrap_or_default(), &error);
        self.documents.send_replace(());
    }

    /// An error if the tab has ended.
    pub(super) fn cdp(&self) -> Result<&Cdp> {
        lock(&self.end).map_or(Ok(&self.cdp), |end| Err(end.error()))
    }

    fn id_of<'a>(&'a self, frame: &'a Frame) -> &'a str {
        match frame {
            Frame::Main => &self.target,
            Frame::Inner(id) => id,
        }
    }

    /// The `RemoteObject` that `expression` gives, and the session that holds it.
    async fn run(&self, frame: &Frame, expression: &str) -> Result<(Cdp, Value)> {
        let mut cdp = self.cdp()?.clone();
        let mut params = json!({"expression": expression, "awaitPromise": true});
        if let Frame::Inner(id) = frame {
            let realm = lock(&self.frames).realm(id);
            let realm =
                realm.ok_or_else(|| ErrorKind::Protocol.because("the frame has no document"))?;
            params["uniqueContextId"] = realm.id.into();
            cdp = realm.cdp;
        }
        let mut reply = cdp.call("Runtime.evaluate", params).await?;
        match reply.get("exceptionDetails") {
            Some(details) => {
                Err(ErrorKind::Script.because(text(&details["exception"]["description"])))
            }
            None => Ok((cdp, reply["result"].take())),
        }
    }

    async fn capture(&self, params: Value) -> Result<Vec<u8>> {
        decode_image(&self.cdp()?.call("Page.captureScreenshot", params).await?["data"])
    }
}

#[async_trait]
impl Tab for ChromiumTab {
    fn id(&self) -> &str {
        &self.target
    }

    fn runtime(&self) -> &str {
        &self.settings.product.runtime
    }

    fn driver(&self) -> Driver {
        Driver::Cdp(self.cdp.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        let mut documents = self.documents.subscribe();
        let started = self.cdp()?.call("Page.navigate", json!({"url": url})).await;
        let started = started.map_err(while_loading(url))?;
        match text(&started["errorText"]) {
            // That is an error status with an empty body.
            "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => {}
            why => return Err(cannot_load(url, why)),
        }
        // A change of fragment has no loader, and keeps its document.
        if started["loaderId"].is_string() {
            let _ = documents.changed().await;
        }
        Ok(())
    }

    async fn reload(&self) -> Result {
        let mut documents = self.documents.subscribe();
        self.cdp()?.call("Page.reload", json!({})).await?;
        let _ = documents.changed().await;
        Ok(())
    }

    async fn evaluate(&self, frame: &Frame, expression: &str) -> Result<String> {
        Ok(text(&self.run(frame, expression).await?.1["value"]).into())
    }

    fn pending_navigation(&self, frame: &Frame) -> Option<String> {
        self.cdp().ok()?;
        lock(&self.frames).pending_url(self.id_of(frame))
    }

    async fn frame_in(&self, parent: &Frame, element: &str) -> Result<Frame> {
        let (cdp, object) = self.run(parent, element).await?;
        let handle = json!({"objectId": object["objectId"]});
        let described = cdp.call("DOM.describeNode", handle.clone());
        cdp.tell("Runtime.releaseObject", handle);
        match described.await?["node"]["frameId"].as_str() {
            Some(id) => Ok(Frame::Inner(id.into())),
            None => Err(ErrorKind::Protocol.because("the frame has no document")),
        }
    }

    async fn input(&self, inputs: &[Input]) -> Result {
        let cdp = self.cdp()?;
        let mut replies = Vec::new();
        for input in inputs {
            let is_dragging =
                matches!(input, Input::MoveTo(_)) && lock(&self.hands).holds_a_button();
            let (method, params) = lock(&self.hands).command(input);
            replies.push(cdp.call(method, params));
            // A drag begins only some time after its move. Anything else goes all at once, which
            // leaves the page the least time to change in between.
            if is_dragging {
                try_join_all(replies.drain(..)).await?;
            }
        }
        try_join_all(replies).await.map(drop)
    }

    fn can_drag(&self) -> bool {
        true
    }

    async fn insert_text(&self, _: &Frame, text: &str) -> Result {
        self.cdp()?.call("Input.insertText", json!({"text": text})).await.map(drop)
    }

    async fn set_files(&self, frame: &Frame, element: &str, paths: &[String]) -> Result {
        let (cdp, object) = self.run(frame, element).await?;
        let params = json!({"objectId": object["objectId"], "files": paths});
        cdp.call("DOM.setFileInputFiles", params).await.map(drop)
    }

    async fn screenshot(&self, area: Option<Area>) -> Result<Vec<u8>> {
        let mut params = json!({"format": "png"});
        if let Some(area) = area {
            let device = &self.settings.profile.device;
            params["clip"] = json!(area);
            params["clip"]["scale"] = 1.into();
            // This resizes the page for a moment, so it is only for what cannot fit.
            params["captureBeyondViewport"] =
                (area.width > device.width || area.height > device.height).into();
        }
        self.capture(params).await
    }

    async fn close(&self) -> Result {
        let browser = Cdp { session: None, ..self.cdp()?.clone() };
        browser.call("Target.closeTarget", json!({"targetId": self.target})).await?;
        self.end(End::Closed);
        Ok(())
    }

    fn is_closed(&self) -> bool {
        *lock(&self.end) == Some(End::Closed)
    }

    fn stop_loading(&self) {
        self.cdp.tell("Page.stopLoading", json!({}));
    }

    async fn interrupt(&self) {
        self.stop_loading();
        // Or the next timer would start the loop again.
        self.cdp.tell("Emulation.setScriptExecutionDisabled", json!({"value": true}));
        let _ = self.cdp.call("Runtime.terminateExecution", json!({})).await;
    }

    async fn start_filming(&self, show: Screen) -> Result {
        *lock(&self.screen) = Some(show);
        let format = json!({"format": "jpeg", "quality": 85});
        self.cdp()?.call("Page.startScreencast", format).await.map(drop)
    }

    async fn last_picture(&self) -> Result<Vec<u8>> {
        self.capture(json!({"format": "jpeg"})).await
    }

    async fn start_coverage(&self) -> Result {
        coverage::start(self.cdp()?).await
    }

    async fn take_coverage(&self, sources: &[String]) -> Result<Vec<CoverageRecord>> {
        let current = lock(&self.scripts).clone();
        coverage::take(self.cdp()?, &current, self.runtime(), sources).await
    }
}

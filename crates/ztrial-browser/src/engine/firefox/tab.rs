//! A tab's operations as BiDi commands.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use serde_json::{Value, json};

use super::navigations::Navigations;
use crate::driver::{Area, Frame, Input, Tab};
use crate::engine::faults::{page_closed, while_loading};
use crate::engine::script::{string_unless_left, until_page_is_left};
use crate::engine::w3c_input::Devices;
use crate::error::{ErrorKind, Result};
use crate::io::lock;
use crate::protocol::Driver;
use crate::protocol::bidi::Bidi;
use crate::protocol::json::{decode_image, text};

pub(super) struct FirefoxTab {
    bidi: Bidi,
    runtime: String,
    devices: Devices,
    pub(super) navigations: Mutex<Navigations>,
    is_closed: AtomicBool,
}

impl FirefoxTab {
    pub(super) fn new(bidi: Bidi, runtime: String) -> Self {
        let (devices, navigations, is_closed) = Default::default();
        Self { bidi, runtime, devices, navigations, is_closed }
    }

    pub(super) fn end(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        *lock(&self.navigations) = Navigations::default();
        self.bidi.rpc.fail_session(self.id(), &page_closed());
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        if self.is_closed() {
            return Err(page_closed());
        }
        self.bidi.rpc.call_for(self.id(), method, params).await
    }

    async fn command(&self, method: &str, mut params: Value) -> Result<Value> {
        params["context"] = self.id().into();
        self.call(method, params).await
    }

    fn id_of<'a>(&'a self, frame: &'a Frame) -> &'a str {
        match frame {
            Frame::Main => self.id(),
            Frame::Inner(id) => id,
        }
    }

    /// The `RemoteValue` of `expression`.
    async fn script(&self, frame: &Frame, expression: &str) -> Result<Value> {
        let target = json!({"context": self.id_of(frame)});
        let params = json!({"expression": expression, "awaitPromise": true, "target": target});
        let mut reply = self.call("script.evaluate", params).await?;
        match reply.get("exceptionDetails") {
            Some(details) => Err(ErrorKind::Script.because(text(&details["text"]))),
            None => Ok(reply["result"].take()),
        }
    }
}

#[async_trait]
impl Tab for FirefoxTab {
    fn id(&self) -> &str {
        self.bidi.context()
    }

    fn runtime(&self) -> &str {
        &self.runtime
    }

    fn driver(&self) -> Driver {
        Driver::Bidi(self.bidi.clone())
    }

    async fn navigate(&self, url: &str) -> Result {
        let params = json!({"url": url, "wait": "complete"});
        self.command("browsingContext.navigate", params).await.map(drop).map_err(while_loading(url))
    }

    async fn reload(&self) -> Result {
        let reloaded = self.command("browsingContext.reload", json!({"wait": "complete"})).await;
        reloaded.map(drop).map_err(while_loading("the page again"))
    }

    async fn evaluate(&self, frame: &Frame, expression: &str) -> Result<String> {
        let mut remote_value = self.script(frame, &until_page_is_left(expression)).await?;
        string_unless_left(remote_value["value"].take())
    }

    fn pending_navigation(&self, frame: &Frame) -> Option<String> {
        lock(&self.navigations).pending_url(self.id_of(frame)).filter(|_| self.bidi.rpc.is_open())
    }

    async fn frame_in(&self, parent: &Frame, element: &str) -> Result<Frame> {
        let window = self.script(parent, &format!("({element})?.contentWindow")).await?;
        match window["value"]["context"].as_str() {
            Some(id) => Ok(Frame::Inner(id.into())),
            None => Err(ErrorKind::Protocol.because("the frame has no document")),
        }
    }

    async fn input(&self, inputs: &[Input]) -> Result {
        let actions = self.devices.sequences(inputs);
        self.command("input.performActions", json!({"actions": actions})).await.map(drop)
    }

    async fn set_files(&self, frame: &Frame, element: &str, paths: &[String]) -> Result {
        let element = json!({"sharedId": self.script(frame, element).await?["sharedId"]});
        let params = json!({"context": self.id_of(frame), "element": element, "files": paths});
        self.call("input.setFiles", params).await.map(drop)
    }

    async fn screenshot(&self, area: Option<Area>) -> Result<Vec<u8>> {
        let mut params = json!({});
        if let Some(area) = area {
            params = json!({"origin": "document", "clip": area});
            params["clip"]["type"] = "box".into();
        }
        decode_image(&self.command("browsingContext.captureScreenshot", params).await?["data"])
    }

    async fn close(&self) -> Result {
        let closed = self.bidi.call("browsingContext.close", json!({"context": self.id()})).await;
        closed.map(|_| self.end())
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    fn stop_loading(&self) {
        let target = json!({"context": self.id()});
        let params = json!({"expression": "stop()", "awaitPromise": false, "target": target});
        drop(self.bidi.call("script.evaluate", params));
    }
}

//! Takes each event to its page. They are read as plain JSON, so that a field or a value from a
//! newer browser loses none.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::Cdp;
use crate::engine::{decode_image, text};
use crate::io::lock;
use crate::page::Log;
use crate::{Answer, Error, ErrorKind};

pub(super) struct Events {
    pub(super) browser: Cdp,
    /// By the ID of a context.
    logs: Mutex<HashMap<String, Arc<Log>>>,
    /// By the ID of a session.
    pages: Mutex<HashMap<String, Arc<PageState>>>,
}

pub(super) struct PageState {
    pub(super) cdp: Cdp,
    pub(super) target: String,
    log: Arc<Log>,
    pub(super) frames: watch::Sender<Vec<u8>>,
    /// How many documents its main frame has had.
    pub(super) documents: watch::Sender<u64>,
    /// The IDs of the current document's scripts, while coverage is on.
    pub(super) scripts: Mutex<HashSet<String>>,
    pub(super) end: Mutex<Option<Error>>,
}

impl Events {
    pub(super) fn new(browser: Cdp) -> Self {
        Self { browser, logs: Mutex::default(), pages: Mutex::default() }
    }

    pub(super) fn add_context(&self, id: &str, log: Arc<Log>) {
        lock(&self.logs).insert(id.into(), log);
    }

    pub(super) fn remove_context(&self, id: &str) {
        lock(&self.logs).remove(id);
    }

    pub(super) fn page(&self, target: &str) -> Option<Arc<PageState>> {
        lock(&self.pages).values().find(|page| page.target == target).cloned()
    }

    pub(super) fn handle(&self, event: &Value) {
        let (method, params) = (text(&event["method"]), &event["params"]);
        match method {
            "Target.attachedToTarget" => self.attach(params),
            "Target.detachedFromTarget" => {
                let page = lock(&self.pages).remove(text(&params["sessionId"]));
                page.into_iter().for_each(|page| page.end("the page is closed"));
            }
            _ => {
                let page = lock(&self.pages).get(text(&event["sessionId"])).cloned();
                page.into_iter().for_each(|page| page.handle(method, params));
            }
        }
    }

    fn attach(&self, params: &Value) {
        let (session, about) = (text(&params["sessionId"]), &params["targetInfo"]);
        let cdp = self.browser.of_session(Some(session));
        let log = lock(&self.logs).get(text(&about["browserContextId"])).cloned();
        if let Some(log) = log.filter(|_| about["type"] == "page") {
            ["Page.enable", "Runtime.enable"]
                .into_iter()
                .for_each(|it| drop(cdp.call(it, json!({}))));
            let (frames, documents, scripts, end) = Default::default();
            let target = text(&about["targetId"]).into();
            let page = PageState { cdp: cdp.clone(), target, log, frames, documents, scripts, end };
            lock(&self.pages).insert(session.into(), Arc::new(page));
        }
        drop(cdp.call("Runtime.runIfWaitingForDebugger", json!({})));
    }
}

impl PageState {
    fn handle(&self, method: &str, params: &Value) {
        match method {
            "Page.javascriptDialogOpening" => {
                // Refusing to leave would only stall the navigation that the test asked for.
                let answer = match text(&params["type"]) {
                    "beforeunload" => Answer::Accept,
                    _ => self.log.answer(text(&params["message"])),
                };
                let typed = if let Answer::Type(typed) = &answer {
                    typed
                } else {
                    text(&params["defaultPrompt"])
                };
                let reply = json!({"accept": answer != Answer::Dismiss, "promptText": typed});
                drop(self.cdp.call("Page.handleJavaScriptDialog", reply));
            }
            "Runtime.consoleAPICalled" => {
                let words: Vec<_> =
                    params["args"].as_array().into_iter().flatten().map(describe).collect();
                self.log.add_console(
                    &text(&params["type"]).replace("warning", "warn"),
                    words.join(" "),
                );
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                self.log.add_error(
                    &details
                        .get("exception")
                        .map_or_else(|| text(&details["text"]).into(), describe),
                );
            }
            "Page.screencastFrame" => {
                decode_image(text(&params["data"]))
                    .into_iter()
                    .for_each(|it| drop(self.frames.send_replace(it)));
                drop(
                    self.cdp
                        .call("Page.screencastFrameAck", json!({"sessionId": params["sessionId"]})),
                );
            }
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                self.documents.send_modify(|it| *it += 1)
            }
            "Debugger.scriptParsed" if params["url"] != "" => {
                lock(&self.scripts).insert(text(&params["scriptId"]).into());
            }
            "Runtime.executionContextsCleared" => lock(&self.scripts).clear(),
            "Inspector.targetCrashed" => self.end("the page crashed"),
            _ => {}
        }
    }

    fn end(&self, why: &str) {
        let error = lock(&self.end).get_or_insert(ErrorKind::Closed.because(why)).clone();
        self.cdp.rpc.fail_session(self.cdp.session.as_deref().unwrap_or_default(), &error);
    }
}

/// A `RemoteObject` in words.
fn describe(object: &Value) -> String {
    match object.get("value").or(object.get("description")).unwrap_or(&object["type"]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

//! Takes each event to its tab and its context. They are read as plain JSON, so that a field or a
//! value from a newer browser loses none.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use ztrial_schema::BoxFuture;

use super::network;
use super::settings::{Kind, Settings};
use super::tab::{ChromiumTab, End};
use crate::driver::{Event, Listener, Tab};
use crate::error::{ErrorKind, Result};
use crate::io::lock;
use crate::model::dialog::Answer;
use crate::protocol::cdp::Cdp;
use crate::protocol::json::{items, text};

pub(super) struct Events {
    pub(super) browser: Cdp,
    /// By their IDs.
    contexts: Mutex<HashMap<String, Arc<Settings>>>,
    /// By their IDs.
    sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// Those under way, by their IDs.
    downloads: Mutex<HashMap<String, Download>>,
}

/// A tab, or a frame or a worker that has a session of its own.
pub(super) struct Session {
    pub(super) cdp: Cdp,
    pub(super) kind: Kind,
    settings: Arc<Settings>,
    /// A service worker or a shared one belongs to none.
    pub(super) tab: Option<Arc<ChromiumTab>>,
    /// Whether the browser took the profile's settings.
    pub(super) emulated: Mutex<Option<BoxFuture<Result>>>,
}

struct Download {
    settings: Arc<Settings>,
    name: String,
    url: String,
}

impl Events {
    pub(super) fn new(browser: Cdp) -> Self {
        let (contexts, sessions, downloads) = Default::default();
        Self { browser, contexts, sessions, downloads }
    }

    pub(super) fn add_context(&self, settings: Arc<Settings>) {
        lock(&self.contexts).insert(settings.id.clone(), settings);
    }

    pub(super) fn remove_context(&self, id: &str) {
        lock(&self.contexts).remove(id);
        lock(&self.downloads).retain(|_, download| download.settings.id != id);
        for (_, session) in lock(&self.sessions).extract_if(|_, session| session.settings.id == id)
        {
            session.end(End::Closed);
        }
    }

    pub(super) fn sessions_in(&self, context: &str) -> Vec<Arc<Session>> {
        let sessions = lock(&self.sessions);
        sessions.values().filter(|session| session.settings.id == context).cloned().collect()
    }

    /// The browser is gone, or is about to be.
    pub(super) fn end(&self) {
        self.browser.rpc.close();
        for (_, session) in lock(&self.sessions).drain() {
            session.end(End::BrowserGone);
        }
    }

    pub(super) fn handle(&self, event: &Value) {
        let (method, params) = (text(&event["method"]), &event["params"]);
        let source = lock(&self.sessions).get(text(&event["sessionId"])).cloned();
        match (method, source) {
            ("Target.attachedToTarget", parent) => self.attach(parent, params),
            ("Target.detachedFromTarget", _) => {
                if let Some(session) = lock(&self.sessions).remove(text(&params["sessionId"])) {
                    session.end(End::Closed);
                }
            }
            ("Browser.downloadWillBegin", _) => self.begin_download(params),
            ("Browser.downloadProgress", _) if params["state"] != "inProgress" => {
                self.end_download(params);
            }
            (_, Some(session)) => session.handle(method, params),
            (_, None) => {}
        }
    }

    fn attach(&self, parent: Option<Arc<Session>>, params: &Value) {
        let (id, about) = (text(&params["sessionId"]), &params["targetInfo"]);
        let cdp = self.browser.of_session(id);
        let settings = lock(&self.contexts).get(text(&about["browserContextId"])).cloned();
        if let Some(settings) = settings {
            let session = Arc::new(Session::start(cdp.clone(), settings, parent, about));
            lock(&self.sessions).insert(id.into(), session);
        }
        cdp.tell("Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn begin_download(&self, params: &Value) {
        let frame = text(&params["frameId"]);
        let holds_frame = |session: &&Arc<Session>| {
            session
                .tab
                .as_ref()
                .is_some_and(|tab| tab.id() == frame || lock(&tab.frames).has(frame))
        };
        let Some(session) = lock(&self.sessions).values().find(holds_frame).cloned() else {
            return;
        };
        let download = Download {
            settings: Arc::clone(&session.settings),
            name: text(&params["suggestedFilename"]).into(),
            url: text(&params["url"]).into(),
        };
        lock(&self.downloads).insert(text(&params["guid"]).into(), download);
    }

    fn end_download(&self, params: &Value) {
        let id = text(&params["guid"]);
        let Some(Download { settings, name, url }) = lock(&self.downloads).remove(id) else {
            return;
        };
        let path = (params["state"] == "completed").then(|| settings.downloads.join(id));
        settings.listener.hear(Event::Download { name, url, path });
    }
}

impl Session {
    fn start(cdp: Cdp, settings: Arc<Settings>, parent: Option<Arc<Self>>, about: &Value) -> Self {
        let kind = match text(&about["type"]) {
            "page" => Kind::Page,
            "iframe" => Kind::Frame,
            _ => Kind::Worker,
        };
        for (method, params) in settings.watching(kind) {
            cdp.tell(method, params);
        }
        let commands = settings.emulating(kind).into_iter();
        let replies = try_join_all(commands.map(|(method, params)| cdp.call(method, params)));
        let emulated = Mutex::new(Some(replies.map(|outcome| outcome.map(drop)).boxed()));
        let tab = if kind == Kind::Page {
            let target = text(&about["targetId"]);
            let tab = Arc::new(ChromiumTab::new(cdp.clone(), target, Arc::clone(&settings)));
            if about["openerId"].is_string() {
                settings.listener.hear(Event::Popup(tab.clone()));
            }
            Some(tab)
        } else {
            parent.and_then(|parent| parent.tab.clone())
        };
        Self { cdp, kind, settings, tab, emulated }
    }

    fn handle(&self, method: &str, params: &Value) {
        let listener = &self.settings.listener;
        if let Some(tab) = self.tab.as_ref().filter(|_| self.kind != Kind::Worker) {
            lock(&tab.frames).follow(&self.cdp, method, params);
            if self.kind == Kind::Page {
                tab.follow(method, params);
            }
        }
        match method {
            "Page.javascriptDialogOpening" => self.answer_dialog(&**listener, params),
            "Runtime.consoleAPICalled" => {
                let words: Vec<String> = items(&params["args"]).iter().map(describe).collect();
                let level = text(&params["type"]).replace("warning", "warn");
                listener.hear(Event::Console { level, text: words.join(" ") });
            }
            "Runtime.exceptionThrown" => listener.hear(page_error(&params["exceptionDetails"])),
            _ => {
                let tab = self.tab.as_ref().map(|tab| tab.id());
                network::follow(&self.cdp, listener, tab, method, params);
            }
        }
    }

    fn answer_dialog(&self, listener: &dyn Listener, params: &Value) {
        // Refusing to leave would only stall the navigation that the test asked for.
        let answer = match text(&params["type"]) {
            "beforeunload" => Answer::Accept,
            _ => listener.answer(text(&params["message"])),
        };
        let typed = answer.typed(text(&params["defaultPrompt"]));
        let reply = json!({"accept": answer != Answer::Dismiss, "promptText": typed});
        self.cdp.tell("Page.handleJavaScriptDialog", reply);
    }

    fn end(&self, end: End) {
        match &self.tab {
            Some(tab) if self.kind == Kind::Page => tab.end(end),
            // The step goes on, in whatever has taken the frame's place.
            _ => {
                let error = ErrorKind::Protocol.because("the frame has gone");
                self.cdp.rpc.fail_session(self.cdp.session.as_deref().unwrap_or_default(), &error);
            }
        }
    }
}

fn page_error(details: &Value) -> Event {
    let text = details.get("exception").map_or_else(|| text(&details["text"]).into(), describe);
    let line = details["lineNumber"].as_u64().unwrap_or_default() + 1;
    let url = details["url"].as_str().or(details["stackTrace"]["callFrames"][0]["url"].as_str());
    let source = url.filter(|url| !url.is_empty()).map(|url| format!("{url}:{line}"));
    Event::PageError { text, source }
}

/// A `RemoteObject` in words.
fn describe(object: &Value) -> String {
    match object.get("value").or(object.get("description")).unwrap_or(&object["type"]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

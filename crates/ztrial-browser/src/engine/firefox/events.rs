//! Takes each event to its tab and its context.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use super::network;
use super::tab::FirefoxTab;
use crate::driver::{Event, Listener, Tab};
use crate::io::lock;
use crate::model::dialog::Answer;
use crate::protocol::bidi::Bidi;
use crate::protocol::json::text;
use crate::protocol::rpc::Rpc;

/// The modules whose events are wanted.
pub(super) const EVENTS: [&str; 3] = ["browsingContext", "log", "network"];

pub(super) struct Events {
    pub(super) rpc: Arc<Rpc>,
    pub(super) runtime: OnceLock<String>,
    /// By the ID of a user context.
    owners: Mutex<HashMap<String, Arc<Owner>>>,
    /// By the ID of a browsing context, which is a tab or a frame.
    places: Mutex<HashMap<String, Place>>,
}

/// What events need of a user context.
pub(super) struct Owner {
    pub(super) id: String,
    pub(super) listener: Arc<dyn Listener>,
    /// The ID of its intercept, which holds the requests of every context.
    pub(super) intercept: Mutex<Option<String>>,
    /// The names of the downloads under way, by their URLs.
    downloads: Mutex<HashMap<String, String>>,
}

#[derive(Clone)]
struct Place {
    owner: Arc<Owner>,
    tab: Arc<FirefoxTab>,
}

impl Events {
    pub(super) fn new(rpc: Arc<Rpc>) -> Self {
        let (runtime, owners, places) = Default::default();
        Self { rpc, runtime, owners, places }
    }

    pub(super) fn runtime(&self) -> &str {
        self.runtime.get().map_or("firefox", String::as_str)
    }

    pub(super) fn add_context(&self, id: &str, listener: Arc<dyn Listener>) -> Arc<Owner> {
        let (intercept, downloads) = Default::default();
        let owner = Arc::new(Owner { id: id.into(), listener, intercept, downloads });
        lock(&self.owners).insert(id.into(), Arc::clone(&owner));
        owner
    }

    pub(super) fn remove_context(&self, id: &str) {
        lock(&self.owners).remove(id);
        for (_, place) in lock(&self.places).extract_if(|_, place| place.owner.id == id) {
            place.tab.end();
        }
    }

    /// Learns of the browsing context that `about` describes, if it is new, and gives its tab.
    pub(super) fn adopt(&self, about: &Value) -> Option<Arc<FirefoxTab>> {
        let id = text(&about["context"]);
        let mut places = lock(&self.places);
        if let Some(place) = places.get(id).or(places.get(text(&about["parent"]))).cloned() {
            return Some(Arc::clone(&places.entry(id.into()).or_insert(place).tab));
        }
        let owner = lock(&self.owners).get(text(&about["userContext"])).cloned();
        let owner = owner.filter(|_| about["parent"].is_null())?;
        let bidi = Bidi { rpc: Arc::clone(&self.rpc), context: id.into() };
        let tab = Arc::new(FirefoxTab::new(bidi, self.runtime().into()));
        if about["originalOpener"].is_string() {
            owner.listener.hear(Event::Popup(tab.clone()));
        }
        places.insert(id.into(), Place { owner, tab: Arc::clone(&tab) });
        Some(tab)
    }

    pub(super) fn handle(self: &Arc<Self>, event: Value) {
        let params = &event["params"];
        if event["method"] == "browsingContext.contextCreated" {
            self.adopt(params);
        } else if params["isBlocked"] == true && self.place_of(params).is_none() {
            tokio::spawn(Arc::clone(self).adopt_and_deliver(event));
        } else {
            self.deliver(text(&event["method"]), params);
        }
    }

    /// A popup's first request may come before the news of the popup.
    async fn adopt_and_deliver(self: Arc<Self>, event: Value) {
        let params = &event["params"];
        let question = json!({"root": params["context"], "maxDepth": 0});
        if let Ok(tree) = self.rpc.call(None, "browsingContext.getTree", question).await {
            self.adopt(&tree["contexts"][0]);
        }
        self.deliver(text(&event["method"]), params);
    }

    fn place_of(&self, params: &Value) -> Option<Place> {
        let id = params.get("context").unwrap_or(&params["source"]["context"]);
        lock(&self.places).get(text(id)).cloned()
    }

    fn deliver(&self, method: &str, params: &Value) {
        let place = self.place_of(params);
        if method == "network.beforeRequestSent" && params["isBlocked"] == true {
            let owner = place.as_ref().map(|place| &place.owner);
            let owner = owner.filter(|owner| lock(&owner.intercept).is_some());
            let listener = owner.map(|owner| Arc::clone(&owner.listener));
            tokio::spawn(network::resolve(
                Arc::clone(&self.rpc),
                listener,
                params["request"].clone(),
            ));
        }
        if method == "browsingContext.userPromptOpened" {
            self.answer_dialog(place.as_ref(), params);
        }
        let Some(Place { owner, tab }) = place else { return };
        lock(&tab.navigations).follow(method, params);
        match method {
            "browsingContext.contextDestroyed" if params["context"] == tab.id() => tab.end(),
            "browsingContext.downloadWillBegin" => {
                let name = text(&params["suggestedFilename"]).into();
                lock(&owner.downloads).insert(text(&params["url"]).into(), name);
            }
            "browsingContext.downloadEnd" => {
                let url = text(&params["url"]).to_owned();
                let name = lock(&owner.downloads).get(&url).cloned().unwrap_or_default();
                let path = params["filepath"].as_str().map(Into::into);
                owner.listener.hear(Event::Download { name, url, path });
            }
            "log.entryAdded" => owner.listener.hear(log_event(params)),
            _ => network::follow(&*owner.listener, tab.id(), method, params),
        }
    }

    fn answer_dialog(&self, place: Option<&Place>, params: &Value) {
        // The browser itself lets a page be left.
        if params["type"] == "beforeunload" {
            return;
        }
        let message = text(&params["message"]);
        let answer = place.map_or(Answer::Dismiss, |place| place.owner.listener.answer(message));
        let mut reply = json!({"context": params["context"], "accept": answer != Answer::Dismiss});
        if params["type"] == "prompt" {
            reply["userText"] = answer.typed(text(&params["defaultValue"])).into();
        }
        drop(self.rpc.call(None, "browsingContext.handleUserPrompt", reply));
    }
}

fn log_event(entry: &Value) -> Event {
    let words = text(&entry["text"]).to_owned();
    if let Some(level) = entry["method"].as_str() {
        return Event::Console { level: level.into(), text: words };
    }
    let top = &entry["stackTrace"]["callFrames"][0];
    let line = top["lineNumber"].as_u64().unwrap_or_default() + 1;
    Event::PageError { text: words, source: top["url"].as_str().map(|url| format!("{url}:{line}")) }
}

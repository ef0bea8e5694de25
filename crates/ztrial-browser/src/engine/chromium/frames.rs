//! What is known of a tab's frames: where their scripts run, and which are navigating.

use std::collections::HashMap;

use serde_json::Value;

use crate::protocol::cdp::Cdp;
use crate::protocol::json::text;

/// By the ID of a frame. That of the main frame is the tab's.
#[derive(Default)]
pub(super) struct Frames {
    realms: HashMap<String, Realm>,
    navigations: HashMap<String, Navigation>,
}

/// Where the scripts of a frame's document run.
#[derive(Clone)]
pub(super) struct Realm {
    pub(super) cdp: Cdp,
    pub(super) id: String,
}

/// One that has begun, and has neither brought a document nor come to nothing.
struct Navigation {
    loader: String,
    url: String,
}

impl Frames {
    pub(super) fn realm(&self, frame: &str) -> Option<Realm> {
        self.realms.get(frame).cloned()
    }

    pub(super) fn pending_url(&self, frame: &str) -> Option<String> {
        self.navigations.get(frame).map(|navigation| navigation.url.clone())
    }

    pub(super) fn has(&self, frame: &str) -> bool {
        self.realms.contains_key(frame) || self.navigations.contains_key(frame)
    }

    /// Takes in an event of any of the tab's sessions.
    pub(super) fn follow(&mut self, cdp: &Cdp, method: &str, params: &Value) {
        match method {
            "Runtime.executionContextCreated" => self.add_realm(cdp, &params["context"]),
            "Runtime.executionContextDestroyed" => {
                self.realms.retain(|_, realm| params["executionContextUniqueId"] != realm.id);
            }
            "Runtime.executionContextsCleared" => {
                self.realms.retain(|_, realm| realm.cdp.session != cdp.session);
            }
            "Page.frameStartedNavigating" => {
                let kind = text(&params["navigationType"]);
                if !["sameDocument", "historySameDocument"].contains(&kind) {
                    self.begin(params, &params["url"]);
                }
            }
            // Older browsers tell of a navigation only by its request.
            "Network.requestWillBeSent" if is_for_document(params) => {
                self.begin(params, &params["request"]["url"]);
            }
            "Page.frameNavigated" => self.finish(&params["frame"]["loaderId"]),
            // Any other failure brings an error page.
            "Network.loadingFailed" if params["canceled"] == true => {
                self.finish(&params["requestId"])
            }
            "Page.frameDetached" if params["reason"] == "swap" => {}
            "Page.frameDetached" | "Page.frameStoppedLoading" => {
                self.navigations.remove(text(&params["frameId"]));
            }
            _ => {}
        }
    }

    fn add_realm(&mut self, cdp: &Cdp, context: &Value) {
        if context["auxData"]["isDefault"] == true {
            let realm = Realm { cdp: cdp.clone(), id: text(&context["uniqueId"]).into() };
            self.realms.insert(text(&context["auxData"]["frameId"]).into(), realm);
        }
    }

    fn begin(&mut self, params: &Value, url: &Value) {
        let navigation =
            Navigation { loader: text(&params["loaderId"]).into(), url: text(url).into() };
        self.navigations.insert(text(&params["frameId"]).into(), navigation);
    }

    fn finish(&mut self, loader: &Value) {
        self.navigations.retain(|_, navigation| *loader != navigation.loader);
    }
}

/// Whether the parameters of `Network.requestWillBeSent` are those of a navigation.
pub(super) fn is_for_document(params: &Value) -> bool {
    params["type"] == "Document" && params["requestId"] == params["loaderId"]
}

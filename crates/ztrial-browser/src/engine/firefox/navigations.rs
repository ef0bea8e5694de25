//! Which of a tab's frames are navigating.

use std::collections::HashMap;

use serde_json::Value;

use crate::protocol::json::{status, text};

/// Other schemes, such as `mailto:`, go to another program, and their navigations never end.
const LOADED_SCHEMES: [&str; 6] = ["http:", "https:", "file:", "about:", "data:", "blob:"];

/// By the ID of a browsing context.
#[derive(Default)]
pub(super) struct Navigations(HashMap<String, Navigation>);

/// One that has begun, and has neither brought a document nor come to nothing.
struct Navigation {
    id: String,
    url: String,
    /// The ID of its request. That of a navigation which it has replaced may bear its own ID too.
    request: Option<String>,
}

impl Navigations {
    pub(super) fn pending_url(&self, frame: &str) -> Option<String> {
        self.0.get(frame).map(|navigation| navigation.url.clone())
    }

    /// Takes in an event of the tab or of one of its frames.
    pub(super) fn follow(&mut self, method: &str, params: &Value) {
        let (frame, id) = (text(&params["context"]), text(&params["navigation"]));
        match method {
            "browsingContext.navigationStarted" => self.begin(frame, id, text(&params["url"])),
            "network.beforeRequestSent" if !id.is_empty() => self.note_request(frame, id, params),
            "browsingContext.navigationCommitted"
            | "browsingContext.navigationFailed"
            | "browsingContext.domContentLoaded"
            | "browsingContext.downloadWillBegin" => self.0.retain(|_, pending| pending.id != id),
            "network.responseCompleted"
                if [204, 205].contains(&status(&params["response"]["status"])) =>
            {
                self.give_up(&params["request"]);
            }
            // Any other failure brings an error page.
            "network.fetchError" if params["errorText"] == "NS_BINDING_ABORTED" => {
                self.give_up(&params["request"]);
            }
            "browsingContext.contextDestroyed" => drop(self.0.remove(frame)),
            _ => {}
        }
    }

    fn begin(&mut self, frame: &str, id: &str, url: &str) {
        if LOADED_SCHEMES.iter().any(|scheme| url.starts_with(scheme)) {
            let url = without_fragment(url).into();
            self.0.insert(frame.into(), Navigation { id: id.into(), url, request: None });
        }
    }

    fn note_request(&mut self, frame: &str, id: &str, params: &Value) {
        let url = text(&params["request"]["url"]);
        // The browser tells of no start if the last navigation, to the same URL, was given up.
        if !self.0.contains_key(frame) {
            self.begin(frame, id, url);
        }
        if let Some(pending) = self.0.get_mut(frame)
            && (pending.url == without_fragment(url) || params["redirectCount"] != 0)
        {
            pending.request = Some(text(&params["request"]["request"]).into());
        }
    }

    fn give_up(&mut self, request: &Value) {
        self.0.retain(|_, pending| pending.request.as_deref() != Some(text(&request["request"])));
    }
}

fn without_fragment(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

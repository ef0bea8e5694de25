//! A context's operations as DevTools commands.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::{join_all, select_ok};
use serde_json::{Value, json};

use super::events::Events;
use super::settings::{self, Command, Kind, Product, Settings};
use super::tab::ChromiumTab;
use crate::driver::{Context, Listener, Profile, Tab};
use crate::engine::faults::{page_closed, refused_setting, unless_closed};
use crate::error::{ErrorKind, Result};
use crate::io::lock;
use crate::model::storage::Cookie;
use crate::protocol::json::{from_base64, text};

/// What a browser makes contexts with.
#[derive(Clone)]
pub(super) struct Opener {
    pub(super) events: Arc<Events>,
    pub(super) product: Product,
    /// Each context's go into a directory inside this one.
    pub(super) downloads: PathBuf,
}

pub(super) struct ChromiumContext {
    events: Arc<Events>,
    settings: Arc<Settings>,
    /// One that was opened before it was asked for.
    ready_tab: Mutex<Option<Arc<ChromiumTab>>>,
}

impl Opener {
    pub(super) async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<ChromiumContext> {
        let created = self.events.browser.call("Target.createBrowserContext", json!({})).await?;
        let id = text(&created["browserContextId"]);
        let settings = Arc::new(Settings {
            id: id.into(),
            product: self.product.clone(),
            profile: profile.clone(),
            listener,
            downloads: self.downloads.join(id),
            network: Mutex::default(),
        });
        let events = Arc::clone(&self.events);
        let context = ChromiumContext { events, settings, ready_tab: Mutex::default() };
        context.events.add_context(Arc::clone(&context.settings));
        // Each file is named by its ID, so no text of a site's becomes part of a path.
        let path = context.settings.downloads.to_string_lossy();
        let saving =
            json!({"behavior": "allowAndName", "downloadPath": path, "eventsEnabled": true});
        drop(context.call("Browser.setDownloadBehavior", saving));
        Ok(context)
    }
}

impl ChromiumContext {
    pub(super) async fn open_tab_ahead(&self) -> Result {
        let tab = self.open_tab().await?;
        *lock(&self.ready_tab) = Some(tab);
        Ok(())
    }

    async fn open_tab(&self) -> Result<Arc<ChromiumTab>> {
        let created = self.call("Target.createTarget", json!({"url": "about:blank"})).await?;
        // The browser tells of the attachment before it replies.
        let sessions = self.events.sessions_in(&self.settings.id);
        let new = sessions.iter().find_map(|session| {
            let tab = session.tab.clone().filter(|tab| created["targetId"] == tab.id())?;
            Some((tab, lock(&session.emulated).take()?))
        });
        let (tab, emulated) =
            new.ok_or_else(|| ErrorKind::Closed.because("the new page closed at once"))?;
        match emulated.await {
            // Tabs in one process share its locale and its time zone.
            Err(error) if error.message().contains("already in effect") => {}
            outcome => outcome.map_err(refused_setting)?,
        }
        Ok(tab)
    }

    fn call(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + use<> {
        params["browserContextId"] = self.settings.id.as_str().into();
        self.events.browser.call(method, params)
    }

    /// Gives `command` to every session. Workers lack some commands, and may be asleep.
    async fn broadcast(&self, (method, params): Command) -> Result {
        let mut replies = Vec::new();
        for session in self.events.sessions_in(&self.settings.id) {
            let reply = session.cdp.call(method, params.clone());
            if session.kind != Kind::Worker {
                replies.push(reply.map(move |reply| (session.kind, reply)));
            }
        }
        let outcomes = join_all(replies).await.into_iter();
        let mut of_tabs = outcomes.filter(|(kind, _)| *kind == Kind::Page);
        of_tabs.try_for_each(|(_, reply)| unless_closed(reply))
    }

    /// Asks every session, since a request may pass from one to another.
    async fn ask_about(&self, method: &str, id: &str) -> Result<Value> {
        let sessions = self.events.sessions_in(&self.settings.id);
        if sessions.is_empty() {
            return Err(page_closed());
        }
        let params = json!({"requestId": id});
        let replies =
            sessions.iter().map(|session| session.cdp.call(method, params.clone()).boxed());
        Ok(select_ok(replies).await?.0)
    }
}

#[async_trait]
impl Context for ChromiumContext {
    fn runtime(&self) -> &str {
        &self.settings.product.runtime
    }

    async fn new_tab(&self) -> Result<Arc<dyn Tab>> {
        // It may have ended while it waited, and perhaps the whole browser with it.
        let ready = lock(&self.ready_tab).take().filter(|tab| tab.cdp().is_ok());
        Ok(match ready {
            Some(tab) => tab,
            None => self.open_tab().await?,
        })
    }

    async fn close(&self) -> Result {
        let closed = self.call("Target.disposeBrowserContext", json!({}));
        self.events.remove_context(&self.settings.id);
        let closed = unless_closed(closed.await);
        // If this fails, the directory goes with the browser's own.
        let _ = std::fs::remove_dir_all(&self.settings.downloads);
        closed
    }

    fn tells_events(&self) -> bool {
        true
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        let cookies = self.call("Storage.getCookies", json!({})).await?["cookies"].take();
        serde_json::from_value(cookies).map_err(|error| ErrorKind::Protocol.because(error))
    }

    async fn add_cookies(&self, cookies: &[Cookie]) -> Result {
        let added = self.call("Storage.setCookies", json!({"cookies": cookies})).await;
        added.map(drop).map_err(refused_setting)
    }

    async fn clear_cookies(&self) -> Result {
        self.call("Storage.clearCookies", json!({})).await.map(drop)
    }

    async fn set_offline(&self, is_offline: bool) -> Result {
        lock(&self.settings.network).is_offline = is_offline;
        self.broadcast(settings::offline(is_offline)).await
    }

    async fn set_headers(&self, headers: &[(String, String)]) -> Result {
        lock(&self.settings.network).headers = headers.to_vec();
        self.broadcast(settings::extra_headers(headers)).await
    }

    async fn set_intercepting(&self, is_intercepting: bool) -> Result {
        lock(&self.settings.network).is_intercepting = is_intercepting;
        for command in settings::intercepting(is_intercepting) {
            self.broadcast(command).await?;
        }
        Ok(())
    }

    async fn request_body(&self, id: &str) -> Result<Vec<u8>> {
        match self.ask_about("Network.getRequestPostData", id).await {
            Ok(reply) => bytes_of(&reply, "postData"),
            // That is how the browser says that there is none.
            Err(error) if error.kind() == ErrorKind::Protocol => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    async fn response_body(&self, id: &str) -> Result<Vec<u8>> {
        bytes_of(&self.ask_about("Network.getResponseBody", id).await?, "body")
    }
}

fn bytes_of(reply: &Value, field: &str) -> Result<Vec<u8>> {
    match reply["base64Encoded"] == true {
        true => from_base64(&reply[field]),
        false => Ok(text(&reply[field]).into()),
    }
}

//! A context's operations as BiDi commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::events::{Events, Owner};
use super::network;
use crate::driver::{Context, Listener, Profile, Tab, unsupported};
use crate::engine::faults::{page_closed, refused_setting, unless_closed};
use crate::error::{ErrorKind, Result};
use crate::io::lock;
use crate::model::storage::{Cookie, SameSite};
use crate::protocol::json::{items, text};

const WINDOW_TRIES: u32 = 100;
const SAME_SITE: [(SameSite, &str); 3] =
    [(SameSite::Strict, "strict"), (SameSite::Lax, "lax"), (SameSite::None, "none")];

pub(super) struct FirefoxContext {
    events: Arc<Events>,
    owner: Arc<Owner>,
    downloads: PathBuf,
}

impl FirefoxContext {
    /// Its downloads go into a directory inside `downloads`.
    pub(super) async fn open(
        events: Arc<Events>,
        profile: &Profile,
        listener: Arc<dyn Listener>,
        downloads: &Path,
    ) -> Result<Self> {
        if profile.device.is_mobile {
            return Err(unsupported(events.runtime(), "emulating a mobile device"));
        }
        if profile.color_scheme.is_some() {
            return Err(unsupported(events.runtime(), "setting the colour scheme"));
        }
        let created = events.rpc.call(None, "browser.createUserContext", json!({})).await?;
        let owner = events.add_context(text(&created["userContext"]), listener);
        let context = Self { downloads: downloads.join(&owner.id), events, owner };
        match context.prepare(profile).await {
            Ok(()) => Ok(context),
            Err(error) => context.close().await.and(Err(refused_setting(error))),
        }
    }

    async fn prepare(&self, profile: &Profile) -> Result {
        let Profile { device, locale, time_zone, .. } = profile;
        let viewport = json!({"width": device.width, "height": device.height});
        let screen = json!({"viewport": viewport, "devicePixelRatio": device.scale});
        self.set("browsingContext.setViewport", screen).await?;
        for (method, name, value) in [
            ("emulation.setUserAgentOverride", "userAgent", &device.user_agent),
            ("emulation.setLocaleOverride", "locale", locale),
            ("emulation.setTimezoneOverride", "timezone", time_zone),
        ] {
            if let Some(value) = value {
                self.set(method, json!({name: value})).await?;
            }
        }
        std::fs::create_dir_all(&self.downloads)
            .map_err(|error| ErrorKind::Closed.because(error))?;
        let folder = self.downloads.to_string_lossy();
        let saving = json!({"downloadBehavior": {"type": "allowed", "destinationFolder": folder}});
        // An older Firefox has no such command, and saves into the sandbox's home.
        let _ = self.set("browser.setDownloadBehavior", saving).await;
        Ok(())
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.events.rpc.call(None, method, params).await
    }

    /// Changes a setting for the context's tabs, present and future.
    async fn set(&self, method: &str, mut params: Value) -> Result {
        params["userContexts"] = json!([self.owner.id]);
        self.call(method, params).await.map(drop)
    }

    async fn on_storage(&self, method: &str, mut params: Value) -> Result<Value> {
        params["partition"] = json!({"type": "storageKey", "userContext": self.owner.id});
        self.call(method, params).await
    }
}

#[async_trait]
impl Context for FirefoxContext {
    fn runtime(&self) -> &str {
        self.events.runtime()
    }

    async fn new_tab(&self) -> Result<Arc<dyn Tab>> {
        // A window, since a tab behind another gets hardly any frames.
        let wanted = json!({"type": "window", "userContext": self.owner.id});
        let mut tries_left = WINDOW_TRIES;
        let created = loop {
            tries_left -= 1;
            match self.call("browsingContext.create", wanted.clone()).await {
                // The browser fails like this while another window is still opening.
                Err(error) if tries_left > 0 && error.message().starts_with("unknown error") => {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                outcome => break outcome?,
            }
        };
        let about = json!({"context": created["context"], "userContext": self.owner.id});
        Ok(self.events.adopt(&about).ok_or_else(page_closed)?)
    }

    async fn close(&self) -> Result {
        self.events.remove_context(&self.owner.id);
        let stopped = unless_closed(self.set_intercepting(false).await);
        let removed = self.call("browser.removeUserContext", json!({"userContext": self.owner.id}));
        let removed = unless_closed(removed.await);
        // If this fails, the directory goes with the browser's own.
        let _ = std::fs::remove_dir_all(&self.downloads);
        removed.and(stopped)
    }

    fn tells_events(&self) -> bool {
        true
    }

    async fn cookies(&self) -> Result<Vec<Cookie>> {
        let reply = self.on_storage("storage.getCookies", json!({})).await?;
        Ok(items(&reply["cookies"]).iter().map(read_cookie).collect())
    }

    async fn add_cookies(&self, cookies: &[Cookie]) -> Result {
        for cookie in cookies {
            let params = json!({"cookie": write_cookie(cookie)});
            self.on_storage("storage.setCookie", params).await.map_err(refused_setting)?;
        }
        Ok(())
    }

    async fn clear_cookies(&self) -> Result {
        self.on_storage("storage.deleteCookies", json!({})).await.map(drop)
    }

    async fn set_offline(&self, is_offline: bool) -> Result {
        let conditions = is_offline.then(|| json!({"type": "offline"}));
        self.set("emulation.setNetworkConditions", json!({"networkConditions": conditions})).await
    }

    async fn set_headers(&self, headers: &[(String, String)]) -> Result {
        self.set("network.setExtraHeaders", json!({"headers": network::entries(headers)})).await
    }

    async fn set_intercepting(&self, is_intercepting: bool) -> Result {
        let current = lock(&self.owner.intercept).clone();
        match (current, is_intercepting) {
            (None, true) => {
                // What the cache holds cannot be held. Neither command can name a user context.
                self.call("network.setCacheBehavior", json!({"cacheBehavior": "bypass"})).await?;
                let phases = json!({"phases": ["beforeRequestSent"]});
                let added = self.call("network.addIntercept", phases).await?;
                *lock(&self.owner.intercept) = Some(text(&added["intercept"]).into());
            }
            (Some(id), false) => {
                *lock(&self.owner.intercept) = None;
                self.call("network.removeIntercept", json!({"intercept": id})).await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn request_body(&self, id: &str) -> Result<Vec<u8>> {
        match network::body(&self.events.rpc, id, "request").await {
            Err(error) if error.message().starts_with("no such network data") => Ok(Vec::new()),
            outcome => outcome,
        }
    }

    async fn response_body(&self, id: &str) -> Result<Vec<u8>> {
        network::body(&self.events.rpc, id, "response").await
    }
}

fn read_cookie(cookie: &Value) -> Cookie {
    Cookie {
        name: text(&cookie["name"]).into(),
        value: network::string_of(&cookie["value"]),
        domain: text(&cookie["domain"]).into(),
        path: text(&cookie["path"]).into(),
        expires: cookie["expiry"].as_f64(),
        http_only: cookie["httpOnly"] == true,
        secure: cookie["secure"] == true,
        same_site: SAME_SITE.iter().find(|(_, word)| cookie["sameSite"] == *word).map(|it| it.0),
    }
}

fn write_cookie(cookie: &Cookie) -> Value {
    let mut written = json!({
        "name": cookie.name, "value": {"type": "string", "value": cookie.value},
        "domain": cookie.domain, "path": cookie.path,
        "httpOnly": cookie.http_only, "secure": cookie.secure,
    });
    if let Some(seconds) = cookie.expires {
        written["expiry"] = (seconds as u64).into();
    }
    if let Some((_, word)) = SAME_SITE.iter().find(|(kind, _)| cookie.same_site == Some(*kind)) {
        written["sameSite"] = (*word).into();
    }
    written
}

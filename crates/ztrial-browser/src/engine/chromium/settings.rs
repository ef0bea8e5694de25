//! A context's settings, as the commands that each of its pages, frames and workers must get.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::driver::{Listener, Profile};
use crate::io::lock;
use crate::model::device::{ColorScheme, Device};
use crate::model::network::Headers;

/// A method and its parameters.
pub(super) type Command = (&'static str, Value);

/// What the browser says of itself.
#[derive(Clone)]
pub(super) struct Product {
    pub(super) runtime: String,
    pub(super) user_agent: String,
}

pub(super) struct Settings {
    /// The context's.
    pub(super) id: String,
    pub(super) product: Product,
    pub(super) profile: Profile,
    pub(super) listener: Arc<dyn Listener>,
    pub(super) downloads: PathBuf,
    pub(super) network: Mutex<NetworkSettings>,
}

/// These may change while the context is open.
#[derive(Default)]
pub(super) struct NetworkSettings {
    pub(super) is_offline: bool,
    pub(super) headers: Headers,
    pub(super) is_intercepting: bool,
}

/// What a session is attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Page,
    /// A frame in another process than its parent.
    Frame,
    Worker,
}

impl Settings {
    /// What makes a new target tell of its events, and treat requests as the others do.
    pub(super) fn watching(&self, kind: Kind) -> Vec<Command> {
        let mut commands = Vec::new();
        if kind != Kind::Worker {
            commands.push(("Page.enable", json!({})));
        }
        commands.push(("Runtime.enable", json!({})));
        commands.push(("Network.enable", json!({})));
        commands.push(("Target.setAutoAttach", attaching(&["iframe", "worker"])));
        let network = lock(&self.network);
        commands.extend(network.is_offline.then(|| offline(true)));
        commands.extend((!network.headers.is_empty()).then(|| extra_headers(&network.headers)));
        if network.is_intercepting {
            commands.extend(intercepting(true));
        }
        commands
    }

    /// What makes a new target fit the profile.
    pub(super) fn emulating(&self, kind: Kind) -> Vec<Command> {
        let Profile { device, locale, time_zone, color_scheme } = &self.profile;
        let mut commands = Vec::new();
        if device.user_agent.is_some() || locale.is_some() {
            let user_agent = device.user_agent.as_ref().unwrap_or(&self.product.user_agent);
            let mut names = json!({"userAgent": user_agent});
            if let Some(locale) = locale {
                names["acceptLanguage"] = locale.as_str().into();
            }
            commands.push(("Network.setUserAgentOverride", names));
        }
        if kind == Kind::Worker {
            return commands;
        }
        if kind == Kind::Page {
            commands.push(("Emulation.setDeviceMetricsOverride", metrics(device)));
        }
        // Or a second tab would hide this one, and its input would stall.
        commands.push(("Emulation.setFocusEmulationEnabled", json!({"enabled": true})));
        if device.is_mobile {
            commands.push(("Emulation.setTouchEmulationEnabled", json!({"enabled": true})));
        }
        if let Some(locale) = locale {
            commands.push(("Emulation.setLocaleOverride", json!({"locale": locale})));
        }
        if let Some(zone) = time_zone {
            commands.push(("Emulation.setTimezoneOverride", json!({"timezoneId": zone})));
        }
        if let Some(scheme) = color_scheme {
            let value = if *scheme == ColorScheme::Dark { "dark" } else { "light" };
            let features = json!([{"name": "prefers-color-scheme", "value": value}]);
            commands.push(("Emulation.setEmulatedMedia", json!({"features": features})));
        }
        commands
    }
}

fn metrics(device: &Device) -> Value {
    json!({
        "width": device.width, "height": device.height,
        "screenWidth": device.width, "screenHeight": device.height,
        "deviceScaleFactor": device.scale, "mobile": device.is_mobile,
    })
}

/// A new target of these types waits for us, so that not even its first request or dialog is missed.
pub(super) fn attaching(types: &[&str]) -> Value {
    let filter: Value = types.iter().map(|kind| json!({"type": kind})).collect();
    json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter})
}

pub(super) fn offline(is_offline: bool) -> Command {
    let conditions = json!({"offline": is_offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1});
    ("Network.emulateNetworkConditions", conditions)
}

pub(super) fn extra_headers(headers: &[(String, String)]) -> Command {
    let headers: Value = headers.iter().cloned().collect();
    ("Network.setExtraHTTPHeaders", json!({"headers": headers}))
}

/// What the cache holds is never requested, so the cache is off meanwhile.
pub(super) fn intercepting(is_on: bool) -> [Command; 2] {
    let switch = if is_on { "Fetch.enable" } else { "Fetch.disable" };
    [("Network.setCacheDisabled", json!({"cacheDisabled": is_on})), (switch, json!({}))]
}

//! Version 8 of the format that Playwright's trace viewer reads.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Cursor, Write};
use std::panic::Location;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Instant, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};
use tokio_util::task::TaskTracker;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::exchange::Exchange;
use super::trace_network::{self, Body};
use crate::driver::Context;
use crate::error::{ErrorKind, Result};
use crate::io::lock;
use crate::model::device::Device;

/// Of console messages and page errors together, and again of requests.
const MOST_EVENTS: usize = 10_000;
const MOST_BYTES_OF_A_BODY: usize = 5 << 20;
const MOST_BYTES_OF_BODIES: usize = 100 << 20;

pub(crate) struct Trace {
    started: Instant,
    viewport: Value,
    /// Where bodies come from.
    context: OnceLock<Weak<dyn Context>>,
    /// The reading of bodies, which the browser forgets when a page is left.
    readers: TaskTracker,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    lines: Vec<String>,
    calls: usize,
    messages: usize,
    /// The calls that have not ended.
    open: Vec<String>,
    /// The files that calls were made from.
    sources: BTreeSet<&'static str>,
    exchanges: Vec<Arc<Exchange>>,
    /// By the place of their exchanges.
    bodies: HashMap<usize, Body>,
    /// By their names, which are the hashes of their contents.
    resources: BTreeMap<String, Vec<u8>>,
    resource_bytes: usize,
}

/// An action, as the viewer lists it.
pub(crate) struct Call<'a> {
    pub(crate) method: &'static str,
    pub(crate) title: &'a str,
    pub(crate) tab: &'a str,
    pub(crate) location: &'static Location<'static>,
}

/// A document at one moment.
#[derive(Deserialize)]
pub(crate) struct Snapshot {
    url: String,
    /// As JSON text, since a document nests deeper than a parser of values allows.
    html: String,
}

impl Trace {
    pub(crate) fn new(browser: &str, device: &Device) -> Self {
        let viewport = json!({"width": device.width, "height": device.height});
        let header = json!({
            "type": "context-options", "version": 8, "origin": "library",
            "browserName": browser, "options": {"viewport": viewport}, "monotonicTime": 0,
            "wallTime": UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0,
        });
        let state = State { lines: vec![header.to_string()], ..State::default() };
        Self {
            started: Instant::now(),
            viewport,
            context: OnceLock::new(),
            readers: TaskTracker::new(),
            state: Arc::new(Mutex::new(state)),
        }
    }

    pub(crate) fn read_bodies_from(&self, context: &Arc<dyn Context>) {
        self.context.get_or_init(|| Arc::downgrade(context));
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1000.0
    }

    /// Returns the call's ID.
    pub(crate) fn begin(&self, call: &Call<'_>) -> String {
        let mut state = lock(&self.state);
        state.calls += 1;
        let id = format!("call@{}", state.calls);
        let place = call.location;
        let event = json!({
            "type": "before", "callId": id, "startTime": self.now(), "class": "Frame",
            // The viewer takes braces in a title for a placeholder.
            "method": call.method, "title": "{action}", "params": {"action": call.title},
            "pageId": call.tab, "beforeSnapshot": format!("before@{id}"),
            "stack": [{"file": place.file(), "line": place.line(), "column": place.column()}],
        });
        state.sources.insert(place.file());
        state.lines.push(event.to_string());
        state.open.push_mut(id).clone()
    }

    pub(crate) fn end(&self, id: &str, error: Option<&str>) {
        let mut event = json!({
            "type": "after", "callId": id, "endTime": self.now(), "afterSnapshot": format!("after@{id}"),
        });
        if let Some(message) = error {
            event["error"] = json!({"name": "Error", "message": message});
        }
        let mut state = lock(&self.state);
        state.open.retain(|open| open != id);
        state.lines.push(event.to_string());
    }

    pub(crate) fn open_calls(&self) -> Vec<String> {
        lock(&self.state).open.clone()
    }

    /// `when` is `before` or `after`.
    pub(crate) fn add_snapshot(&self, id: &str, when: &str, tab: &str, snapshot: Snapshot) {
        #[derive(Serialize)]
        struct Event<'a> {
            #[serde(rename = "type")]
            kind: &'a str,
            snapshot: Content<'a>,
        }
        #[derive(Serialize)]
        struct Content<'a> {
            html: &'a RawValue,
            #[serde(flatten)]
            about: Value,
        }

        let Ok(html) = RawValue::from_string(snapshot.html) else { return };
        let about = json!({
            "callId": id, "snapshotName": format!("{when}@{id}"), "pageId": tab,
            "frameId": format!("frame@{tab}"), "frameUrl": snapshot.url, "doctype": "html",
            "viewport": self.viewport, "timestamp": self.now(), "resourceOverrides": [],
            "isMainFrame": true,
        });
        let event = Event { kind: "frame-snapshot", snapshot: Content { html: &html, about } };
        lock(&self.state).lines.extend(serde_json::to_string(&event));
    }

    pub(super) fn add_console(&self, level: &str, text: &str) {
        self.add_message(&json!({
            "type": "console", "time": self.now(), "text": text,
            "messageType": level.replace("warn", "warning"),
            "location": {"url": "", "lineNumber": 0, "columnNumber": 0},
        }));
    }

    pub(super) fn add_error(&self, text: &str) {
        let error = json!({"name": "", "message": text.lines().next(), "stack": text});
        self.add_message(&json!({
            "type": "event", "time": self.now(), "class": "BrowserContext", "method": "pageError",
            "params": {"error": {"error": error}},
        }));
    }

    fn add_message(&self, event: &Value) {
        let mut state = lock(&self.state);
        if state.messages < MOST_EVENTS {
            state.messages += 1;
            state.lines.push(event.to_string());
        }
    }

    pub(super) fn add_exchange(&self, exchange: &Arc<Exchange>) {
        let mut state = lock(&self.state);
        let place = state.exchanges.len();
        if place == MOST_EVENTS {
            return;
        }
        state.exchanges.push(Arc::clone(exchange));
        let (exchange, state) = (Arc::clone(exchange), Arc::downgrade(&self.state));
        let (context, readers) = (self.context.get().cloned(), self.readers.clone());
        tokio::spawn(async move {
            let is_redirect = (300..400).contains(&exchange.head().await.ok()?.status);
            exchange.finished().await.ok().filter(|()| !is_redirect)?;
            let _reading = readers.token();
            let body = context?.upgrade()?.response_body(&exchange.id).await.ok()?;
            lock(&*state.upgrade()?).add_body(place, body);
            Some(())
        });
    }

    /// Waits for the bodies that are being read.
    pub(crate) async fn bodies_read(&self) {
        self.readers.close();
        self.readers.wait().await;
    }

    /// The zip file.
    pub(crate) fn pack(&self) -> Result<Vec<u8>> {
        let state = lock(&self.state);
        let write = || -> zip::result::ZipResult<Vec<u8>> {
            let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
            let options = SimpleFileOptions::default();
            zip.start_file("trace.trace", options)?;
            state.lines.iter().try_for_each(|line| writeln!(zip, "{line}"))?;
            zip.start_file("trace.network", options)?;
            for (place, exchange) in state.exchanges.iter().enumerate() {
                let body = state.bodies.get(&place);
                writeln!(zip, "{}", trace_network::entry(exchange, body, self.started))?;
            }
            for (name, bytes) in &state.resources {
                zip.start_file(format!("resources/{name}"), options)?;
                zip.write_all(bytes)?;
            }
            for (file, text) in state.sources.iter().filter_map(|file| Some((file, source(file)?)))
            {
                zip.start_file(format!("resources/src@{}.txt", hash(file.as_bytes())), options)?;
                zip.write_all(&text)?;
            }
            Ok(zip.finish()?.into_inner())
        };
        write()
            .map_err(|error| ErrorKind::Capture.because(format!("cannot pack the trace: {error}")))
    }
}

impl State {
    fn add_body(&mut self, place: usize, bytes: Vec<u8>) {
        let length = bytes.len();
        if length > MOST_BYTES_OF_A_BODY || self.resource_bytes + length > MOST_BYTES_OF_BODIES {
            return;
        }
        let file = hash(&bytes);
        if self.resources.insert(file.clone(), bytes).is_none() {
            self.resource_bytes += length;
        }
        self.bodies.insert(place, Body { file, length });
    }
}

/// The compiler names a file from the workspace's root, and a test runs in its package.
fn source(file: &str) -> Option<Vec<u8>> {
    let package = std::env::current_dir().ok()?;
    package.ancestors().find_map(|directory| std::fs::read(directory.join(file)).ok())
}

fn hash(bytes: &[u8]) -> String {
    Sha1::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

//! Version 8 of the format that Playwright's trace viewer reads.

use std::io::{Cursor, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{ErrorKind, Options, Page, Result, io};

/// A page that takes longer than this to describe itself is left without that snapshot.
const SNAPSHOT_LIMIT: Duration = Duration::from_secs(3);

pub(crate) struct Trace {
    started: Instant,
    viewport: Value,
    state: Mutex<State>,
}

struct State {
    lines: Vec<String>,
    calls: usize,
    /// The calls that have not ended.
    open: Vec<String>,
}

/// An action, as the viewer lists it.
pub(crate) struct Call {
    pub(crate) method: &'static str,
    pub(crate) title: String,
}

#[derive(Deserialize)]
struct Snapshot {
    url: String,
    /// As JSON text, since a document nests deeper than a parser of values allows.
    html: String,
}

impl Trace {
    pub(crate) fn new(options: &Options) -> Self {
        let viewport = json!({"width": options.viewport.0, "height": options.viewport.1});
        let header = json!({
            "type": "context-options", "version": 8, "origin": "library",
            "browserName": options.engine.to_string(), "options": {"viewport": viewport},
            "wallTime": UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0, "monotonicTime": 0,
        });
        let state = State { lines: vec![header.to_string()], calls: 0, open: Vec::new() };
        Self { started: Instant::now(), viewport, state: Mutex::new(state) }
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1000.0
    }

    /// Returns the call's ID.
    pub(crate) async fn before(&self, page: &Page, call: &Call) -> String {
        let id = {
            let mut state = io::lock(&self.state);
            state.calls += 1;
            let id = format!("call@{}", state.calls);
            let event = json!({
                "type": "before", "callId": id, "startTime": self.now(), "class": "Frame",
                // The viewer takes braces in a title for a placeholder.
                "method": call.method, "title": "{action}", "params": {"action": call.title},
                "pageId": page.tab().id(), "beforeSnapshot": format!("before@{id}"),
            });
            state.lines.push(event.to_string());
            state.open.push_mut(id).clone()
        };
        self.snapshot(page, &id, "before").await;
        id
    }

    pub(crate) async fn after(&self, page: &Page, id: &str, error: Option<&str>) {
        let mut event = json!({"type": "after", "callId": id, "endTime": self.now(), "afterSnapshot": format!("after@{id}")});
        if let Some(message) = error {
            event["error"] = json!({"name": "Error", "message": message});
        }
        self.snapshot(page, id, "after").await;
        let mut state = io::lock(&self.state);
        state.open.retain(|open| open != id);
        state.lines.push(event.to_string());
    }

    async fn snapshot(&self, page: &Page, id: &str, when: &str) {
        #[derive(Serialize)]
        struct Event<'a> {
            #[serde(rename = "type")]
            kind: &'a str,
            snapshot: Body<'a>,
        }
        #[derive(Serialize)]
        struct Body<'a> {
            html: &'a RawValue,
            #[serde(flatten)]
            about: Value,
        }

        let taken =
            io::within(SNAPSHOT_LIMIT, page.run::<Snapshot>(include_str!("snapshot.js"))).await;
        let Some(Ok(Snapshot { url, html })) = taken else { return };
        let Ok(html) = RawValue::from_string(html) else { return };
        let about = json!({
            "callId": id, "snapshotName": format!("{when}@{id}"), "pageId": page.tab().id(),
            "frameId": format!("frame@{}", page.tab().id()), "frameUrl": url, "doctype": "html",
            "viewport": self.viewport, "timestamp": self.now(), "resourceOverrides": [], "isMainFrame": true,
        });
        let event = Event { kind: "frame-snapshot", snapshot: Body { html: &html, about } };
        io::lock(&self.state).lines.extend(serde_json::to_string(&event));
    }

    /// The zip file. In a case that `failed`, calls that were cut short get their end.
    pub(super) async fn finish(&self, page: &Page, failed: bool) -> Result<Vec<u8>> {
        let open = io::lock(&self.state).open.clone();
        for id in open.iter().filter(|_| failed) {
            self.after(page, id, Some("the case ended during this action")).await;
        }
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let written = zip.start_file("trace.trace", SimpleFileOptions::default()).and_then(|()| {
            io::lock(&self.state).lines.iter().try_for_each(|line| writeln!(zip, "{line}"))?;
            Ok(zip.finish()?.into_inner())
        });
        written
            .map_err(|error| ErrorKind::Capture.because(format!("cannot pack the trace: {error}")))
    }
}

//! A tab, and what it shares with the other tabs of its context.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::wait::Wait;
use crate::browser::Browser;
use crate::driver::{Context, Frame, Tab, unsupported};
use crate::error::{Error, ErrorKind, Result};
use crate::io::{self, lock};
use crate::model::dialog::{Answer, ConsoleMessage, Dialog};
use crate::options::Options;
use crate::protocol::Driver;
use crate::protocol::json::parse_json;
use crate::record::journal::Journal;
use crate::record::shelf::Shelf;
use crate::record::trace::Trace;

/// A page that takes longer than this to describe itself is left without that snapshot.
const SNAPSHOT_LIMIT: Duration = Duration::from_secs(3);

/// A tab in a context, which is a case's or [your own](Browser::new_page). Clones stand for the
/// same one. Routes, cookies, dialogs and the console belong to the context, and so to all its pages.
#[derive(Clone)]
pub struct Page {
    pub(crate) tab: Arc<dyn Tab>,
    pub(crate) shared: Arc<Shared>,
    /// The context was opened for this tab.
    pub(super) is_first: bool,
    /// A script of the test's has run, and may yet start a navigation.
    pub(super) is_unsettled: Arc<AtomicBool>,
}

pub(crate) struct Shared {
    pub(super) context: Arc<dyn Context>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) options: Arc<Options>,
    pub(super) shelf: Arc<Shelf>,
    pub(super) owner: Owner,
    /// The steps under way, oldest first.
    pub(super) waits: Mutex<Vec<Arc<Wait>>>,
    pub(super) is_closed: AtomicBool,
}

/// Who closes a context.
pub(crate) enum Owner {
    Case,
    /// The browser lasts as long as the page does.
    Caller(Browser),
}

impl Page {
    /// Has `handler` answer each `alert`, `confirm` and `prompt` of the case's pages, which are
    /// otherwise dismissed. It must not block.
    pub fn on_dialog(&self, handler: impl Fn(&Dialog) -> Answer + Send + Sync + 'static) {
        self.shared.journal.set_dialog_handler(Arc::new(handler));
    }

    /// The dialogs that the case's pages have opened.
    pub fn dialogs(&self) -> Vec<Dialog> {
        self.shared.journal.dialogs()
    }

    /// The last 1,000 console messages of the case's pages, frames and workers.
    ///
    /// # Errors
    /// The engine does not report them.
    pub fn console(&self) -> Result<Vec<ConsoleMessage>> {
        self.ensure_events("reading the console").map(|()| self.shared.journal.console())
    }

    /// The last 1,000 uncaught errors and rejections of the case's pages, frames and workers. They
    /// fail no case.
    ///
    /// # Errors
    /// The engine does not report them.
    pub fn errors(&self) -> Result<Vec<String>> {
        self.ensure_events("reading page errors").map(|()| self.shared.journal.errors())
    }

    /// The browser and its version, such as `chromium:131.0`.
    pub fn runtime(&self) -> &str {
        self.tab.runtime()
    }

    /// The protocol beneath this page, for what the API lacks.
    pub fn driver(&self) -> Driver {
        self.tab.driver()
    }

    pub(super) fn sibling(&self, tab: Arc<dyn Tab>) -> Self {
        Self {
            tab,
            shared: Arc::clone(&self.shared),
            is_first: false,
            is_unsettled: Arc::default(),
        }
    }

    /// `what` is unsupported unless the driver tells of events.
    pub(super) fn ensure_events(&self, what: &str) -> Result {
        match self.shared.context.tells_events() {
            true => Ok(()),
            false => Err(unsupported(self.runtime(), what)),
        }
    }

    /// `cause`, which has cut the user's code short, with the step that the code was in.
    pub(crate) fn interrupted(&self, cause: Error) -> Error {
        let Some(wait) = lock(&self.shared.waits).last().cloned() else { return cause };
        let error = cause.kind().because(format!("{} {}", cause.message(), wait.describe()));
        error.at(wait.location).with_troubles(self.shared.journal.troubles())
    }

    /// Every engine can return a string, so a value travels as JSON text.
    pub(super) async fn run<T: DeserializeOwned>(
        &self,
        frame: &Frame,
        expression: &str,
    ) -> Result<T> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(default)]
            value: serde_json::Value,
            thrown: Option<String>,
        }

        let script = format!(
            "(async () => {{ try {{ return JSON.stringify({{ value: await ({expression}\n) }}) }} \
             catch (error) {{ return JSON.stringify({{ thrown: String(error) }}) }} }})()"
        );
        match parse_json(self.tab.evaluate(frame, &script).await?.as_bytes())? {
            Reply { thrown: Some(text), .. } => {
                Err(ErrorKind::Script.because(format!("the script threw {text}")))
            }
            Reply { value, .. } => serde_json::from_value(value).map_err(|error| {
                ErrorKind::Script.because(format!("the script's value does not fit: {error}"))
            }),
        }
    }

    /// Shows the page in the trace, `before` or `after` the call with this ID.
    pub(crate) async fn add_snapshot(&self, trace: &Trace, id: &str, when: &str) {
        let taking = self.run(&Frame::Main, include_str!("scripts/snapshot.js"));
        if let Some(Ok(snapshot)) = io::within(SNAPSHOT_LIMIT, taking).await {
            trace.add_snapshot(id, when, self.tab.id(), snapshot);
        }
    }
}

impl Shared {
    /// Closes every page, and then the context.
    pub(crate) async fn close(&self) -> Result {
        if self.is_closed.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let closed = self.context.close().await;
        self.journal.close();
        closed
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Owner::Caller(browser) = &self.owner else { return };
        if let (false, Ok(runtime)) = (*self.is_closed.get_mut(), io::runtime()) {
            let (context, browser) = (Arc::clone(&self.context), browser.clone());
            self.journal.close();
            runtime.spawn(async move {
                if context.close().await.is_err() {
                    browser.taint();
                }
            });
        }
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Page").field("runtime", &self.runtime()).finish_non_exhaustive()
    }
}

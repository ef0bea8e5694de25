//! Hears what happens in a context, and keeps what a test may ask about.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::FutureExt;
use tokio::sync::oneshot;
use ztrial_schema::BoxError;

use super::exchange::{Exchange, Head};
use super::trace::Trace;
use crate::driver::{Event, Listener, Tab, Verdict};
use crate::io::lock;
use crate::model::dialog::{Answer, ConsoleMessage, Dialog};
use crate::model::network::{Request, Stub};
use crate::panicked::Panicked;
use crate::route::{Routes, preflighted_method};
use crate::text::clipped;

const MOST_ENTRIES: usize = 1000;
/// Of page errors, and again of failed requests, in the message of a failure.
const MOST_TROUBLES_SHOWN: usize = 5;

/// On any origin, an empty page that no server is asked for, from which storage can be reached.
pub(crate) const STORAGE_PAGE: &str = "/.ztrial-storage";

type DialogHandler = Arc<dyn Fn(&Dialog) -> Answer + Send + Sync>;
/// Says whether it wants to see more.
type Watcher = Box<dyn FnMut(&Happening) -> bool + Send>;

pub(crate) struct Journal {
    pub(crate) trace: Option<Trace>,
    pub(crate) routes: Routes,
    state: Mutex<State>,
}

/// What a test can wait for.
pub(crate) enum Happening {
    Request(Arc<Exchange>),
    Response(Arc<Exchange>),
    Popup(Arc<dyn Tab>),
    Download { name: String, url: String, path: Option<PathBuf> },
}

/// The first of some kind of [`Happening`] from now on.
pub(crate) struct Expected<T> {
    pub(crate) next: oneshot::Receiver<T>,
    /// One had happened already.
    pub(crate) is_late: bool,
}

#[derive(Default)]
struct State {
    console: VecDeque<ConsoleMessage>,
    errors: VecDeque<PageError>,
    failed_requests: VecDeque<String>,
    dialogs: VecDeque<Dialog>,
    dialog_handler: Option<DialogHandler>,
    /// The panics of handlers, and what the driver could not do.
    faults: VecDeque<BoxError>,
    /// Those that have not ended, by their IDs.
    exchanges: HashMap<String, Arc<Exchange>>,
    /// The latest request for each tab's document, by the tab's ID.
    documents: HashMap<String, Arc<Exchange>>,
    /// Those of the documents that tabs have loaded.
    origins: BTreeSet<String>,
    happenings: VecDeque<Happening>,
    watchers: Vec<Watcher>,
}

struct PageError {
    text: String,
    source: Option<String>,
}

fn keep<T>(entries: &mut VecDeque<T>, entry: T) {
    if entries.len() == MOST_ENTRIES {
        entries.pop_front();
    }
    entries.push_back(entry);
}

impl Journal {
    pub(crate) fn new(trace: Option<Trace>) -> Self {
        Self { trace, routes: Routes::default(), state: Mutex::default() }
    }

    pub(crate) fn expect<T: Send + 'static>(
        &self,
        pick: impl Fn(&Happening) -> Option<T> + Send + 'static,
    ) -> Expected<T> {
        let (sender, next) = oneshot::channel();
        let mut state = lock(&self.state);
        let is_late = state.happenings.iter().any(|happening| pick(happening).is_some());
        let mut sender = Some(sender);
        state.watchers.push(Box::new(move |happening| {
            if let Some(picked) = pick(happening)
                && let Some(sender) = sender.take()
            {
                let _ = sender.send(picked);
            }
            sender.as_ref().is_some_and(|sender| !sender.is_closed())
        }));
        Expected { next, is_late }
    }

    /// The latest page errors and failed requests, a line each.
    pub(crate) fn troubles(&self) -> Vec<String> {
        let state = lock(&self.state);
        let errors = state.errors.iter().map(|PageError { text, source }| {
            let first_line = clipped(text.lines().next().unwrap_or_default(), 300);
            let source = source.as_ref().map(|source| format!(" (at {})", clipped(source, 200)));
            first_line + &source.unwrap_or_default()
        });
        let mut lines = latest("page error", errors.collect());
        lines.extend(latest("failed request", state.failed_requests.iter().cloned().collect()));
        lines
    }

    pub(crate) fn take_faults(&self) -> VecDeque<BoxError> {
        std::mem::take(&mut lock(&self.state).faults)
    }

    /// Lets go of tabs and of the user's handlers, which lead back to this journal, and ends all
    /// that waits for a request.
    pub(crate) fn close(&self) {
        self.routes.clear();
        let mut state = lock(&self.state);
        state.watchers.clear();
        state.happenings.clear();
        for (_, exchange) in state.exchanges.drain() {
            exchange.end(Some("the page was closed".into()));
        }
        let handler = state.dialog_handler.take();
        // Dropping a page may come back here.
        drop(state);
        drop(handler);
    }

    pub(crate) fn set_dialog_handler(&self, handler: DialogHandler) {
        lock(&self.state).dialog_handler = Some(handler);
    }

    pub(crate) fn dialogs(&self) -> Vec<Dialog> {
        lock(&self.state).dialogs.clone().into()
    }

    pub(crate) fn console(&self) -> Vec<ConsoleMessage> {
        lock(&self.state).console.clone().into()
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        lock(&self.state).errors.iter().map(|error| error.text.clone()).collect()
    }

    pub(crate) fn document_of(&self, tab: &str) -> Option<Arc<Exchange>> {
        lock(&self.state).documents.get(tab).cloned()
    }

    pub(crate) fn origins(&self) -> BTreeSet<String> {
        lock(&self.state).origins.clone()
    }

    pub(crate) fn add_origin(&self, origin: &str) {
        lock(&self.state).origins.insert(origin.into());
    }
}

fn latest(label: &str, mut entries: Vec<String>) -> Vec<String> {
    entries.dedup();
    let earlier = entries.len().saturating_sub(MOST_TROUBLES_SHOWN);
    let omission = (earlier > 0).then(|| format!("{label}s left out: {earlier}"));
    let shown = entries[earlier..].iter().map(|entry| format!("{label}: {entry}"));
    omission.into_iter().chain(shown).collect()
}

#[async_trait]
impl Listener for Journal {
    fn hear(&self, event: Event) {
        let trace = self.trace.as_ref();
        let mut state = lock(&self.state);
        match event {
            Event::Console { level, text } => {
                trace.inspect(|trace| trace.add_console(&level, &text));
                keep(&mut state.console, ConsoleMessage { level, text });
            }
            Event::PageError { text, source } => {
                trace.inspect(|trace| trace.add_error(&text));
                keep(&mut state.errors, PageError { text, source });
            }
            Event::Fault(error) => keep(&mut state.faults, error.into()),
            Event::Popup(tab) => state.announce(Happening::Popup(tab)),
            Event::Download { name, url, path } => {
                state.announce(Happening::Download { name, url, path });
            }
            Event::Request { request, .. } if !is_the_sites_own(&request) => {}
            Event::Request { id, request, document_of } => {
                let exchange = Arc::new(Exchange::new(id, request));
                trace.inspect(|trace| trace.add_exchange(&exchange));
                state.begin(exchange, document_of);
            }
            Event::Response { id, status, headers } => state.respond(&id, Head { status, headers }),
            Event::Finished { id } => state.end(&id, None, false),
            Event::Failed { id, reason, was_cancelled } => {
                state.end(&id, Some(reason), was_cancelled);
            }
        }
    }

    fn answer(&self, message: &str) -> Answer {
        let dialog = Dialog { message: message.into() };
        let handler = lock(&self.state).dialog_handler.clone();
        let ask = || handler.map_or(Answer::Dismiss, |handler| handler(&dialog));
        let answer = catch_unwind(AssertUnwindSafe(ask));
        let mut state = lock(&self.state);
        keep(&mut state.dialogs, dialog);
        answer.unwrap_or_else(|panic| {
            keep(&mut state.faults, Panicked::new(&*panic).into());
            Answer::Dismiss
        })
    }

    async fn decide(&self, request: Request) -> Verdict {
        if request.url.ends_with(STORAGE_PAGE) {
            return Verdict::Answer(Stub::html("<link rel=icon href=data:,>"));
        }
        let about = line_for(&request);
        let outcome = AssertUnwindSafe(self.routes.decide(request)).catch_unwind().await;
        let mut state = lock(&self.state);
        match outcome {
            Ok(Ok(verdict)) => return verdict,
            Ok(Err(error)) => {
                keep(&mut state.failed_requests, format!("{about}: its route: {error}"))
            }
            Err(panic) => keep(&mut state.faults, Panicked::new(&*panic).into()),
        }
        Verdict::Fail
    }
}

impl State {
    fn announce(&mut self, happening: Happening) {
        self.watchers.retain_mut(|watcher| watcher(&happening));
        keep(&mut self.happenings, happening);
    }

    fn begin(&mut self, exchange: Arc<Exchange>, document_of: Option<String>) {
        if let Some(tab) = document_of {
            let origin = url::Url::parse(&exchange.request.url).map(|url| url.origin());
            let origin = origin.ok().filter(url::Origin::is_tuple);
            self.origins.extend(origin.map(|origin| origin.ascii_serialization()));
            self.documents.insert(tab, Arc::clone(&exchange));
        }
        self.exchanges.insert(exchange.id.clone(), Arc::clone(&exchange));
        self.announce(Happening::Request(exchange));
    }

    fn respond(&mut self, id: &str, head: Head) {
        let Some(exchange) = self.exchanges.get(id).cloned() else { return };
        if head.status >= 400 {
            self.note_failure(&exchange.request, &format!("status {}", head.status));
        }
        exchange.progress.send_modify(|progress| progress.head = Some(head));
        self.announce(Happening::Response(exchange));
    }

    fn end(&mut self, id: &str, failure: Option<String>, was_cancelled: bool) {
        let Some(exchange) = self.exchanges.remove(id) else { return };
        if let Some(reason) = failure.as_ref().filter(|_| !was_cancelled) {
            self.note_failure(&exchange.request, reason);
        }
        exchange.end(failure);
    }

    fn note_failure(&mut self, request: &Request, why: &str) {
        // The browser asks for that by itself.
        if !request.url.ends_with("/favicon.ico") {
            keep(&mut self.failed_requests, format!("{}: {why}", line_for(request)));
        }
    }
}

fn line_for(request: &Request) -> String {
    format!("{} {}", request.method, clipped(&request.url, 200))
}

/// Whether a page has asked a server for it, and not this crate or the browser.
fn is_the_sites_own(request: &Request) -> bool {
    let is_local = ["data:", "chrome:", "about:"].iter().any(|it| request.url.starts_with(it));
    !is_local && !request.url.ends_with(STORAGE_PAGE) && preflighted_method(request).is_none()
}

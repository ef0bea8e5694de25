//! What has happened on a case's pages.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::action::Wait;
use crate::capture::Trace;
use crate::io::lock;
use crate::outcome::Panicked;
use crate::{Error, ErrorKind, Keep, Options};

const MAX_ENTRIES: usize = 1000;

/// A call of `console.log` or its like.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConsoleMessage {
    /// The method's name, such as `log` or `warn`.
    pub level: String,
    /// Its arguments, with spaces between them.
    pub text: String,
}

/// An `alert`, `confirm` or `prompt`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dialog {
    /// What it says.
    pub message: String,
}

/// The answer to a [`Dialog`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Cancel.
    Dismiss,
    /// OK.
    Accept,
    /// OK, with this text in a prompt.
    Type(String),
}

type Handler = Arc<dyn Fn(&Dialog) -> Answer + Send + Sync>;

pub(crate) struct Log {
    pub(crate) trace: Option<Trace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    console: VecDeque<ConsoleMessage>,
    errors: VecDeque<String>,
    dialogs: VecDeque<Dialog>,
    handler: Option<Handler>,
    handler_panics: VecDeque<Panicked>,
    /// The latest action, unless it has ended.
    waiting: Option<Arc<Wait>>,
}

fn keep<T>(entries: &mut VecDeque<T>, entry: T) {
    if entries.len() == MAX_ENTRIES {
        entries.pop_front();
    }
    entries.push_back(entry);
}

impl Log {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            trace: (options.trace != Keep::Never).then(|| Trace::new(options)),
            state: Mutex::default(),
        }
    }

    pub(crate) fn add_console(&self, level: &str, text: String) {
        keep(&mut lock(&self.state).console, ConsoleMessage { level: level.into(), text });
    }

    pub(crate) fn add_error(&self, text: &str) {
        keep(&mut lock(&self.state).errors, text.into());
    }

    pub(crate) fn answer(&self, message: &str) -> Answer {
        let (dialog, handler) =
            (Dialog { message: message.into() }, lock(&self.state).handler.clone());
        let answer =
            catch_unwind(AssertUnwindSafe(|| handler.map_or(Answer::Dismiss, |it| it(&dialog))));
        let mut state = lock(&self.state);
        keep(&mut state.dialogs, dialog);
        answer.unwrap_or_else(|panic| {
            keep(&mut state.handler_panics, Panicked::new(&*panic));
            Answer::Dismiss
        })
    }

    pub(crate) fn take_handler_panics(&self) -> VecDeque<Panicked> {
        let mut state = lock(&self.state);
        // It may hold a page, which holds this log.
        (state.handler, state.waiting) = (None, None);
        std::mem::take(&mut state.handler_panics)
    }

    /// The error for the user's code that ran out of time, with the action that it was in.
    pub(crate) fn timeout(&self, what: &str, limit: Duration) -> Error {
        match lock(&self.state).waiting.take() {
            Some(wait) => wait.timeout(&format!("{what} "), limit),
            None => ErrorKind::Timeout
                .because(format!("{what} timed out after {} ms", limit.as_millis())),
        }
    }

    pub(super) fn begin(&self, wait: &Arc<Wait>) {
        lock(&self.state).waiting = Some(Arc::clone(wait));
    }

    pub(super) fn end(&self, wait: &Arc<Wait>) {
        lock(&self.state).waiting.take_if(|latest| Arc::ptr_eq(latest, wait));
    }

    pub(super) fn set_handler(&self, handler: Handler) {
        lock(&self.state).handler = Some(handler);
    }

    pub(super) fn dialogs(&self) -> Vec<Dialog> {
        lock(&self.state).dialogs.clone().into()
    }

    pub(super) fn console(&self) -> Vec<ConsoleMessage> {
        lock(&self.state).console.clone().into()
    }

    pub(super) fn errors(&self) -> Vec<String> {
        lock(&self.state).errors.clone().into()
    }
}

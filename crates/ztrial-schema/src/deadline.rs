//! A test's time limit, as the libraries that the test calls see it.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

type Describe = dyn Fn() -> String + Send + Sync;

/// A time limit that a suite or a runner enforces. A library that finds one needs no limit of its
/// own, and says with [`Deadline::note`] what it is waiting for. Clones stand for the same one.
#[derive(Clone)]
pub struct Deadline(Arc<State>);

struct State {
    limit: Duration,
    ends_process: bool,
    notes: Mutex<Vec<Weak<Describe>>>,
}

/// Keeps a note with its [`Deadline`] until it is dropped.
#[must_use = "the note is withdrawn when this is dropped"]
pub struct DeadlineNote(#[expect(dead_code, reason = "it keeps the note alive")] Arc<Describe>);

impl Deadline {
    /// The variable in which `ztrial run` gives a limit that the user chose, in milliseconds.
    pub const LIMIT_VARIABLE: &'static str = "ZTRIAL_TIMEOUT_MS";
    /// The variable that `ztrial run` sets when the test runs in a debugger.
    pub const DEBUGGER_VARIABLE: &'static str = "ZTRIAL_DEBUGGER";

    /// A limit that the caller enforces within this process.
    pub fn new(limit: Duration) -> Self {
        Self(Arc::new(State { limit, ends_process: false, notes: Mutex::default() }))
    }

    pub(crate) fn from_env() -> Option<Self> {
        let limit = Duration::from_millis(std::env::var(Self::LIMIT_VARIABLE).ok()?.parse().ok()?);
        Some(Self(Arc::new(State { limit, ends_process: true, notes: Mutex::default() })))
    }

    /// Whether a person may hold the test at a breakpoint, so that no limit should apply.
    pub fn is_lifted() -> bool {
        std::env::var_os(Self::DEBUGGER_VARIABLE).is_some()
    }

    /// How long the test may take in all.
    pub fn limit(&self) -> Duration {
        self.0.limit
    }

    /// Whether it is enforced by killing the process. Nobody reads the notes then, so what matters
    /// has to be printed beforehand.
    pub fn ends_process(&self) -> bool {
        self.0.ends_process
    }

    /// Has `describe` called for the timeout's message, if the time runs out while the result lives.
    pub fn note(&self, describe: impl Fn() -> String + Send + Sync + 'static) -> DeadlineNote {
        let describe: Arc<Describe> = Arc::new(describe);
        let mut notes = self.lock();
        notes.retain(|note| note.strong_count() > 0);
        notes.push(Arc::downgrade(&describe));
        DeadlineNote(describe)
    }

    /// What the notes say now, oldest first.
    pub fn notes(&self) -> Vec<String> {
        let alive: Vec<_> = self.lock().iter().filter_map(Weak::upgrade).collect();
        alive.iter().map(|describe| describe()).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Weak<Describe>>> {
        self.0.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Deadline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deadline").field("limit", &self.limit()).finish_non_exhaustive()
    }
}

impl fmt::Debug for DeadlineNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadlineNote").finish_non_exhaustive()
    }
}

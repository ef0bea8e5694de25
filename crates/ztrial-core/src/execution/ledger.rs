//! What the lanes of one run share: which test is next, and which suites are open.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use super::{Choice, Watcher};
use crate::registry::Registry;
use crate::{Error, TestScope, lock};

pub(super) struct Ledger<'a> {
    choices: &'a [Choice<'a>],
    pub(super) suites: Vec<SuiteState>,
    turns: Mutex<Turns>,
    released: Condvar,
    bailed: AtomicBool,
    abandoned_a_thread: AtomicBool,
}

pub(super) struct SuiteState {
    pub(super) scope: TestScope,
    /// The error of its `before_all`, once that has run.
    pub(super) entered: OnceLock<Option<Error>>,
    pub(super) left: AtomicBool,
    /// The turn of its last test that runs.
    pub(super) last: Option<usize>,
}

struct Turns {
    next: usize,
    /// For each suite, how many running tests are in it.
    holds: Vec<usize>,
}

/// A test that a lane has taken.
pub(super) struct Turn<'a> {
    pub(super) number: usize,
    pub(super) choice: &'a Choice<'a>,
    /// Without a reason to skip it, the lane holds its suites until it releases each.
    pub(super) skip: Option<&'a str>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(registry: &Registry, choices: &'a [Choice<'a>]) -> Self {
        let unentered = |_| SuiteState {
            scope: TestScope::new(),
            entered: OnceLock::new(),
            left: AtomicBool::new(false),
            last: None,
        };
        let mut suites: Vec<_> = registry.suites.iter().map(unentered).collect();
        for (number, choice) in choices.iter().enumerate().filter(|(_, it)| it.skip.is_none()) {
            choice.test.path.iter().for_each(|&suite| suites[suite].last = Some(number));
        }
        Self {
            choices,
            turns: Mutex::new(Turns { next: 0, holds: vec![0; suites.len()] }),
            suites,
            released: Condvar::new(),
            bailed: AtomicBool::new(false),
            abandoned_a_thread: AtomicBool::new(false),
        }
    }

    pub(super) fn take_turn(&self, watcher: &dyn Watcher) -> Option<Turn<'a>> {
        let mut turns = lock(&self.turns);
        let (number, choice) = (turns.next, self.choices.get(turns.next)?);
        let skip = self.bailed.load(Ordering::Relaxed).then_some("bail").or(choice.skip);
        let path = &choice.test.path;
        // A new process would only wait for the same `before_all` to fail again.
        let would_run = skip.is_none() && self.set_up_error(path).is_none();
        if would_run && watcher.halts(self.abandoned_a_thread.load(Ordering::Relaxed)) {
            return None;
        }
        turns.next += 1;
        if skip.is_none() {
            path.iter().for_each(|&suite| turns.holds[suite] += 1);
        }
        Some(Turn { number, choice, skip })
    }

    /// The outermost `before_all` error so far among the suites of `path`. A skip gives way to
    /// any other, since it must not excuse a failure.
    pub(super) fn set_up_error(&self, path: &[usize]) -> Option<&Error> {
        let errors = path.iter().filter_map(|&suite| self.suites[suite].entered.get()?.as_ref());
        errors.min_by_key(|error| error.status().is_green())
    }

    /// Waits until the caller's is the only running test in `suite`.
    pub(super) fn await_sole_hold(&self, suite: usize) {
        let sole = self.released.wait_while(lock(&self.turns), |turns| turns.holds[suite] > 1);
        drop(sole.unwrap_or_else(PoisonError::into_inner));
    }

    pub(super) fn release(&self, suite: usize) {
        let mut turns = lock(&self.turns);
        turns.holds[suite] -= 1;
        if turns.holds[suite] == 1 {
            self.released.notify_all();
        }
    }

    pub(super) fn bail(&self) {
        self.bailed.store(true, Ordering::Relaxed);
    }

    pub(super) fn note_abandoned_thread(&self) {
        self.abandoned_a_thread.store(true, Ordering::Relaxed);
    }
}

//! Runs the chosen tests of a registry.
//!
//! A *lane* takes tests in order and keeps their deadlines. It never runs the user's code: its
//! *worker* thread does, so that a call which blocks can be left behind.

mod callback;
mod lane;
mod ledger;
pub(crate) mod panics;
mod runtime;
mod tasks;
mod worker;

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ztrial_schema::{Millis, RunSummary, TestResult};

pub(crate) use callback::Callback;
pub(crate) use runtime::run_late;

use self::lane::Lane;
use self::ledger::Ledger;
use crate::registry::{Registry, TestEntry};

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
    pub(crate) bail: bool,
    pub(crate) concurrency: usize,
    /// The caller prints the rows' errors, so the panic hook must not print them as well.
    pub(crate) silence_panics: bool,
    pub(crate) host: Host,
}

/// What the tests belong to.
#[derive(Debug)]
pub(crate) enum Host {
    Suite,
    /// One test of libtest's. It gets a runtime of its own, since libtest gives a thread's output to
    /// the test that started the thread.
    #[cfg_attr(not(feature = "macros"), expect(dead_code))]
    Libtest {
        /// Which of rstest's cases it is, if any.
        case: Option<String>,
    },
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(5),
            retries: 0,
            bail: false,
            concurrency: 1,
            silence_panics: false,
            host: Host::Suite,
        }
    }
}

/// A test that gets a row.
pub(crate) struct Choice<'a> {
    pub(crate) test: &'a TestEntry,
    pub(crate) skip: Option<&'a str>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) retries: Option<u32>,
}

impl<'a> Choice<'a> {
    pub(crate) fn new(test: &'a TestEntry, skip: Option<&'a str>) -> Self {
        Self { test, skip, timeout: test.options.timeout, retries: test.options.retries }
    }
}

/// Hears of each step as it happens, from any lane.
pub(crate) trait Watcher: Sync {
    /// All up to the next [`Self::ended`] of this name belongs to one attempt.
    fn began(&self, _name: &str) {}

    /// Some of the user's code is about to run for at most `limit`.
    fn calling(&self, _position: &Position, _limit: Duration) {}

    /// `row` covers this attempt alone.
    fn ended(&self, _row: &TestResult, _will_retry: bool) {}

    /// Whether to start no more tests and give them no rows.
    fn halts(&self, _abandoned_a_thread: bool) -> bool {
        false
    }
}

pub(crate) struct Unwatched;

impl Watcher for Unwatched {}

/// Where a lane is in the run.
pub(crate) struct Position {
    pub(crate) name: std::sync::Arc<str>,
    /// 0 in a suite's own hooks.
    pub(crate) attempt: u32,
    pub(crate) retries_left: u32,
}

/// Makes one attempt at the only test of `registry`, which has no hooks.
#[cfg(feature = "macros")]
pub(crate) fn run_alone(registry: &Registry, settings: &Settings) -> crate::Result {
    let choices = [Choice::new(&registry.tests[0], None)];
    let ledger = Ledger::new(registry, &choices);
    Lane::new(registry, settings, &Unwatched, &ledger).attempt_alone(&choices[0])
}

pub(crate) fn run(
    registry: &Registry,
    choices: &[Choice<'_>],
    settings: &Settings,
    watcher: &dyn Watcher,
    on_result: &mut dyn FnMut(&TestResult),
) -> RunSummary {
    let started = Instant::now();
    let ledger = Ledger::new(registry, choices);
    let lane = || Lane::new(registry, settings, watcher, &ledger);
    let mut rows = Vec::with_capacity(choices.len());
    let mut report = |row: TestResult| {
        on_result(&row);
        rows.push(row);
    };
    match settings.concurrency.min(choices.len()) {
        0 | 1 => lane().run(|_, row| report(row)),
        lanes => std::thread::scope(|threads| {
            let (sender, finished) = mpsc::channel();
            for sender in vec![sender; lanes] {
                let lane = lane();
                threads.spawn(move || lane.run(|at, row| drop(sender.send((at, row)))));
            }
            let (mut early, mut next) = (BTreeMap::new(), 0);
            for (at, row) in finished {
                early.insert(at, row);
                while let Some(row) = early.remove(&next) {
                    report(row);
                    next += 1;
                }
            }
        }),
    }
    lane().leave_open_suites(report);
    RunSummary::new(rows, Millis::rounded(started.elapsed()))
}

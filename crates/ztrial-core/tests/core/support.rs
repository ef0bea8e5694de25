//! A log of calls, and rows as text.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use ztrial_core::{Context, Result, Runner, Suite, TestResult};

/// A limit that only a call which never ends runs into.
pub(crate) const SHORT: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn push(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    /// A callback that logs `entry`, and fails with it if it ends in `!`.
    pub(crate) fn step(&self, entry: &str) -> impl Fn(&Context) -> Result + use<> {
        let release = self.release(entry);
        move |_| release()
    }

    /// As [`Self::step`], for a cleanup.
    pub(crate) fn release(&self, entry: &str) -> impl Fn() -> Result + Clone + use<> {
        let (log, entry) = (self.clone(), entry.to_owned());
        move || {
            log.push(&entry);
            if entry.ends_with('!') { Err(entry.as_str().into()) } else { Ok(()) }
        }
    }

    pub(crate) fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn text(&self) -> String {
        self.entries().join(" ")
    }
}

/// A runner that neither a busy machine nor `CI` can disturb.
pub(crate) fn runner(declare: impl FnOnce(&mut Suite)) -> Runner {
    Runner::new(declare).timeout(Duration::from_secs(120)).forbid_only(false)
}

pub(crate) fn rows(runner: Runner) -> Vec<TestResult> {
    runner.run().unwrap().into_results()
}

/// Each row as `NAME: STATUS`, then its reason in brackets and its error without places.
pub(crate) fn lines(runner: Runner) -> Vec<String> {
    let line = |row: &TestResult| {
        let reason = row.reason().map_or(String::new(), |reason| format!(" ({reason})"));
        let error = row.error().map_or(String::new(), |error| format!(" {error}"));
        let error: Vec<_> = error.lines().filter_map(|line| line.split(" (at ").next()).collect();
        format!("{}: {}{reason}{}", row.name(), row.status(), error.join(" "))
    };
    rows(runner).iter().map(line).collect()
}

//! The tests of a suite that have no final row yet.

use std::collections::BTreeMap;

use ztrial_schema::suite::{Request, RequestedTest};

use crate::harness::job::{Job, Next};
use crate::model::{Attempt, TestId};

/// Each has the number of retries that ranks above the one in its code.
pub(super) struct Pending(BTreeMap<TestId, Option<u32>>);

impl Pending {
    pub(super) fn of(job: &Job<'_>) -> Self {
        let with_retries = |&test: &TestId| {
            let retries = job.plan[test].settings.overridden_retries;
            (test, if is_retried_by_the_run(job, test) { Some(0) } else { retries })
        };
        Self(job.tests.iter().map(with_retries).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = TestId> {
        self.0.keys().copied()
    }

    pub(super) fn take_all(&mut self) -> Vec<TestId> {
        std::mem::take(&mut self.0).into_keys().collect()
    }

    pub(super) fn split_off(&mut self, tests: impl Iterator<Item = TestId>) -> Self {
        Self(tests.filter_map(|test| self.0.remove_entry(&test)).collect())
    }

    /// What asks a process to run them.
    pub(super) fn request(&self, job: &Job<'_>) -> Request {
        let requested = |(&test, &retries): (&TestId, &Option<u32>)| {
            RequestedTest::new(job.name(test), job.plan[test].settings.overridden_timeout, retries)
        };
        Request::new(self.0.iter().map(requested).collect())
    }

    /// Passes an attempt on. `retries_left` counts the retry that is about to follow, if one is.
    pub(super) fn report(
        &mut self,
        job: &Job<'_>,
        test: Option<TestId>,
        attempt: Attempt,
        retries_left: Option<u32>,
    ) {
        match (test, retries_left) {
            (Some(test), Some(left)) => {
                self.0.insert(test, Some(left.saturating_sub(1)));
                job.decided(test, attempt, Next::Retry);
            }
            (Some(test), None) => {
                self.0.remove(&test);
                let next =
                    if is_retried_by_the_run(job, test) { Next::ByPolicy } else { Next::Settle };
                job.decided(test, attempt, next);
            }
            // The `after_all` of a suite that was left open.
            (None, _) if !attempt.status().is_green() => job.process_fault(attempt),
            (None, _) => {}
        }
    }
}

/// A suite retries at once, so a retry that must wait gets a new process.
fn is_retried_by_the_run(job: &Job<'_>, test: TestId) -> bool {
    let settings = &job.plan[test].settings;
    settings.retries > 0 && settings.handling.delays_retries()
}

//! Holds retries back until their delay is over. They take no worker meanwhile.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use crate::model::{Plan, Sharing, SuiteId, TestId};

/// A test that failed, and is to run again.
pub(super) struct Retry {
    pub(super) test: TestId,
    pub(super) attempts: u32,
}

#[derive(Default)]
pub(super) struct Delays(Vec<Delayed>);

struct Delayed {
    due: Instant,
    suite: SuiteId,
    tests: Vec<TestId>,
}

impl Delays {
    /// `retries` are those of one job.
    pub(super) fn add(&mut self, plan: &Plan, suite: SuiteId, mut retries: Vec<Retry>) {
        retries.sort_by_key(|retry| retry.test);
        let delay_of = |retry: &Retry| {
            let chance =
                f64::from(RandomState::new().hash_one(retry.test) as u32) / f64::from(u32::MAX);
            let delay = plan[retry.test].settings.handling.retry_delay;
            delay.map_or(Duration::ZERO, |delay| delay.after(retry.attempts, chance))
        };
        // Such a process would otherwise run whole for each of them.
        let stay_together = plan[suite].protocol.sharing == Sharing::Whole;
        for together in retries.chunk_by(|_, _| stay_together) {
            let due = Instant::now() + together.iter().map(delay_of).max().unwrap_or_default();
            let tests = together.iter().map(|retry| retry.test).collect();
            self.0.push(Delayed { due, suite, tests });
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn time_to_next(&self) -> Option<Duration> {
        let due = self.0.iter().map(|delayed| delayed.due).min()?;
        Some(due.saturating_duration_since(Instant::now()))
    }

    pub(super) fn take_due(&mut self) -> Vec<(SuiteId, Vec<TestId>)> {
        let due = self.0.extract_if(.., |delayed| delayed.due <= Instant::now());
        due.map(|delayed| (delayed.suite, delayed.tests)).collect()
    }
}

//! Follows how long the running tests take, and tells of those that are slow.

use std::time::{Duration, Instant};

use super::queue::JobId;
use crate::model::{Event, Plan, Sharing, TestId};

pub(super) struct Clock<'a> {
    plan: &'a Plan,
    /// In the order in which they started.
    running: Vec<RunningTest>,
}

struct RunningTest {
    job: JobId,
    test: TestId,
    since: Instant,
    next_notice: Duration,
}

impl<'a> Clock<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, running: Vec::new() }
    }

    pub(super) fn start(&mut self, job: JobId, test: TestId) {
        if self.running.iter().any(|running| running.test == test) {
            return;
        }
        // Only a ztrial suite tells of several tests at once.
        if self.plan.suite_of(test).protocol.sharing != Sharing::OneProcess {
            self.end_job(job);
        }
        let next_notice = self.plan[test].settings.handling.slow_after();
        self.running.push(RunningTest { job, test, since: Instant::now(), next_notice });
    }

    pub(super) fn end(&mut self, test: TestId) {
        self.running.retain(|running| running.test != test);
    }

    pub(super) fn end_job(&mut self, job: JobId) {
        self.running.retain(|running| running.job != job);
    }

    pub(super) fn tick(&mut self, observer: &mut dyn FnMut(Event)) {
        for (rank, running) in self.running.iter_mut().enumerate() {
            let name = || self.plan[running.test].name.to_string();
            let elapsed = running.since.elapsed();
            if rank == 0 {
                observer(Event::Waiting { name: name(), elapsed });
            }
            if elapsed >= running.next_notice {
                let suite = self.plan.suite_of(running.test).target.suite.clone();
                observer(Event::Slow { suite, name: name(), elapsed });
                running.next_notice = elapsed * 2;
            }
        }
    }
}

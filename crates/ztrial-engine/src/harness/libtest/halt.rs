//! Ends a batch for a bail, once the test that is running has come to its end.

use std::path::Path;

use crate::harness::job::Job;
use crate::model::TestId;
use crate::process::Brake;

pub(super) enum Halt {
    /// The run cannot bail, or the batch has only one test.
    Needless,
    /// The process has yet to start.
    Unfitted,
    /// This also ends the process at each failure that has no retry, before the run knows whether
    /// to bail.
    Exact(Brake),
    /// Without a brake, the next test may have begun. This is the position of the last one that may end.
    Late(Option<usize>),
    Done,
}

impl Halt {
    pub(super) fn new(job: &Job<'_>, tests: usize) -> Self {
        let may_bail = job.policy().options.failure_limit().is_some();
        if may_bail && tests > 1 { Self::Unfitted } else { Self::Needless }
    }

    /// Call this before the process may open its log.
    pub(super) fn fit(&mut self, pid: u32, log: &Path, job: &Job<'_>, tests: &[TestId]) {
        if matches!(self, Self::Unfitted) {
            // A retry may yet make the run green, and then the process must have ended by itself.
            let has_no_retry = |&test: &TestId| job.plan[test].settings.retries == 0;
            let is_decisive: Vec<bool> = tests.iter().map(has_no_retry).collect();
            let is_final = move |position: usize, record: &[u8]| {
                record.starts_with(b"failed") && is_decisive.get(position) == Some(&true)
            };
            let brake = Brake::fit(pid, log, tests.len(), is_final);
            *self = brake.map_or(Self::Late(None), Self::Exact);
        }
    }

    /// Call this whenever the run has bailed. It returns whether the caller must end the process.
    pub(super) fn is_due(&mut self, running: usize, tests: usize) -> bool {
        match self {
            Self::Exact(brake) => brake.pull(),
            Self::Late(last @ None) => *last = Some(running),
            Self::Late(Some(last)) if *last < running && running < tests => *self = Self::Done,
            _ => {}
        }
        matches!(self, Self::Done)
    }

    pub(super) fn has_ended_process(&self) -> bool {
        match self {
            Self::Exact(brake) => brake.has_ended_process(),
            other => matches!(other, Self::Done),
        }
    }
}

//! Collects, for the attempts of one job, what is known of their inputs.

use std::cell::RefCell;
use std::sync::Arc;

use crate::model::{Attempt, Basis, Disturbance, Obstacle, Stretch, Testimony};
use crate::process::Trace;

#[derive(Default)]
pub(super) struct Witness {
    /// That of the job's latest process. Where a test has several, the last gives its verdict.
    trace: RefCell<Option<Arc<Trace>>>,
    /// What the job's doctest was compiled from.
    sources: RefCell<Sources>,
}

pub(super) enum Sources {
    Known(Basis),
    Unknown,
}

impl Default for Sources {
    fn default() -> Self {
        Self::Known(Basis::default())
    }
}

impl Witness {
    pub(super) fn follow(&self, trace: Option<Arc<Trace>>) {
        self.trace.replace(trace);
    }

    pub(super) fn set_sources(&self, sources: Sources) {
        self.sources.replace(sources);
    }

    pub(super) fn disturbance(&self, stretch: &Stretch, attempt: &Attempt) -> Option<Disturbance> {
        let trace = self.trace.borrow();
        let seen = trace.as_ref()?.disturbance(stretch);
        seen.or_else(|| blames_a_signal(attempt).then_some(Disturbance::Interruption))
    }

    /// Of the test that ran during `stretch`.
    pub(super) fn testimony(&self, stretch: Stretch) -> Testimony {
        let (further, obstacle) = match &*self.sources.borrow() {
            Sources::Known(basis) => (basis.clone(), None),
            Sources::Unknown => (Basis::default(), Some(Obstacle::CompiledFromUnknown)),
        };
        let evidence = self.trace.borrow().as_ref().map(|trace| trace.evidence());
        Testimony { evidence, stretch, further, obstacle }
    }
}

/// Whether it failed, and has the C library's words for `EINTR` in its output. The tracer does not
/// learn of a call that a signal cuts short.
fn blames_a_signal(attempt: &Attempt) -> bool {
    let output = attempt.result.output().unwrap_or_default();
    !attempt.status().is_green() && output.contains("Interrupted system call")
}

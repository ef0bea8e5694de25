//! Runs a process that is one test, and whose exit is its verdict.

use std::ops::ControlFlow;
use std::process::Command;
use std::time::Instant;

use super::capture::Capture;
use super::job::{Job, Launch};
use super::notes::{EventFile, Notes};
use crate::model::{Attempt, Ending, TestId};

pub(super) struct OneTest<'a> {
    pub(super) test: TestId,
    pub(super) command: Command,
    /// Completes "to ...", for the log.
    pub(super) purpose: &'a str,
    /// Behind a runner, the process that sends the test's events need not be the one started.
    pub(super) has_runner: bool,
}

/// `judge` is given the ending and the output. What the test said of itself is applied after it.
pub(super) fn run(
    job: &Job<'_>,
    one: OneTest<'_>,
    judge: impl FnOnce(&Ending, String) -> Attempt,
) -> Attempt {
    let OneTest { test, mut command, purpose, has_runner } = one;
    let mut notes = match EventFile::attach(job.launcher.scratch(), &mut command) {
        Ok(file) => Notes::new(file, |_| ()),
        Err(error) => {
            let trouble = job.launcher.scratch_trouble(&error);
            return Attempt::died(job.name(test), &trouble, String::new());
        }
    };
    let mut output = Capture::default();
    let started = Instant::now();
    let launch = Launch::new(command, job.plan[test].settings.timeout, purpose);
    let ending = job.supervise(launch, |bytes, watch| {
        output.push(bytes);
        notes.refresh((!has_runner).then_some(watch.pid));
        ControlFlow::Continue(())
    });
    let duration = started.elapsed();
    if let Some(fault) = notes.fault() {
        job.process_fault(fault);
    }
    notes.apply(&(), judge(&ending, output.into_text()).lasting(duration))
}

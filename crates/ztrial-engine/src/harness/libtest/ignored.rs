//! Reports the tests that the listing showed to be ignored. A process is needed only for reasons.

use std::ops::ControlFlow;

use super::filters::Filters;
use super::log::parse_reasons;
use super::recovery;
use crate::harness::job::{Job, Launch};
use crate::model::{Attempt, TestId};

pub(super) fn report(job: &Job<'_>, filters: &Filters<'_>, tests: &[TestId]) {
    if tests.is_empty() {
        return;
    }
    let log = job.launcher.scratch().reserve("reasons");
    let mut command = job.command();
    command.args(["--test-threads=1", "--logfile"]).arg(log.path());
    command.args(job.policy().batch_args()).args(filters.args_for(tests));
    let limit = job.policy().process_timeout();
    let launch = Launch::new(command, limit, "read the reasons of the ignored tests");
    let ending = job.supervise(launch, |_, _| ControlFlow::Continue(()));

    let names: Vec<&str> = tests.iter().map(|&test| job.name(test)).collect();
    let text = std::fs::read_to_string(log.path()).unwrap_or_default();
    match parse_reasons(&text, &names).filter(|_| ending.is_success()) {
        Some(reasons) => {
            for (&test, reason) in tests.iter().zip(reasons) {
                job.attempted(test, Attempt::ignored(job.name(test), reason));
            }
        }
        // Whatever went wrong will show again there, with its output.
        None => recovery::run_each_without_log(job, tests),
    }
}

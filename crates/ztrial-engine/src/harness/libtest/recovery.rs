//! Finds the verdicts that a batch could not give.
//!
//! Under Cargo, libtest captures what tests print and keeps no log. A batch does neither of those
//! as Cargo does, so a test can trip over the difference. Such a test runs again without it.

use super::batch::{Batch, Death, Interruption, ONE_AT_A_TIME, Remains};
use super::choking;
use super::filters::Filters;
use crate::harness::job::{Job, Position};
use crate::harness::lost_log;
use crate::harness::single::{self, Reading, Setup, Single};
use crate::model::{Attempt, Ending, TestId, WHOLE_PROCESS};
use crate::process::OutputRoute;

/// Reports what a process that was given `tests` left over.
pub(super) fn settle(job: &Job<'_>, filters: &Filters<'_>, tests: &[TestId], remains: Remains) {
    for test in remains.choked {
        run_with_output_in_a_file(job, filters, test);
    }
    match remains.interruption {
        None | Some(Interruption::Halted(_)) => {}
        Some(Interruption::Garbled(position)) => run_each_without_log(job, &tests[position..]),
        Some(Interruption::Death(death)) => {
            settle_death(job, filters, tests[death.position], *death)
        }
    }
}

fn settle_death(job: &Job<'_>, filters: &Filters<'_>, test: TestId, death: Death) {
    if death.may_have_choked {
        run_with_output_in_a_file(job, filters, test);
        return;
    }
    let attempt = if death.may_have_lost_log {
        let without_log = || run_without_log(job, test);
        let loses_log_again = || Batch::loses_log(job, filters, test);
        lost_log::judge(job, death.attempt, &death.ending, without_log, loses_log_again)
    } else {
        death.attempt
    };
    job.attempted_at(Position { batch: death.batch, stretch: WHOLE_PROCESS }, test, attempt);
}

/// Nothing chokes on a file, so this does not come back here for the same test.
fn run_with_output_in_a_file(job: &Job<'_>, filters: &Filters<'_>, test: TestId) {
    settle(job, filters, &[test], Batch::run(job, filters, &[test], OutputRoute::File));
}

pub(super) fn run_each_without_log(job: &Job<'_>, tests: &[TestId]) {
    for &test in tests {
        let Single { mut attempt, ending, .. } = run_without_log(job, test);
        // No test has run, so whatever its reason looks like, it cannot be anything else.
        if job.plan.will_ignore(test) && ending.is_success() && attempt.result.attempts() > 0 {
            attempt = Attempt::ignored(job.name(test), None);
        }
        job.attempted(test, attempt);
    }
}

fn run_without_log(job: &Job<'_>, test: TestId) -> Single {
    let run_with = |route| {
        let mut command = job.command();
        command.args(ONE_AT_A_TIME).arg("--show-output");
        single::run(job, test, Setup { command, filter: job.name(test), with_log: false, route })
    };
    let first = run_with(OutputRoute::Pipe);
    let was_blocked = first.may_have_refused_output;
    let has_libtest_failed = first.reading == Reading::Unfinished && first.ending == Ending::PANIC;
    if (was_blocked && has_libtest_failed) || choking::may_explain(&first.attempt, was_blocked) {
        run_with(OutputRoute::File)
    } else {
        first
    }
}

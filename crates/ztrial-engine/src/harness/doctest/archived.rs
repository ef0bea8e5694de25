//! Runs the doctests of an archive. There is no compiler, so a failure in a bundle stands.

use super::run::{self, Trial};
use crate::harness::job::{Job, Step};
use crate::model::{Attempt, Built, Cause, Extracted, Invocation, TestId};

pub(super) fn run(job: &Job<'_>, extracted: &Extracted) {
    if job.step == Step::Sort {
        return job.hand_on(Step::Run, job.tests.to_vec());
    }
    for &test in job.tests {
        job.running(test);
        let doctest = &extracted.doctests[test.0 - job.suite.listed.start];
        let start = |program| match run::start(job, test, doctest, program, &[]) {
            Trial { was_not_entered: true, .. } => {
                Attempt::unrunnable(&doctest.name, "the wrapper did not pass its variables on")
            }
            trial => trial.attempt,
        };
        run::report(job, test, doctest, with_program_of(job, extracted, test, start));
    }
}

/// Gives `start` the way to start the doctest, if it has a program and is to run.
pub(super) fn with_program_of(
    job: &Job<'_>,
    extracted: &Extracted,
    test: TestId,
    start: impl FnOnce(Invocation) -> Attempt,
) -> Attempt {
    let doctest = &extracted.doctests[test.0 - job.suite.listed.start];
    match &doctest.built {
        _ if job.plan.will_ignore(test) => Attempt::ignored(&doctest.name, None),
        None => {
            Attempt::unrunnable(&doctest.name, "the archive was made without the ignored doctests")
        }
        Some(Built::Decided(result)) => {
            Attempt { result: (**result).clone(), cause: Cause::Verdict }
        }
        Some(Built::Program { path, slot }) => {
            start(run::invocation_of(job, &extracted.recipe, path, *slot))
        }
    }
}

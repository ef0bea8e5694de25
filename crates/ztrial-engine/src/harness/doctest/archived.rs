//! Runs the doctests of an archive. There is no compiler, so a failure in a bundle stands.

use super::run::{self, Trial};
use crate::harness::job::{Job, Step};
use crate::model::{Attempt, Built, Cause, Expectation, Extracted, Invocation, TestId};

pub(super) fn run(job: &Job<'_>, extracted: &Extracted) {
    if job.step == Step::Sort {
        return job.hand_on(Step::Run, job.tests.to_vec());
    }
    for &test in job.tests {
        job.running(test);
        let doctest = &extracted.doctests[test.0 - job.suite.listed.start];
        let start = |program: Invocation| {
            let path = program.program.to_string_lossy().into_owned();
            let Trial { attempt, was_not_entered, .. } =
                run::start(job, test, doctest, program, &[]);
            if was_not_entered {
                Attempt::unrunnable(&doctest.name, "the wrapper did not pass its variables on")
            } else if doctest.expectation == Expectation::Fails && was_not_loaded(&attempt, &path) {
                let fault = Attempt::unrunnable(&doctest.name, "the system could not load it");
                let output = attempt.result.output().map(str::to_owned);
                fault.map(|result| result.with_output(output))
            } else {
                attempt
            }
        };
        run::report(job, test, doctest, with_program_of(job, extracted, test, start));
    }
}

/// Any failure passes for a panic, also that of a loader which lacks a library. Such a loader names
/// the program.
fn was_not_loaded(attempt: &Attempt, program: &str) -> bool {
    let output = attempt.result.output().unwrap_or_default();
    output.contains(program) && !output.contains("panicked at")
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

//! Compiles doctests ahead of their run, for an archive.

use std::cell::RefCell;
use std::collections::HashMap;

use super::alone::{self, Compiled};
use super::workshop::Workshop;
use super::{bundle, sort};
use crate::error::Error;
use crate::harness::job::{Job, Report, Step};
use crate::harness::launch::Launcher;
use crate::harness::shelf::Kept;
use crate::model::{Attempt, Built, Cause, Extracted, Plan, Suite, TestId};
use crate::process::side_by_side;

/// Some doctests of one suite, and what is to be done with them next.
struct Task<'a> {
    suite: &'a Suite,
    extracted: &'a Extracted,
    step: Step,
    tests: Vec<TestId>,
}

/// The programs are there for as long as the launcher's shelves are.
pub(crate) fn compile_ahead(
    plan: &Plan,
    launcher: Launcher<'_>,
    width: usize,
) -> Result<HashMap<TestId, Built>, Error> {
    let mut tasks = Vec::new();
    for suite in plan.suites.iter().filter(|suite| suite.is_doctests()) {
        let tests: Vec<TestId> =
            suite.selected.iter().copied().filter(|&test| !plan.will_ignore(test)).collect();
        match (&suite.extracted, &suite.fault) {
            (_, Some(fault)) => return Err(not_archived(suite, fault)),
            (Some(extracted), _) => tasks.push(Task { suite, extracted, step: Step::Sort, tests }),
            (None, _) if suite.selected.is_empty() => {}
            (None, _) => {
                let cause = "only rustdoc can run them".to_owned();
                return Err(Error::DoctestsNotArchived {
                    suite: suite.target.suite.clone(),
                    cause,
                });
            }
        }
    }

    let mut built = HashMap::new();
    while !tasks.is_empty() {
        let done = side_by_side(&tasks, width, |task| task.perform(plan, launcher, width));
        if launcher.stop.is_cancelled() {
            return Err(Error::Cancelled);
        }
        tasks.clear();
        for progress in done {
            let progress = progress?;
            tasks.extend(progress.next);
            built.extend(progress.built);
        }
    }
    Ok(built)
}

#[derive(Default)]
struct Progress<'a> {
    next: Vec<Task<'a>>,
    built: Vec<(TestId, Built)>,
}

impl<'a> Task<'a> {
    fn perform(
        &self,
        plan: &Plan,
        launcher: Launcher<'_>,
        width: usize,
    ) -> Result<Progress<'a>, Error> {
        let progress = RefCell::new(Progress::default());
        let listener = &|report| {
            let Report::HandedOn(step, tests) = report else { return };
            // Those that are compiled alone can be so side by side.
            let size = if step == Step::Alone { 1 } else { tests.len() };
            let tasks =
                tests.chunks(size).map(|tests| Task { step, tests: tests.to_vec(), ..*self });
            progress.borrow_mut().next.extend(tasks);
        };
        let mut job = Job::new(launcher, plan, self.suite, &self.tests, listener);
        job.threads = Some(width);
        let workshop = Workshop::new(&job, self.extracted);
        match self.step {
            Step::Sort => sort::sort(&workshop),
            Step::Bundle => bundle::compile(&workshop),
            Step::Alone | Step::Run => {
                for &test in &self.tests {
                    let built = built_of(&workshop, test)?;
                    progress.borrow_mut().built.push((test, built));
                }
            }
        }
        Ok(progress.take())
    }
}

fn built_of(workshop: &Workshop<'_>, test: TestId) -> Result<Built, Error> {
    let doctest = workshop.doctest(test);
    let decided = |attempt: Attempt| match attempt.cause {
        Cause::Verdict => Ok(Built::Decided(Box::new(attempt.result))),
        _ => Err(not_archived(workshop.job.suite, &attempt)),
    };
    match workshop.shelf.find(doctest) {
        Some(Kept::Passed) => decided(Attempt::passed(&doctest.name, String::new())),
        Some(Kept::Bundled { program, slot }) => {
            Ok(Built::Program { path: program, slot: Some(slot) })
        }
        Some(Kept::Alone(path)) => Ok(Built::Program { path, slot: None }),
        None => match alone::compile(workshop, doctest) {
            Compiled::Decided(attempt) => decided(*attempt),
            Compiled::Program(path, directory) => {
                if let Some(directory) = directory {
                    workshop.shelf.keep_for_now(directory);
                }
                Ok(Built::Program { path, slot: None })
            }
        },
    }
}

fn not_archived(suite: &Suite, fault: &Attempt) -> Error {
    let message = fault.result.error().map(|error| error.message());
    let cause = message.or(fault.result.reason()).unwrap_or_default().to_owned();
    Error::DoctestsNotArchived { suite: suite.target.suite.clone(), cause }
}

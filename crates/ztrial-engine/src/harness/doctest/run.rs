//! Runs one doctest, and gives it the verdict of a program of its own.

use std::ffi::OsString;
use std::path::Path;

use ztrial_schema::{Location, Status};

use super::alone::{self, Compiled};
use super::bundle::{NOT_ENTERED, SLOT_VARIABLE};
use super::panic_lines::with_documented_lines;
use super::workshop::Workshop;
use crate::harness::exit::{self, OneTest};
use crate::harness::shelf::Kept;
use crate::model::{Attempt, Doctest, Ending, Expectation, Invocation, TestId};

use self::Place::{Alone, Bundled};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Bundled,
    Alone,
}

/// The runs that tell a doctest which its bundle breaks from a flaky one. Their order has no
/// period, so that a doctest which fails every second or third time does not fit it.
const CONFIRMATIONS: [Place; 10] =
    [Bundled, Bundled, Alone, Alone, Bundled, Alone, Bundled, Bundled, Bundled, Alone];

pub(super) fn run(workshop: &Workshop<'_>, test: TestId) {
    let (job, doctest) = (workshop.job, workshop.doctest(test));
    job.running(test);
    let subject = Subject { workshop, test, doctest };
    let kept = workshop.shelf.find(doctest);
    if kept.is_some() {
        workshop.note_sources(workshop.shelf.inputs_of(doctest).as_deref());
    }
    let attempt = match kept {
        _ if job.plan.will_ignore(test) => Attempt::ignored(&doctest.name, None),
        Some(Kept::Passed) => Attempt::passed(&doctest.name, String::new()),
        Some(Kept::Bundled { program, slot }) => subject.try_bundled(&program, slot),
        Some(Kept::Alone(program)) => subject.start(&program, None).attempt,
        None => subject.try_alone(|program| subject.start(program, None).attempt),
    };
    let location = Location::new(&doctest.file, doctest.line, None);
    job.attempted(test, attempt.map(|result| result.with_location(location)));
}

struct Subject<'a> {
    workshop: &'a Workshop<'a>,
    test: TestId,
    doctest: &'a Doctest,
}

struct Trial {
    attempt: Attempt,
    /// A runner has dropped the variable that names the doctest.
    was_not_entered: bool,
}

impl Subject<'_> {
    fn try_bundled(&self, bundle: &Path, slot: usize) -> Attempt {
        let first = self.start(bundle, Some(slot));
        if first.attempt.status() != Status::Failed && !first.was_not_entered {
            return first.attempt;
        }
        self.try_alone(|program| {
            let second = self.start(program, None).attempt;
            if first.was_not_entered {
                return second;
            }
            if !second.status().is_green() {
                return with_earlier_failure(second, &first.attempt);
            }
            let fails_only_there = CONFIRMATIONS.iter().all(|place| match place {
                Bundled => self.start(bundle, Some(slot)).attempt.status() == Status::Failed,
                Alone => self.start(program, None).attempt.status().is_green(),
            });
            if fails_only_there { second } else { first.attempt.flaky() }
        })
    }

    fn try_alone(&self, run_program: impl FnOnce(&Path) -> Attempt) -> Attempt {
        match alone::compile(self.workshop, self.doctest) {
            Compiled::Decided(attempt) => *attempt,
            Compiled::Program(program, _directory) => run_program(&program),
        }
    }

    /// `slot` is the doctest's place in the program, if that is a bundle.
    fn start(&self, program: &Path, slot: Option<usize>) -> Trial {
        let Workshop { job, recipe, .. } = self.workshop;
        let mut words = recipe.runner.iter().cloned().chain([OsString::from(program)]);
        let mut command = job.launcher.command_for(&Invocation {
            program: words.next().unwrap_or_default(),
            args: words.collect(),
            directory: recipe.run_directory.clone(),
            variables: job.suite.target.invocation.variables.clone(),
        });
        command.envs(slot.map(|slot| (SLOT_VARIABLE, slot.to_string())));

        let purpose = &format!("run `{}`", self.doctest.name);
        let has_runner = !recipe.runner.is_empty();
        let one = OneTest { test: self.test, command, purpose, has_runner };
        let mut was_not_entered = false;
        let attempt = exit::run(job, one, |ending, output| {
            was_not_entered = output.contains(NOT_ENTERED);
            let root = &job.suite.target.invocation.directory;
            judge(self.doctest, ending, with_documented_lines(self.doctest, root, output))
        });
        Trial { attempt, was_not_entered }
    }
}

/// The second run may have failed only on what the first left behind.
fn with_earlier_failure(second: Attempt, first: &Attempt) -> Attempt {
    let differs = first.result.error() != second.result.error();
    let Some(earlier) = first.result.output().filter(|_| differs) else { return second };
    let own = second.result.output().unwrap_or_default();
    let output = format!("{own}\n[it had just failed in another way, in a bundle]\n{earlier}");
    second.map(|result| result.with_output(Some(output)))
}

fn judge(doctest: &Doctest, ending: &Ending, output: String) -> Attempt {
    let name = &doctest.name;
    match (&doctest.expectation, ending) {
        (Expectation::Fails, &Ending::SUCCESS) => {
            Attempt::failed(name, Some("the doctest did not panic as expected".into()), output)
        }
        (Expectation::Fails, Ending::Exited(_) | Ending::Signalled(_)) | (_, &Ending::SUCCESS) => {
            Attempt::passed(name, output)
        }
        (_, &Ending::PANIC) => Attempt::failed(name, None, output),
        // Its `main` has returned an error.
        (_, Ending::Exited(1)) if output.contains("Error: ") => Attempt::failed(name, None, output),
        _ => Attempt::died(name, ending, output),
    }
}

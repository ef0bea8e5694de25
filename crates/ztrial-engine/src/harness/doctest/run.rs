//! Runs one doctest, and gives it the verdict of a program of its own.

use std::ffi::OsString;
use std::path::Path;

use ztrial_schema::{Location, Status};

use super::alone::{self, Compiled};
use super::bundle::{NOT_ENTERED, SLOT_VARIABLE};
use super::counting;
use super::panic_lines::with_documented_lines;
use super::workshop::Workshop;
use crate::harness::exit::{self, OneTest};
use crate::harness::job::Job;
use crate::harness::shelf::Kept;
use crate::model::{Attempt, Doctest, Ending, Expectation, Invocation, Recipe, TestId};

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
    report(job, test, doctest, attempt);
}

struct Subject<'a> {
    workshop: &'a Workshop<'a>,
    test: TestId,
    doctest: &'a Doctest,
}

pub(super) struct Trial {
    pub(super) attempt: Attempt,
    /// A runner has dropped the variable that names the doctest.
    pub(super) was_not_entered: bool,
    ending: Ending,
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

    fn start(&self, program: &Path, slot: Option<usize>) -> Trial {
        let Workshop { job, recipe, .. } = self.workshop;
        if let Err(error) = counting::keep_program(program, &job.suite.target) {
            let why = format!("its program cannot be kept for coverage: {error}");
            let ending = Ending::MachineTrouble(why);
            let attempt = Attempt::died(&self.doctest.name, &ending, String::new());
            return Trial { attempt, was_not_entered: false, ending };
        }
        start(
            job,
            self.test,
            self.doctest,
            invocation_of(job, recipe, program, slot),
            &recipe.runner,
        )
    }
}

pub(super) fn start(
    job: &Job<'_>,
    test: TestId,
    doctest: &Doctest,
    program: Invocation,
    runner: &[OsString],
) -> Trial {
    let wrapper = &job.policy().options.wrapper;
    let has_runner = !runner.is_empty() || !wrapper.is_empty();
    let run = |program: &Invocation| start_once(job, test, doctest, program, has_runner);
    let unwrapped = program.behind(runner);
    let trial = run(&unwrapped.clone().behind(wrapper));

    let may_be_the_wrappers = doctest.expectation == Expectation::Fails
        && !wrapper.is_empty()
        && trial.ending != Ending::PANIC
        && trial.attempt.status() == Status::Passed;
    // Any failure passes for a panic, so this one must not be the wrapper's own.
    if may_be_the_wrappers && run(&unwrapped).ending != trial.ending {
        let output = trial.attempt.result.output().unwrap_or_default().to_owned();
        let fault = Attempt::process_fault(&trial.ending, "only under the wrapper", output);
        return Trial { attempt: fault.named(&doctest.name), ..trial };
    }
    trial
}

fn start_once(
    job: &Job<'_>,
    test: TestId,
    doctest: &Doctest,
    program: &Invocation,
    has_runner: bool,
) -> Trial {
    let command = job.command_for(program);
    let purpose = &format!("run `{}`", doctest.name);
    let mut was_not_entered = false;
    let mut its_ending = Ending::Stopped;
    let attempt =
        exit::run(job, OneTest { test, command, purpose, has_runner }, |ending, output| {
            was_not_entered = output.contains(NOT_ENTERED);
            its_ending = ending.clone();
            let root = &job.suite.target.invocation.directory;
            judge(doctest, ending, with_documented_lines(doctest, root, output))
        });
    Trial { attempt, was_not_entered, ending: its_ending }
}

/// How a doctest's program is started, as yet without a runner. `slot` is the doctest's place in
/// the program, if that is a bundle.
pub(super) fn invocation_of(
    job: &Job<'_>,
    recipe: &Recipe,
    program: &Path,
    slot: Option<usize>,
) -> Invocation {
    let mut invocation = Invocation {
        program: program.into(),
        args: Vec::new(),
        directory: recipe.run_directory.clone(),
        variables: job.suite.target.invocation.variables.clone(),
    };
    if let Some(slot) = slot {
        invocation.set(SLOT_VARIABLE, slot.to_string());
    }
    counting::count(&mut invocation, &job.suite.target);
    invocation
}

/// Reports the attempt, with the place of the doctest's opening fence.
pub(super) fn report(job: &Job<'_>, test: TestId, doctest: &Doctest, attempt: Attempt) {
    let location = Location::new(&doctest.file, doctest.line, None);
    job.attempted(test, attempt.map(|result| result.with_location(location)));
}

/// The second run may have failed only on what the first left behind.
fn with_earlier_failure(second: Attempt, first: &Attempt) -> Attempt {
    let differs = first.result.error() != second.result.error();
    let Some(earlier) = first.result.output().filter(|_| differs) else { return second };
    let own = second.result.output().unwrap_or_default();
    let output = format!("{own}\n[it had just failed in another way, in a bundle]\n{earlier}");
    second.map(|result| result.with_output(Some(output)))
}

pub(super) fn judge(doctest: &Doctest, ending: &Ending, output: String) -> Attempt {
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

//! The `main` of a `harness = false` test.

mod arguments;
mod bridge;
mod printer;

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;

use ztrial_schema::Location;

use self::arguments::{Arguments, Ignored};
use self::printer::Printer;
use crate::execution::{self, Choice, Unwatched};
use crate::registry::{Registry, TestEntry};
use crate::{RunError, Runner};

/// libtest's status for a run with failures.
const FAILED: u8 = 101;
const REFUSED: u8 = 2;

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{0}; see --help")]
    Usage(#[from] lexopt::Error),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error("two tests are named `{name}` ({first} and {second}), but runners select by name")]
    SameName { name: String, first: Location, second: Location },
    #[error("the name {name:?} ({location}) has a control character, which runners cannot list")]
    ControlCharacter { name: String, location: Location },
    #[error("cannot use the request from `ztrial run`: {0}")]
    Request(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) fn main(runner: Runner) -> ExitCode {
    run(runner).unwrap_or_else(|refusal| {
        let _ = writeln!(io::stderr(), "error: {refusal}");
        ExitCode::from(REFUSED)
    })
}

fn run(mut runner: Runner) -> Result<ExitCode, Refusal> {
    let arguments = Arguments::from_env()?;
    if arguments.help {
        io::stdout().write_all(arguments::HELP.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    arguments.configure(&mut runner);
    let Runner { registry, settings, .. } = &runner;
    registry.validate(runner.forbid_only)?;
    let by_name = index_by_name(registry)?;

    let focused = registry.focus().is_some();
    let choose = |test| choose(test, &runner, &arguments, focused);
    if let Some(request) = &arguments.request {
        bridge::serve(request, &runner, &arguments, &by_name, choose)?;
        return Ok(ExitCode::SUCCESS);
    }
    let named = registry.tests.iter().filter(|test| arguments.selects(&test.name));
    let choices: Vec<Choice<'_>> = named.filter_map(choose).collect();
    let mut printer = Printer::new(&arguments, settings.silence_panics);
    if arguments.list {
        printer.list(choices.iter().map(|choice| &*choice.test.name))?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut printed = printer.begin(choices.len());
    let mut print = |row: &_| {
        if printed.is_ok() {
            printed = printer.row(row);
        }
    };
    let summary = execution::run(registry, &choices, settings, &Unwatched, &mut print);
    printed?;
    printer.conclude(&summary, registry.tests.len() - choices.len())?;
    Ok(if summary.counts().is_green() { ExitCode::SUCCESS } else { ExitCode::from(FAILED) })
}

/// To a runner that speaks libtest, a test that is skipped or out of focus is an ignored one.
fn choose<'a>(
    test: &'a TestEntry,
    runner: &Runner,
    arguments: &Arguments,
    focused: bool,
) -> Option<Choice<'a>> {
    let left_out = test.left_out(focused).or(runner.unmatched(&test.name));
    let skip = match arguments.ignored {
        Ignored::Only if left_out.is_none() => return None,
        _ if arguments.benchmarks_only => Some("not a benchmark"),
        Ignored::Skip => left_out,
        Ignored::Only | Ignored::Include => None,
    };
    Some(Choice::new(test, skip))
}

/// Each test's place in the registry.
fn index_by_name(registry: &Registry) -> Result<HashMap<&str, usize>, Refusal> {
    let mut by_name = HashMap::with_capacity(registry.tests.len());
    let location = |at: usize| registry.tests[at].body.declared().into();
    for (at, test) in registry.tests.iter().enumerate() {
        let name = || test.name.to_string();
        if test.name.contains(char::is_control) {
            return Err(Refusal::ControlCharacter { name: name(), location: location(at) });
        }
        if let Some(first) = by_name.insert(&*test.name, at) {
            let (first, second) = (location(first), location(at));
            return Err(Refusal::SameName { name: name(), first, second });
        }
    }
    Ok(by_name)
}

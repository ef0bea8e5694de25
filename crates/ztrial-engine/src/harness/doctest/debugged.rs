//! Runs one doctest under a debugger.
//!
//! A debugger's exit status says nothing of its program. So the doctest gets another `main`, which
//! calls its own and writes to a file how that ended.

use std::fs;
use std::io;

use super::alone::{self, Compiled};
use super::survey::with_main_renamed;
use super::workshop::Workshop;
use super::{archived, run};
use crate::harness::job::Job;
use crate::model::{Attempt, Doctest, Ending, Invocation, TestId};

const OWN_MAIN: &str = "ztrial_doctest_main";
/// Names the file.
const END_VARIABLE: &str = "ZTRIAL_DOCTEST_END";

/// `debug` runs a program under the debugger, and returns how the debugger ended.
pub(in crate::harness) fn run_debugged(
    job: &Job<'_>,
    test: TestId,
    debug: impl FnOnce(Invocation) -> Ending,
) -> io::Result<Attempt> {
    let name = job.name(test);
    let Some(extracted) = &job.suite.extracted else {
        return Ok(Attempt::unrunnable(name, "a doctest that rustdoc runs cannot be debugged"));
    };
    if job.suite.target.archived.is_some() {
        let start = |program| Attempt::seen_only_by_debugger(name, &debug(program));
        return Ok(archived::with_program_of(job, extracted, test, start));
    }
    let workshop = Workshop::new(job, extracted);
    let doctest = workshop.doctest(test);
    if !doctest.expectation.needs_a_run() {
        return Ok(Attempt::unrunnable(name, "it is only compiled, so there is nothing to debug"));
    }

    let (program, _directory) = match alone::compile_for_debugger(&workshop, &adapted(doctest)) {
        Compiled::Decided(attempt) => return Ok(*attempt),
        Compiled::Program(program, directory) => (program, directory),
    };
    let end = job.launcher.scratch().write("end", b"")?;
    let mut invocation = run::invocation_of(job, &extracted.recipe, &program, None);
    invocation.set(END_VARIABLE, end.path());
    let debuggers_ending = debug(invocation);

    Ok(match fs::read_to_string(end.path())?.parse() {
        Ok(code) => run::judge(doctest, &Ending::Exited(code), String::new()),
        Err(_) if doctest.uses_libtest => Attempt::seen_only_by_debugger(name, &debuggers_ending),
        Err(_) => Attempt::unfinished_in_debugger(name, &debuggers_ending),
    })
}

/// Its code also moves down to the documentation's own lines, which is where a debugger looks.
fn adapted(doctest: &Doctest) -> Doctest {
    let padding = "\n".repeat(doctest.line_shift.try_into().unwrap_or(0));
    let renamed = with_main_renamed(&doctest.source, OWN_MAIN).filter(|_| !doctest.uses_libtest);
    let source = renamed.map_or(doctest.source.clone(), |source| source + &recording_main());
    Doctest { source: padding + &source, line_shift: doctest.line_shift.min(0), ..doctest.clone() }
}

/// It empties the file first, since a debugger may start the program again.
fn recording_main() -> String {
    format!(
        r#"
extern crate std as ztrial_std;
fn main() {{
    use ztrial_std::process::{{ExitCode, Termination, exit}};
    let file = ztrial_std::env::var_os("{END_VARIABLE}").unwrap_or_default();
    let _ = ztrial_std::fs::write(&file, "");
    let code = match ztrial_std::panic::catch_unwind(|| Termination::report({OWN_MAIN}())) {{
        Ok(code) if code == ExitCode::SUCCESS => 0,
        Ok(_) => 1,
        Err(_) => 101,
    }};
    let _ = ztrial_std::fs::write(&file, ztrial_std::format!("{{}}", code));
    exit(code)
}}
"#
    )
}

//! Guesses from a run's failures which flag would help. A guess decides no verdict.

use std::path::Path;

use ztrial_engine::{Cause, Diagnosis, HarnessKind, Outcome, Row, RunOptions};
use ztrial_schema::{Status, TestError};

use crate::input;
use crate::terminal::Hint;

/// What shows that code was given arguments which it does not know.
const SIGNS_OF_ARGUMENTS: [&str; 13] = [
    "--test-threads",
    "--nocapture",
    "--color=never",
    "--ztrial-request",
    "args()",
    "args_os()",
    "unexpected argument",
    "unexpected flag",
    "unknown argument",
    "unknown flag",
    "unknown option",
    "unrecognized option",
    "invalid option",
];
/// What shows that another process has done a set-up already.
const SIGNS_OF_SET_UP: [&str; 7] = [
    "alreadyexists",
    "already exists",
    "file exists",
    "already in use",
    "instance has previously been poisoned",
    "call_once(",
    "get_or_init(",
];
/// What shows that another process was using the same port, file or lock.
const SIGNS_OF_A_CLASH: [&str; 9] = [
    "addrinuse",
    "already in use",
    "alreadyexists",
    "already exists",
    "file exists",
    "is locked",
    "wouldblock",
    "resource busy",
    "directory not empty",
];
/// libtest says this when a target runner adds a flag that ztrial gives too.
const REPEATED_FLAG: &str = "given more than once";
/// This many failures are looked into, and this many lines of code up to each one's panic.
const MOST_FAILURES: usize = 200;
const LINES_OF_CODE: usize = 5;
const MAX_SOURCE_MEBIBYTES: u64 = 4;

/// The places of failures are relative to `source_root`.
pub(crate) fn hints_for(outcome: &Outcome, options: &RunOptions, source_root: &Path) -> Vec<Hint> {
    let (was_diagnosed, was_repeated) = (options.diagnose, options.repeat.is_some());
    let rows = outcome.rows();
    let failures = || rows.iter().filter(|row| row.result().status() == Status::Failed);
    let had_company = |row: &Row| outcome.batch_of(row).is_some();
    let was_isolated = |row: &&Row| {
        !outcome.ran_as_under_cargo(row) && outcome.harness_of(row) != Some(HarnessKind::Rustdoc)
    };
    let isolated_tests = failures().filter(was_isolated).filter(|row| row.is_test());
    let evidence: Vec<String> =
        isolated_tests.take(MOST_FAILURES).map(|row| evidence_of(row, source_root)).collect();
    let shows =
        |signs: &[&str]| evidence.iter().any(|text| signs.iter().any(|sign| text.contains(sign)));
    let repeats_a_flag = |row: &Row| {
        !row.is_test() && row.result().output().is_some_and(|text| text.contains(REPEATED_FLAG))
    };

    // A retry has a process of its own.
    let passed_on_a_retry =
        |row: &Row| row.result().is_flaky() && had_company(row) && !was_repeated;
    let passes_alone = |row: &Row| row.diagnosis().is_some() || passed_on_a_retry(row);
    let may_have_clashed = |row: &Row| {
        let shows_a_clash = || {
            let text = evidence_of(row, source_root);
            SIGNS_OF_A_CLASH.iter().any(|sign| text.contains(sign))
        };
        row.overlapped() && (row.diagnosis() == Some(&Diagnosis::NotReproduced) || shows_a_clash())
    };
    let may_pass_alone = |row: &Row| had_company(row) && !passes_alone(row) && !was_diagnosed;
    let candidates = [
        (Hint::PassesAlone, rows.iter().any(passes_alone)),
        (Hint::Diagnose, failures().any(may_pass_alone)),
        (Hint::OutOfFocus, rows.iter().any(|row| row.cause() == Cause::OutOfFocus)),
        (Hint::Overlap, failures().take(MOST_FAILURES).any(may_have_clashed)),
        (
            Hint::Arguments,
            shows(&SIGNS_OF_ARGUMENTS) || failures().filter(was_isolated).any(repeats_a_flag),
        ),
        (Hint::SetUpOnce, shows(&SIGNS_OF_SET_UP)),
    ];
    candidates.into_iter().filter(|(_, fits)| *fits).map(|(hint, _)| hint).collect()
}

/// Whether some failure speaks of a file that is missing.
pub(crate) fn lacks_a_file(outcome: &Outcome, source_root: &Path) -> bool {
    let failures = outcome.rows().iter().filter(|row| row.result().status() == Status::Failed);
    failures.take(MOST_FAILURES).any(|row| evidence_of(row, source_root).contains("no such file"))
}

/// The failure's text and the code at its place, in lower case.
fn evidence_of(row: &Row, source_root: &Path) -> String {
    let result = row.result();
    let code = result.location().and_then(|place| {
        let file = Some(source_root.join(place.file())).filter(|file| file.is_file())?;
        let source = input::read_text(&file, MAX_SOURCE_MEBIBYTES).ok()?;
        let last = place.line() as usize;
        let lines = source.lines().take(last).skip(last.saturating_sub(LINES_OF_CODE));
        // The lines before may be another test's.
        let text = lines.collect::<Vec<_>>().join("\n");
        text.rsplit("#[test]").next().map(str::to_owned)
    });
    let message = result.error().map_or("", TestError::message);
    [message, result.output().unwrap_or_default(), &code.unwrap_or_default()]
        .join("\n")
        .to_lowercase()
}

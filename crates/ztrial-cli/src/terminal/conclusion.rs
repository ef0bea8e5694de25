//! The end of a run: each failure in full, then the totals.

use ztrial_schema::{Counts, Status, TestResult};

use super::text::{colours_only, counted, duration, plain};
use super::{BAD, FAINT, GOOD, INFO, WARY, headed, hint, row_line, say, tally};
use crate::engine::Row;
use crate::rerun::Reruns;
use crate::session::{Outcome, Session};

/// The recap under the details names at most this many failures.
const MAX_RECAP: usize = 30;

pub(crate) fn conclude(session: &Session, outcome: &Outcome) {
    let harness = &session.flags.harness;
    let mut reruns = Reruns::new(session, &outcome.plan);
    let results = || outcome.rows.iter().map(|row| &row.result);
    // A test that never started has nothing to show, and there may be thousands.
    let has_story = |row: &&Row| {
        let result = &row.result;
        !result.status().is_green() && (result.attempts() > 0 || result.duration().get() > 0.0)
    };
    let red: Vec<&Row> = outcome.rows.iter().filter(has_story).collect();

    for row in outcome.rows.iter().filter(|row| row.result.status().is_green()) {
        if let Some(failure) = &row.earlier_failure {
            say(&format!("\n{}{}", row_line(&row.result), details(failure)));
        } else if harness.show_output && row.result.output().is_some() {
            show_row(&row.result);
        }
    }
    for row in &red {
        show_row(&row.result);
        for (heading, command) in reruns.commands(row) {
            say(&headed(INFO, heading, &plain(&command)));
        }
    }

    if !red.is_empty() {
        say("");
    }
    for same in outcome.leaks.chunk_by(|a, b| a == b) {
        let (suite, program) = (plain(&same[0].suite), plain(&same[0].program));
        let copies =
            if same.len() > 1 { format!(" ({} of them)", same.len()) } else { String::new() };
        say(&headed(
            WARY,
            "LEAK",
            &format!("{suite} leaked a running `{program}`{copies}, which was killed"),
        ));
    }
    if red.len() > 1 {
        red.iter().take(MAX_RECAP).for_each(|row| say(&row_line(&row.result)));
        if red.len() > MAX_RECAP {
            say(&headed(BAD, "...", &format!("and {} more, above", red.len() - MAX_RECAP)));
        }
    }

    let counts: Counts = results().map(TestResult::status).collect();
    let flaky = match results().filter(|result| result.is_flaky()).count() {
        0 => String::new(),
        count => format!(" {WARY}({count} flaky){WARY:#}"),
    };
    let heading = if outcome.interrupted { "Interrupted" } else { "Summary" };
    let (tests, time) = (counted(counts.total(), "test"), duration(outcome.duration));
    let style = if counts.is_green() { GOOD } else { BAD };
    say(&headed(style, heading, &format!("{tests} in {time}: {}{flaky}", tally(counts))));
    match outcome.shard {
        Some(shard) if outcome.rows.is_empty() => hint(&format!("shard {shard} has no tests")),
        None if outcome.rows.is_empty() => {
            hint("no selected test failed in its last run, so there is nothing to rerun")
        }
        _ => {}
    }
    if red.iter().any(|row| row.company.is_some()) && !session.flags.diagnose {
        hint("if a test passes alone, `--diagnose` looks for the earlier one that breaks it");
    }
    if results().any(|row| row.status() == Status::Skipped && row.reason() == Some("filtered")) {
        hint("`only` or `matching` in a suite left tests out; --forbid-only names each `only`");
    }
    if red.iter().any(|row| row.overlapped && row.result.status() == Status::Failed) {
        hint(
            "if tests share a port, file or lock, `--isolate binary` keeps a package's processes apart",
        );
    }
}

/// Prints a row with its output, its error and its location.
pub(crate) fn show_row(result: &TestResult) {
    say(&format!("\n{}{}", row_line(result), details(result)));
}

/// Each line starts with its line feed.
fn details(result: &TestResult) -> String {
    let output = result.output().unwrap_or_default().trim_matches('\n');
    let mut lines: Vec<String> =
        output.lines().map(|line| format!("{FAINT}  |{FAINT:#} {}", colours_only(line))).collect();
    // A panic's message is in the output already.
    if let Some(error) = result.error().filter(|error| !output.contains(error.message())) {
        let message = plain(error.message()).replace('\n', &format!("\n{:13}", ""));
        lines.push(headed(BAD, "Cause", &message));
    }
    lines.extend(result.location().map(|at| headed(INFO, "At", &plain(&at.to_string()))));
    lines.iter().flat_map(|line| ["\n", line]).collect()
}

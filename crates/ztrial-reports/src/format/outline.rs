//! What the formats for people have in common: an order, and words.

use std::cmp::Reverse;
use std::fmt::Write;
use std::time::SystemTime;

use ztrial_schema::{Counts, Document, Millis, RunInfo, Status, TestError, TestResult};

/// The rows with their numbers from 1: failures, unavailable, flaky, skipped, and last the passes.
pub(super) fn by_urgency(document: &Document) -> Vec<(usize, &TestResult)> {
    let mut rows: Vec<_> = (1..).zip(document.results()).collect();
    rows.sort_by_key(|(_, row)| Group::of(row));
    rows
}

/// The rows that belong under one heading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    Failed,
    Unavailable,
    Flaky,
    Skipped,
    Passed,
}

impl Group {
    pub(super) fn of(row: &TestResult) -> Self {
        match row.status() {
            Status::Passed if row.is_flaky() => Self::Flaky,
            Status::Passed => Self::Passed,
            Status::Skipped => Self::Skipped,
            Status::Unavailable => Self::Unavailable,
            _ => Self::Failed,
        }
    }

    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::Failed => "Failed",
            Self::Unavailable => "Unavailable",
            Self::Flaky => "Passed on a retry",
            Self::Skipped => "Skipped",
            Self::Passed => "Passed",
        }
    }
}

/// The longest tests with their numbers from 1, longest first.
pub(super) fn slowest(document: &Document, count: usize) -> Vec<(usize, &TestResult)> {
    let mut rows: Vec<_> = (1..).zip(document.results()).collect();
    rows.retain(|(_, row)| row.duration().get() > 0.0);
    rows.sort_by_cached_key(|(_, row)| Reverse(row.duration().to_duration()));
    rows.truncate(count);
    rows
}

/// The run's outcome in a few words, and the status whose colour they take.
pub(super) fn headline(counts: Counts) -> (String, Status) {
    match counts {
        Counts { failed: 1.., .. } => {
            (format!("{} of {} failed", counts.failed, tests(counts.total())), Status::Failed)
        }
        Counts { unavailable: 1.., .. } => {
            (format!("{} could not run", tests(counts.unavailable)), Status::Unavailable)
        }
        Counts { passed: 0, .. } => ("No test ran".into(), Status::Skipped),
        _ => (format!("{} passed", tests(counts.passed)), Status::Passed),
    }
}

pub(super) fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}

/// The four totals, each with its word.
pub(super) fn totals(counts: Counts) -> [(Status, usize); 4] {
    [
        (Status::Passed, counts.passed),
        (Status::Failed, counts.failed),
        (Status::Skipped, counts.skipped),
        (Status::Unavailable, counts.unavailable),
    ]
}

pub(super) fn word(status: Status) -> &'static str {
    if status == Status::Unavailable { "unavailable" } else { status.as_str() }
}

pub(super) fn duration(millis: Millis) -> String {
    let seconds = millis.to_duration().as_secs();
    match seconds {
        0 => format!("{} ms", (millis.get() * 100.0).round() / 100.0),
        1..60 => format!("{:.2} s", millis.get() / 1000.0),
        _ => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// Says that some results are those of an earlier run, or that the document is only part of one.
pub(super) fn notes(document: &Document) -> String {
    let shard = document.shard().map(|shard| format!("; only shard {shard}"));
    cached_note(document) + &shard.unwrap_or_default()
}

pub(super) fn cached_note(document: &Document) -> String {
    match document.results().iter().filter(|row| row.is_cached()).count() {
        0 => String::new(),
        count => format!("; {count} cached"),
    }
}

/// The errors of a row's failed attempts, without those that repeat the one before or its own.
pub(super) fn other_errors(row: &TestResult) -> Vec<&TestError> {
    let mut errors: Vec<_> = row.failed_attempts().iter().filter_map(TestResult::error).collect();
    errors.retain(|&error| Some(error) != row.error());
    errors.dedup();
    errors
}

/// A line that says which run this is. Shards and other runs of the same things share one.
pub(super) fn origins(document: &Document) -> Vec<String> {
    let mut runs: Vec<&RunInfo> = document.runs().iter().collect();
    let subject = |run: &'_ RunInfo| {
        let commit = run.commit().map(|commit| {
            let changes =
                if run.has_uncommitted_changes() { " with uncommitted changes" } else { "" };
            format!("commit {commit}{changes}")
        });
        (run.project().map(str::to_owned), commit, run.toolchain().map(str::to_owned))
    };
    runs.sort_by_key(|run| (subject(run), run.started_at()));
    runs.dedup_by_key(|run| subject(run));
    let line = |run: &RunInfo| {
        let (project, commit, toolchain) = subject(run);
        let date = timestamp(run.started_at()).replace('T', " ").replace('Z', " UTC");
        let parts = [project, commit, Some(date), toolchain];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    };
    runs.into_iter().map(line).collect()
}

/// `2026-01-31T09:30:00Z`, or nothing for a time past the year 9999.
pub(super) fn timestamp(time: SystemTime) -> String {
    let mut text = String::new();
    let _ = write!(text, "{}", humantime::format_rfc3339_seconds(time));
    text
}

/// The setting that would have disclosed the row's own failure text, if that is left out. Not every
/// document says so, but a failure without any cause must have had a text.
pub(super) fn withholding(row: &TestResult) -> Option<&str> {
    let has_a_cause = row.error().is_some() || row.output().or(row.reason()).is_some();
    let is_bare = row.status() == Status::Failed && !has_a_cause;
    row.withheld().or(is_bare.then_some("--include-errors"))
}

/// The same for any row or attempt.
pub(super) fn withholding_in(document: &Document) -> Option<&str> {
    with_attempts(document).find_map(withholding)
}

/// The notice, but only if the document itself says that text is left out. It is for the formats
/// that are otherwise the JavaScript package's.
pub(super) fn stated_as_withheld_in(document: &Document) -> Option<String> {
    with_attempts(document).find_map(TestResult::withheld).map(withheld_notice)
}

pub(super) fn withheld_notice(setting: &str) -> String {
    format!("The failure text is left out of this report; run the tests with {setting} to get it.")
}

fn with_attempts(document: &Document) -> impl Iterator<Item = &TestResult> {
    document.results().iter().flat_map(|row| std::iter::once(row).chain(row.failed_attempts()))
}

//! What the formats for people have in common: an order, and words.

use std::cmp::Reverse;

use ztrial_schema::{Counts, Document, Millis, Status, TestError, TestResult};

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

/// Each line break becomes a space.
pub(super) fn one_line(text: &str) -> String {
    text.replace(['\r', '\n'], " ")
}

/// Each line starts with two spaces, whatever ended the one before.
pub(super) fn indented(text: &str) -> String {
    format!("  {}", text.replace("\r\n", "\n").replace(['\r', '\n'], "\n  "))
}

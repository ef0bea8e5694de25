//! The formats with a line per row: TAP, and the plain listing.

use std::io::{self, Write};

use ztrial_schema::{Document, Status, TestResult};

use super::outline::{self, indented, one_line};
use super::withholding;
use crate::LogGuard;

pub(super) fn write_tap(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "TAP version 13")?;
    for ((new_suite, row), number) in with_suite_changes(document).zip(1..) {
        if let Some(suite) = new_suite {
            writeln!(out, "# {}", tap_text(suite))?;
        }
        let verdict = if row.status().is_green() { "ok" } else { "not ok" };
        write!(out, "{verdict} {number} - {}", tap_text(row.name()))?;
        match (row.status(), row.reason().filter(|reason| !reason.is_empty())) {
            (Status::Skipped, Some(reason)) => writeln!(out, " # SKIP {}", tap_text(reason))?,
            (Status::Skipped, None) => writeln!(out, " # SKIP")?,
            (Status::Unavailable, _) => writeln!(out, " # environment-unavailable")?,
            _ if row.is_cached() => writeln!(out, " # cached")?,
            _ => writeln!(out)?,
        }
    }
    writeln!(out, "1..{}", document.results().len())
}

/// Keeps text on one line, and keeps a `#` in it from starting a directive such as `# TODO`.
fn tap_text(text: &str) -> String {
    one_line(text).replace('\\', r"\\").replace('#', r"\#")
}

/// It is what a CI job's log gets.
pub(super) fn write_pretty(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let mut guard = LogGuard::new();
    let mut line = |text: String| out.write_all(&guard.defuse((text + "\n").as_bytes()));
    for (new_suite, row) in with_suite_changes(document) {
        if let Some(suite) = new_suite {
            line(one_line(suite))?;
        }
        let mark = match row.status() {
            Status::Passed => '✓',
            Status::Skipped => '○',
            _ => '✗',
        };
        let cached = if row.is_cached() { ", cached" } else { "" };
        line(format!("{mark} {} ({}ms{cached})", one_line(row.name()), row.duration()))?;
        if let Some(error) = row.error() {
            line(indented(error.message()))?;
        }
        for error in outline::other_errors(row) {
            line(indented(&format!("A failed attempt: {}", error.message())))?;
        }
    }
    if let Some(notice) = withholding::stated_notice(document) {
        line(format!("\n{}", one_line(&notice)))?;
    }
    let cached = outline::cached_note(document);
    line(format!("\n{}{cached} ({}ms)", document.counts(), document.duration()))
}

/// Each row, with its suite if that differs from the row before. Names repeat across suites.
fn with_suite_changes(document: &Document) -> impl Iterator<Item = (Option<&str>, &TestResult)> {
    document.results().iter().scan(None, |previous, row| {
        let changed = std::mem::replace(previous, row.suite()) != row.suite();
        Some((row.suite().filter(|_| changed), row))
    })
}

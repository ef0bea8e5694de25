//! The lines that all displays share. They hold colour codes, which printing may strip.

use anstyle::{AnsiColor, Style};
use ztrial_schema::{Counts, Status, TestResult};

use super::text::{colours_only, duration, lines_of, one_line, plain};

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARY: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const INFO: Style = AnsiColor::Cyan.on_default().bold();
pub(super) const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// A line in Cargo's layout: a word at the right of a margin, then the text.
pub(super) fn headed(style: Style, heading: &str, text: &str) -> String {
    format!("{style}{heading:>12}{style:#} {text}")
}

pub(super) fn warning_line(text: &str) -> String {
    format!("{WARY}warning{WARY:#}: {}", plain(text))
}

pub(super) fn hint_line(text: &str) -> String {
    format!("{INFO}hint{INFO:#}: {text}")
}

pub(super) fn title(suite: Option<&str>, name: &str) -> String {
    let suite = suite.map_or(String::new(), |suite| format!("{} ", one_line(suite)));
    format!("{suite}{STRONG}{}{STRONG:#}", one_line(name))
}

/// A row on one line: its verdict, its name, and why.
pub(super) fn row_line(result: &TestResult) -> String {
    let (style, word) = match result.status() {
        Status::Passed if result.is_flaky() => (WARY, "FLAKY"),
        Status::Passed => (GOOD, "PASS"),
        Status::Skipped => (WARY, "SKIP"),
        Status::Unavailable => (BAD, "UNAVAILABLE"),
        _ => (BAD, "FAIL"),
    };
    line_under(style, word, result)
}

/// The same with `word` in the place of the verdict.
pub(super) fn line_under(style: Style, word: &str, result: &TestResult) -> String {
    let mut notes = Vec::new();
    if let Some(reason) = result.reason() {
        notes.push(one_line(reason));
    }
    if result.attempts() > 1 {
        notes.push(format!("{} attempts", result.attempts()));
    }
    if result.attempts() > 0 {
        notes.push(duration(result.duration().to_duration()));
    }
    if result.is_cached() {
        notes.push("cached".into());
    }
    let mut text = title(result.suite(), result.name());
    if !notes.is_empty() {
        text += &format!(" {FAINT}({}){FAINT:#}", notes.join(", "));
    }
    headed(style, word, &text)
}

/// A row's output, its error and its location.
pub(super) fn details(result: &TestResult) -> Vec<String> {
    let output = result.output().unwrap_or_default().trim_matches('\n');
    let quoted = |line| format!("{FAINT}  |{FAINT:#} {}", colours_only(line));
    let mut lines: Vec<String> = lines_of(output).map(quoted).collect();
    // A panic's message is in the output already.
    if let Some(error) = result.error().filter(|error| !output.contains(error.message())) {
        let indented =
            Vec::from_iter(lines_of(&plain(error.message()))).join(&format!("\n{:13}", ""));
        lines.push(headed(BAD, "Cause", &indented));
    }
    lines.extend(place_line(result));
    lines
}

pub(super) fn place_line(result: &TestResult) -> Option<String> {
    Some(headed(INFO, "At", &one_line(&result.location()?.to_string())))
}

/// A row's line, and its details below that.
pub(super) fn in_full(result: &TestResult) -> String {
    [vec![row_line(result)], details(result)].concat().join("\n")
}

/// What follows a tally, if `count` of its passes were reused.
pub(super) fn cached_note(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" {INFO}({count} cached){INFO:#}") }
}

/// The passes, and each other count that is not zero, in its colour.
pub(super) fn tally(counts: Counts) -> String {
    let mut text = format!("{} passed", counts.passed);
    for (count, word, style) in [
        (counts.failed, "failed", BAD),
        (counts.unavailable, "unavailable", BAD),
        (counts.skipped, "skipped", WARY),
    ] {
        if count > 0 {
            text += &format!(", {style}{count} {word}{style:#}");
        }
    }
    text
}

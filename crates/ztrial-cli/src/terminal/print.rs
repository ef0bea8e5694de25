//! Writes to stderr.

use std::io::Write;

use ztrial_schema::TestResult;

use super::lines::{BAD, GOOD, headed, hint_line, in_full, warning_line};
use super::text::plain;

pub(super) fn has_color() -> bool {
    anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
}

/// Writes lines to stderr. If nobody is reading, the exit status still tells the result.
pub(super) fn say(lines: &str) {
    let _ = writeln!(anstream::stderr().lock(), "{lines}");
}

pub(crate) fn status(heading: &str, text: &str) {
    say(&headed(GOOD, heading, &plain(text)));
}

pub(crate) fn log(text: &str) {
    say(&plain(text));
}

pub(crate) fn error(text: &str) {
    say(&format!("{BAD}error{BAD:#}: {}", plain(text)));
}

pub(crate) fn warning(text: &str) {
    say(&warning_line(text));
}

pub(crate) fn hint(text: &str) {
    say(&hint_line(text));
}

/// Prints a row with its output, its error and its location.
pub(crate) fn show_row(result: &TestResult) {
    say(&format!("\n{}", in_full(result)));
}

//! Writes to stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ztrial_reports::LogGuard;
use ztrial_schema::TestResult;

use super::lines::{BAD, GOOD, headed, hint_line, in_full, warning_line};
use super::text::plain;

/// It follows all that goes to stderr, which may be a CI job's log.
static GUARD: Mutex<LogGuard> = Mutex::new(LogGuard::new());

pub(super) fn has_color() -> bool {
    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}

/// Writes lines to stderr. If nobody is reading, the exit status still tells the result.
pub(super) fn say(lines: &str) {
    // The guard must see the text as it is written, which may be without its colours.
    let text = format!("{lines}\n");
    let text = if has_color() { text } else { anstream::adapter::strip_str(&text).to_string() };
    let _ = io::stderr().write_all(&guard().defuse(text.as_bytes()));
}

/// Passes on what Cargo or a test writes. Only a CI job's log gets it changed.
pub(super) fn pass_on(bytes: &[u8]) {
    let is_a_log = std::env::var_os("GITHUB_ACTIONS").or(std::env::var_os("CI")).is_some();
    let defused = guard().defuse(bytes);
    let shown = if is_a_log && !io::stderr().is_terminal() { &defused } else { bytes };
    let _ = io::stderr().write_all(shown);
}

/// Writes a command of our own for the CI runner.
pub(crate) fn command(line: &str) {
    let _ = writeln!(io::stderr(), "{}", plain(line));
    guard().defuse(b"\n");
}

fn guard() -> MutexGuard<'static, LogGuard> {
    GUARD.lock().unwrap_or_else(PoisonError::into_inner)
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

//! Finds a failure's message and place in a test's output. None of this decides a verdict.

use std::sync::LazyLock;

use regex_lite::Regex;
use ztrial_schema::Location;

static HEADING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^thread '(.*)'(?: \(\d+\))? panicked at (.+):$").ok());

pub(super) struct Panic {
    pub(super) message: String,
    pub(super) location: Location,
}

struct Heading<'a> {
    thread: &'a str,
    location: Location,
}

/// The last panic on the test's own thread, or else on any thread.
pub(super) fn last_panic(test: &str, output: &str) -> Option<Panic> {
    let lines: Vec<&str> = output.lines().collect();
    let headings = lines.iter().enumerate().filter_map(|(at, line)| Some((at, heading(line)?)));
    let (at, chosen) = headings.max_by_key(|(at, heading)| (heading.thread == test, *at))?;
    let message: Vec<&str> =
        lines[at + 1..].iter().copied().take_while(|line| !ends_a_message(line)).collect();
    Some(Panic { message: message.join("\n").trim_end().to_owned(), location: chosen.location })
}

/// What libtest prints for a test that returned an `Err`.
pub(super) fn returned_error(output: &str) -> Option<&str> {
    let on_a_later_line = output.rsplit_once("\nError: ").map(|(_, error)| error);
    on_a_later_line.or_else(|| output.strip_prefix("Error: ")).map(str::trim_end)
}

/// The place of a `should_panic` test that did not panic.
pub(super) fn declared_at(explanation: &str) -> Option<Location> {
    location(explanation.strip_prefix("test did not panic as expected at ")?)
}

fn heading(line: &str) -> Option<Heading<'_>> {
    if !line.starts_with("thread '") {
        return None;
    }
    let parts = HEADING.as_ref()?.captures(line)?;
    Some(Heading { thread: parts.get(1)?.as_str(), location: location(&parts[2])? })
}

fn ends_a_message(line: &str) -> bool {
    line.starts_with("note: run with `RUST_BACKTRACE=")
        || line.starts_with("stack backtrace:")
        || heading(line).is_some()
}

/// Reads `FILE:LINE:COLUMN`.
fn location(text: &str) -> Option<Location> {
    let mut parts = text.rsplitn(3, ':');
    let column = parts.next()?.parse().ok()?;
    let line = parts.next()?.parse().ok()?;
    Some(Location::new(parts.next()?, line, Some(column)))
}

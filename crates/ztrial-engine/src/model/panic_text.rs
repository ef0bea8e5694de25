//! Finds a failure's message and place in a test's output. None of this decides a verdict.

use std::sync::LazyLock;

use regex::Regex;
use ztrial_schema::Location;

use super::escapes::without_escapes;

static HEADING: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^thread '(.*)'(?: \([0-9]+\))? panicked at (.+):$").ok());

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

/// Whether the last words are those of Rust's handler for a stack overflow.
pub(super) fn tells_of_stack_overflow(output: &str) -> bool {
    output.lines().rev().take(3).any(|line| line.starts_with("fatal runtime error: stack overflow"))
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

/// The place of the user's assertion, if `place` is in insta's own code.
pub(super) fn users_place(place: Location, output: &str) -> Location {
    // Cargo gives rustc only the workspace's own files by relative paths.
    let is_in_insta = place.file().starts_with('/') && place.file().contains("/insta");
    // insta names the assertion above each difference that it finds.
    let source_in = |line: &str| {
        let (file, number) = line.strip_prefix("Source: ")?.trim_end().rsplit_once(':')?;
        Some(Location::new(file, number.parse().ok()?, None))
    };
    let of_assertion = || without_escapes(output).lines().rev().find_map(source_in);
    is_in_insta.then(of_assertion).flatten().unwrap_or(place)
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

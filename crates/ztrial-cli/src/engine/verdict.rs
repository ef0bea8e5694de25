//! Words what happened to a test as a row.

use std::sync::LazyLock;

use regex_lite::Regex;
use ztrial_schema::{Location, Status, TestError, TestResult};

use super::Ending;
use crate::platform;

/// The name of a row that belongs to a test binary, not to any test in it.
const PROCESS: &str = "(process)";
pub(super) const CANCELLED: &str = "cancelled";
pub(super) const BAIL: &str = "bail";

pub(super) fn passed(name: &str, output: String) -> TestResult {
    TestResult::new(name, Status::Passed).with_output(non_empty(output))
}

pub(super) fn ignored(name: &str, reason: Option<String>) -> TestResult {
    let reason = reason.and_then(non_empty).unwrap_or_else(|| "declared-skip".into());
    TestResult::new(name, Status::Skipped).with_attempts(0).with_reason(reason)
}

/// A test that should have run, and did not.
pub(super) fn not_run(name: &str, reason: &str) -> TestResult {
    TestResult::new(name, Status::Unavailable).with_attempts(0).with_reason(reason.to_owned())
}

/// The row that keeps an interrupted run from being green when no test was cut short.
pub(crate) fn cancelled_run() -> TestResult {
    not_run("(run)", CANCELLED)
}

/// A test that its harness reported as failed, perhaps with an `explanation`.
pub(super) fn failed(name: &str, explanation: Option<String>, output: String) -> TestResult {
    let panic = last_panic(name, &output);
    let returned = || Some(format!("\n{output}").rsplit_once("\nError: ")?.1.trim_end().to_owned());
    let (error, location) = match (explanation, panic) {
        (Some(text), panic) => {
            let declared = || location(text.strip_prefix("test did not panic as expected at ")?);
            let at = panic.map(|(_, at)| at).or_else(declared);
            (TestError::new("ShouldPanic", text), at)
        }
        (None, Some((message, at))) => (TestError::new("Panic", message), Some(at)),
        (None, None) => {
            (TestError::new("Error", returned().unwrap_or_else(|| "the test failed".into())), None)
        }
    };
    let row = TestResult::new(name, Status::Failed).with_error(error).with_location(location);
    row.with_output(non_empty(output))
}

/// A test during which its process ended.
pub(super) fn died(name: &str, ending: &Ending, output: String) -> TestResult {
    let (kind, reason, what) = describe(ending);
    let message = match ending {
        Ending::Stopped => return not_run(name, CANCELLED).with_output(non_empty(output)),
        Ending::TimedOut(_) => format!("the test {what}"),
        _ => format!("the process {what} before the test had finished"),
    };
    let location = last_panic(name, &output).map(|(_, at)| at);
    failure(name, TestError::new(kind, message), reason, output).with_location(location)
}

/// A test that is a whole process, and that did not exit with success.
pub(super) fn exited_badly(name: &str, ending: &Ending, output: String) -> TestResult {
    match ending {
        // The code of a panic in `main`.
        Ending::Exited(status) if status.code() == Some(101) => failed(name, None, output),
        Ending::Exited(_) => process_fault(ending, "", output).with_name(name),
        _ => died(name, ending, output),
    }
}

/// A binary that ended in a way that no test explains. `when` completes the sentence.
pub(crate) fn process_fault(ending: &Ending, when: &str, output: String) -> TestResult {
    let (kind, reason, what) = describe(ending);
    let message = format!("the process {what} {when}").trim_end().to_owned();
    failure(PROCESS, TestError::new(kind, message), reason, output)
}

/// A binary that did not keep to its harness's protocol.
pub(super) fn protocol_fault(error: TestError, output: String) -> TestResult {
    failure(PROCESS, error, "protocol".into(), output)
}

fn failure(name: &str, error: TestError, reason: String, output: String) -> TestResult {
    let row = TestResult::new(name, Status::Failed).with_error(error).with_reason(reason);
    row.with_output(non_empty(output))
}

/// The kind of error, the public reason, and the verb phrase for an ending.
fn describe(ending: &Ending) -> (&'static str, String, String) {
    match ending {
        Ending::Exited(status) => match platform::signal_name(*status) {
            Some(signal) => {
                ("Signal", format!("killed by {signal}"), format!("was killed by {signal}"))
            }
            None => {
                let exited = format!("exited with code {}", status.code().unwrap_or_default());
                ("Exit", exited.clone(), exited)
            }
        },
        Ending::TimedOut(limit) => (
            "Timeout",
            "timeout".into(),
            format!("timed out at its limit of {} ms", limit.as_millis()),
        ),
        Ending::Stopped => ("Stopped", CANCELLED.into(), "was stopped".into()),
        Ending::Failed(error) => {
            ("Spawn", "could not be run".into(), format!("could not be run ({error})"))
        }
    }
}

fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// The message and place of the last panic on the test's own thread, or else on any thread.
fn last_panic(name: &str, output: &str) -> Option<(String, Location)> {
    static HEADING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^thread '(.*)'(?: \(\d+\))? panicked at (.+):$").ok());
    let heading = HEADING.as_ref()?;
    let lines: Vec<&str> = output.lines().collect();
    let candidates = lines.iter().enumerate().filter(|(_, line)| line.starts_with("thread '"));
    let panics = candidates.filter_map(|(at, line)| {
        let parts = heading.captures(line)?;
        Some((&parts[1] == name, at, location(&parts[2])?))
    });
    let (_, at, place) = panics.max_by_key(|&(own_thread, at, _)| (own_thread, at))?;
    let ends_message = |line: &str| {
        ["note: run with `RUST_BACKTRACE=", "stack backtrace:"]
            .iter()
            .any(|end| line.starts_with(end))
            || (line.starts_with("thread '") && heading.is_match(line))
    };
    let message: Vec<&str> =
        lines[at + 1..].iter().copied().take_while(|l| !ends_message(l)).collect();
    Some((message.join("\n").trim_end().to_owned(), place))
}

fn location(text: &str) -> Option<Location> {
    let mut parts = text.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Location::new(parts.next()?, line, Some(column)))
}

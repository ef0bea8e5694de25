//! Prints a run as libtest does, since tools read that text.

use std::io::{self, Write};

use serde_json::json;
use ztrial_schema::{RunSummary, Status, TestResult};

use super::arguments::{Arguments, Format};

const TERSE_WIDTH: usize = 87;

pub(super) struct Printer {
    format: Format,
    colour: bool,
    /// The panic hook printed nothing, so the messages belong in the list of failures.
    silent_panics: bool,
    rows: usize,
}

impl Printer {
    pub(super) fn new(arguments: &Arguments, silent_panics: bool) -> Self {
        Self { format: arguments.format, colour: arguments.colour, silent_panics, rows: 0 }
    }

    pub(super) fn list<'a>(&self, names: impl ExactSizeIterator<Item = &'a str>) -> io::Result<()> {
        let count = names.len();
        let mut text: String = names.flat_map(|name| [name, ": test\n"]).collect();
        if self.format != Format::Terse {
            text += &format!("\n{}, 0 benchmarks\n", tests(count));
        }
        print(&text)
    }

    pub(super) fn begin(&self, count: usize) -> io::Result<()> {
        match self.format {
            Format::Json => {
                event(&json!({"type": "suite", "event": "started", "test_count": count}))
            }
            _ => print(&format!("\nrunning {}\n", tests(count))),
        }
    }

    pub(super) fn row(&mut self, row: &TestResult) -> io::Result<()> {
        self.rows += 1;
        let (word, letter) = match row.status() {
            Status::Passed => ("ok", "."),
            Status::Skipped => ("ignored", "i"),
            _ => ("FAILED", "F"),
        };
        let name = row.name();
        match self.format {
            Format::Pretty => {
                let note = match row.reason() {
                    Some(reason) if row.status() == Status::Skipped => format!(", {reason}"),
                    _ if row.is_flaky() => format!(" (flaky, attempt {})", row.attempts()),
                    _ => String::new(),
                };
                print(&format!("test {name} ... {}{note}\n", self.paint(word, row.status())))
            }
            Format::Terse => {
                let end = if self.rows.is_multiple_of(TERSE_WIDTH) { "\n" } else { "" };
                print(&format!("{}{end}", self.paint(letter, row.status())))
            }
            Format::Json => {
                event(&json!({"type": "test", "event": "started", "name": name}))?;
                let mut ended = json!({"type": "test", "event": word.to_lowercase(), "name": name});
                match row.status() {
                    Status::Passed => {}
                    Status::Skipped => ended["message"] = row.reason().into(),
                    _ => ended["stdout"] = cause(row, true).into(),
                }
                event(&ended)
            }
        }
    }

    pub(super) fn conclude(&self, summary: &RunSummary, filtered_out: usize) -> io::Result<()> {
        let counts = summary.counts();
        let (passed, failed, ignored) =
            (counts.passed, counts.failed + counts.unavailable, counts.skipped);
        let seconds = summary.duration().to_duration().as_secs_f64();
        let (word, status) =
            if failed == 0 { ("ok", Status::Passed) } else { ("FAILED", Status::Failed) };
        if self.format == Format::Json {
            return event(&json!({
                "type": "suite", "event": word.to_lowercase(), "passed": passed, "failed": failed,
                "ignored": ignored, "measured": 0, "filtered_out": filtered_out, "exec_time": seconds,
            }));
        }
        let mut text = String::new();
        if failed > 0 {
            let red = || summary.results().iter().filter(|row| !row.status().is_green());
            text += "\nfailures:\n";
            for row in red() {
                text +=
                    &format!("\n---- {} ----\n{}\n", row.name(), cause(row, self.silent_panics));
            }
            text += "\nfailures:\n";
            text.extend(red().flat_map(|row| ["    ", row.name(), "\n"]));
        }
        let word = self.paint(word, status);
        print(&format!(
            "{text}\ntest result: {word}. {passed} passed; {failed} failed; {ignored} ignored; \
             0 measured; {filtered_out} filtered out; finished in {seconds:.2}s\n\n"
        ))
    }

    fn paint(&self, text: &str, status: Status) -> String {
        let code = match status {
            Status::Passed => 32,
            Status::Skipped => 33,
            _ => 31,
        };
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

fn cause(row: &TestResult, with_panic_message: bool) -> String {
    let at = row.location().map_or(String::new(), |location| format!(" at {location}"));
    match row.error() {
        Some(error) if error.name() != "Panic" => format!("failed{at}:\n{}", error.message()),
        Some(panic) if with_panic_message => format!("panicked{at}:\n{}", panic.message()),
        _ => format!("panicked{at}; the message is above"),
    }
}

fn tests(count: usize) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}

fn event(event: &serde_json::Value) -> io::Result<()> {
    print(&format!("{event}\n"))
}

fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

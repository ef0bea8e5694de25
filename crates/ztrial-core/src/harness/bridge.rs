//! Runs the tests that `ztrial run` asks for, and reports through events.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use ztrial_schema::suite::{OutputMark, Request};
use ztrial_schema::{EventKind, EventWriter, TestResult};

use super::Refusal;
use super::arguments::Arguments;
use crate::Runner;
use crate::execution::{self, Choice, Position, Watcher};
use crate::registry::TestEntry;

pub(super) fn serve<'a>(
    path: &Path,
    runner: &'a Runner,
    arguments: &Arguments,
    by_name: &HashMap<&str, usize>,
    choose: impl Fn(&'a TestEntry) -> Option<Choice<'a>>,
) -> Result<(), Refusal> {
    let request = Request::from_json(&std::fs::read(path)?)
        .map_err(|error| Refusal::Request(error.to_string()))?;
    let mut choices = Vec::new();
    for wanted in request.tests() {
        let found = by_name
            .get(wanted.name())
            .and_then(|&at| Some((at, choose(&runner.registry.tests[at])?)));
        let (at, mut choice) = found.ok_or_else(|| {
            let name = wanted.name();
            Refusal::Request(format!(
                "no test is named `{name}`; names must be the same in every run"
            ))
        })?;
        choice.timeout = wanted.timeout().or(choice.timeout);
        choice.retries = wanted.retries().or(choice.retries);
        choices.push((at, choice));
    }
    choices.sort_by_key(|&(at, _)| at);
    let choices: Vec<_> = choices.into_iter().map(|(_, choice)| choice).collect();

    let unset = || Refusal::Request(format!("{} is not set", EventWriter::EVENTS_VARIABLE));
    let bridge = Bridge {
        events: EventWriter::from_env()?.ok_or_else(unset)?,
        request: path,
        marks_output: !arguments.no_capture,
        failure: OnceLock::new(),
    };
    // The events have told of every row.
    let _ = execution::run(&runner.registry, &choices, &runner.settings, &bridge, &mut |_| ());
    bridge.failure.into_inner().map_or(Ok(()), |error| Err(error.into()))
}

struct Bridge<'a> {
    events: EventWriter,
    request: &'a Path,
    marks_output: bool,
    failure: OnceLock<io::Error>,
}

impl Bridge<'_> {
    fn emit(&self, event: EventKind) {
        if let Err(error) = self.events.emit(event) {
            self.failure.get_or_init(|| error);
        }
    }

    /// A test may have closed either stream. That loses its output, but not its verdict.
    fn mark(&self, mark: OutputMark<'_>) {
        if self.marks_output {
            let _ = io::stdout().flush();
            let _ = io::stderr().write_all(mark.to_string().as_bytes());
        }
    }
}

impl Watcher for Bridge<'_> {
    fn began(&self, name: &str) {
        self.mark(OutputMark::Begin(name));
    }

    fn calling(&self, position: &Position, limit: Duration) {
        self.emit(EventKind::Started {
            name: position.name.to_string(),
            attempt: position.attempt,
            retries_left: position.retries_left,
            deadline_ms: limit.as_millis().try_into().unwrap_or(u64::MAX),
        });
    }

    fn ended(&self, row: &TestResult, will_retry: bool) {
        self.mark(OutputMark::End(row.name()));
        let result = Box::new(row.clone());
        self.emit(if will_retry {
            EventKind::Retrying { result }
        } else {
            EventKind::Finished { result }
        });
    }

    fn halts(&self, abandoned_a_thread: bool) -> bool {
        abandoned_a_thread || self.failure.get().is_some() || !self.request.exists()
    }
}

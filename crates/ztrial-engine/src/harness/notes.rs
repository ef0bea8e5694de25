//! Reads the events that a test process appends to the file named by `ZTRIAL_EVENTS`.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::process::Command;

use ztrial_schema::{Event, EventKind, EventWriter, Status, TestResult};

use crate::model::{Attempt, Cause};
use crate::process::{Scratch, ScratchFile};

/// The most that one process may send. Coverage of a large application is a few megabytes.
const MAX_BYTES: u64 = 1 << 30;

pub(super) struct EventFile {
    file: ScratchFile,
    bytes_read: u64,
    /// The beginning of a line.
    unfinished: Vec<u8>,
    /// Why some event could not be read.
    problem: Option<String>,
}

impl EventFile {
    /// Makes the file, and tells `command` to write to it.
    pub(super) fn attach(scratch: &Scratch, command: &mut Command) -> io::Result<Self> {
        let file = scratch.write("events", b"")?;
        command.env(EventWriter::EVENTS_VARIABLE, file.path());
        Ok(Self { file, bytes_read: 0, unfinished: Vec::new(), problem: None })
    }

    /// The events written since the last call. With a `pid`, other processes' are dropped.
    pub(super) fn read(&mut self, pid: Option<u32>) -> Vec<Event> {
        let lines = self.read_lines().unwrap_or_else(|error| {
            self.problem = Some(error.to_string());
            Vec::new()
        });
        let mut events = Vec::new();
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            match Event::from_json(line) {
                Ok(event) if pid.is_some_and(|pid| event.pid() != pid) => {}
                Ok(event) => events.push(event),
                Err(error) => self.problem = Some(error.to_string()),
            }
        }
        events
    }

    /// The fault of the process, if some event could not be read.
    pub(super) fn fault(&self) -> Option<Attempt> {
        self.problem.as_deref().map(Attempt::unreadable_event)
    }

    fn read_lines(&mut self) -> io::Result<Vec<u8>> {
        let known = self.unfinished.len();
        let allowance = MAX_BYTES - self.bytes_read;
        self.bytes_read += self.file.read_from(self.bytes_read, allowance, &mut self.unfinished)?;
        if self.bytes_read == MAX_BYTES {
            return Err(io::Error::other("its events are over 1 GiB"));
        }
        let Some(last_end) = memchr::memrchr(b'\n', &self.unfinished[known..]) else {
            return Ok(Vec::new());
        };
        let rest = self.unfinished.split_off(known + last_end + 1);
        Ok(std::mem::replace(&mut self.unfinished, rest))
    }
}

/// What plain `#[test]`s said about themselves. A `Key` tells which test said it.
pub(super) struct Notes<Key> {
    file: EventFile,
    key_of: fn(&Event) -> Key,
    by_test: HashMap<Key, Vec<EventKind>>,
}

impl<Key: Eq + Hash> Notes<Key> {
    pub(super) fn new(file: EventFile, key_of: fn(&Event) -> Key) -> Self {
        Self { file, key_of, by_test: HashMap::new() }
    }

    pub(super) fn refresh(&mut self, pid: Option<u32>) {
        for event in self.file.read(pid) {
            self.by_test.entry((self.key_of)(&event)).or_default().push(event.into_kind());
        }
    }

    pub(super) fn fault(&self) -> Option<Attempt> {
        self.file.fault()
    }

    /// Applies a test's notes to its attempt.
    pub(super) fn apply(&mut self, key: &Key, attempt: Attempt) -> Attempt {
        self.by_test.remove(key).into_iter().flatten().fold(attempt, apply)
    }

    pub(super) fn discard(&mut self, key: &Key) {
        self.by_test.remove(key);
    }

    /// Whether a note that no test has taken would have turned a pass into something else.
    pub(super) fn has_unclaimed_verdict(&self) -> bool {
        self.by_test.values().flatten().any(|note| {
            matches!(note, EventKind::Skip { .. } | EventKind::Unavailable { fatal: true, .. })
        })
    }
}

pub(super) fn apply(attempt: Attempt, note: EventKind) -> Attempt {
    // No note explains a crash or a timeout away.
    let failed_by_itself = attempt.status() == Status::Failed
        && attempt.cause == Cause::Verdict
        && attempt.result.reason().is_none();
    attempt.map(|result| with_note(result, note, failed_by_itself))
}

fn with_note(result: TestResult, note: EventKind, failed_by_itself: bool) -> TestResult {
    match note {
        EventKind::Skip { reason } if result.status() == Status::Passed => {
            result.with_status(Status::Skipped).with_reason(reason)
        }
        EventKind::Unavailable { what, fatal }
            if failed_by_itself || (fatal && result.status().is_green()) =>
        {
            result.with_status(Status::Unavailable).with_reason(what)
        }
        EventKind::Environment { environment } => result.with_environment(environment),
        EventKind::Artifact { artifact } => {
            let artifacts = [result.artifacts(), &[artifact]].concat();
            result.with_artifacts(artifacts)
        }
        EventKind::Coverage { records } => {
            let coverage = [result.coverage().unwrap_or_default(), &records].concat();
            result.with_coverage(coverage)
        }
        _ => result,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Ending;

    #[test]
    fn a_note_changes_only_the_verdicts_that_it_can_explain() {
        let skip = || EventKind::Skip { reason: "no GPU".into() };
        let missing = |fatal| EventKind::Unavailable { what: "a database".into(), fatal };
        let passed = || Attempt::passed("a", String::new());
        let failed = || Attempt::failed("a", None, String::new());
        let crashed = || Attempt::died("a", &Ending::SUCCESS, String::new());
        for (attempt, note, expected) in [
            (passed(), skip(), Status::Skipped),
            (failed(), skip(), Status::Failed),
            (passed(), missing(false), Status::Passed),
            (passed(), missing(true), Status::Unavailable),
            (failed(), missing(false), Status::Unavailable),
            (crashed(), skip(), Status::Failed),
            (crashed(), missing(true), Status::Failed),
        ] {
            let case = format!("{attempt:?} with {note:?}");
            assert_eq!(apply(attempt, note).status(), expected, "{case}");
        }
    }
}

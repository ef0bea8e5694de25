//! Reads the events that a test process appends to the file named by `ZTRIAL_EVENTS`.

use std::collections::HashMap;
use std::io::{self, Read};
use std::process::Command;

use tempfile::NamedTempFile;
use ztrial_schema::{Event, EventKind, EventWriter, ReadError, Status, TestError, TestResult};

/// The most that one process may send. Coverage of a large application is a few megabytes.
const MAX_BYTES: u64 = 1 << 30;

pub(super) struct EventFile {
    file: NamedTempFile,
    unread: Vec<u8>,
    allowance: u64,
}

impl EventFile {
    /// Tells `command` to write to `file`.
    pub(super) fn attach(file: NamedTempFile, command: &mut Command) -> Self {
        command.env(EventWriter::EVENTS_VARIABLE, file.path());
        Self { file, unread: Vec::new(), allowance: MAX_BYTES }
    }

    /// The whole lines written since the last call. With a `pid`, other processes' are dropped.
    pub(super) fn read(&mut self, pid: Option<u32>) -> io::Result<Vec<Result<Event, ReadError>>> {
        let count = (&mut self.file).take(self.allowance).read_to_end(&mut self.unread)?;
        self.allowance -= count as u64;
        if self.allowance == 0 {
            return Err(io::Error::other("its events are over 1 GiB"));
        }
        let fresh = self.unread.len() - count;
        let Some(last) = memchr::memrchr(b'\n', &self.unread[fresh..]) else { return Ok(vec![]) };
        let lines = self.unread[..fresh + last].split(|&byte| byte == b'\n');
        let is_foreign = |event: &Event| pid.is_some_and(|pid| event.pid() != pid);
        let events = lines.map(Event::from_json).filter(|e| !e.as_ref().is_ok_and(is_foreign));
        let events = events.collect();
        self.unread.drain(..=fresh + last);
        Ok(events)
    }
}

/// What plain `#[test]`s said about themselves, by the length of libtest's log at the time.
pub(super) struct Notes {
    file: EventFile,
    by_log_length: HashMap<Option<u64>, Vec<EventKind>>,
    unreadable: Option<String>,
}

impl Notes {
    pub(super) fn new(file: EventFile) -> Self {
        Self { file, by_log_length: HashMap::new(), unreadable: None }
    }

    pub(super) fn refresh(&mut self, pid: Option<u32>) {
        match self.file.read(pid) {
            Err(error) => self.unreadable = Some(error.to_string()),
            Ok(events) => events.into_iter().for_each(|event| match event {
                Ok(event) => {
                    self.by_log_length
                        .entry(event.log_length())
                        .or_default()
                        .push(event.into_kind());
                }
                Err(error) => self.unreadable = Some(error.to_string()),
            }),
        }
    }

    /// Why some event could not be read. It may have said "skipped", so the run cannot be green.
    pub(super) fn unreadable(&self) -> Option<TestError> {
        self.unreadable.as_deref().map(unreadable)
    }

    /// Applies a test's notes to its row.
    pub(super) fn apply(&mut self, log_length: Option<u64>, row: TestResult) -> TestResult {
        self.by_log_length.remove(&log_length).into_iter().flatten().fold(row, apply_one)
    }
}

pub(super) fn unreadable(cause: &str) -> TestError {
    TestError::new("Events", format!("the process sent an unreadable event: {cause}"))
}

pub(super) fn apply_one(row: TestResult, note: EventKind) -> TestResult {
    // A crash or a timeout has a reason, and no note explains it away.
    let failed_by_itself = row.status() == Status::Failed && row.reason().is_none();
    match note {
        EventKind::Skip { reason } if row.status() == Status::Passed => {
            row.with_status(Status::Skipped).with_reason(reason)
        }
        EventKind::Unavailable { what, fatal }
            if failed_by_itself || (fatal && row.status().is_green()) =>
        {
            row.with_status(Status::Unavailable).with_reason(what)
        }
        EventKind::Environment { environment } => row.with_environment(environment),
        EventKind::Artifact { artifact } => {
            let artifacts = [row.artifacts(), &[artifact]].concat();
            row.with_artifacts(artifacts)
        }
        EventKind::Coverage { records } => {
            let coverage = [row.coverage().unwrap_or_default(), &records].concat();
            row.with_coverage(coverage)
        }
        _ => row,
    }
}

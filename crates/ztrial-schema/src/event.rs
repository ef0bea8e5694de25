//! How a test process talks to `ztrial run`: one JSON object per line, appended to a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::read::{self, Header};
use crate::{Artifact, CoverageRecord, Environment, ReadError, TestResult};

/// One line of an events file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    version: u32,
    pid: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    log_length: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    #[serde(flatten)]
    kind: EventKind,
}

/// What an [`Event`] says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum EventKind {
    /// The running test is skipped, provided that it goes on to pass.
    Skip {
        /// Why.
        reason: String,
    },
    /// The running test cannot run, which explains its failure.
    Unavailable {
        /// What is missing.
        what: String,
        /// Even a pass means nothing now, as when `should_panic` swallows the panic that follows.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        fatal: bool,
    },
    /// The running test's code ran somewhere else than in its own process.
    Environment {
        /// Where.
        environment: Environment,
    },
    /// The running test left a file behind.
    Artifact {
        /// The reference to it.
        artifact: Artifact,
    },
    /// The running test collected coverage.
    Coverage {
        /// The records; none if there were no sources.
        records: Vec<CoverageRecord>,
    },
    /// A ztrial suite is about to call a test's body, a hook or a cleanup.
    Started {
        /// The test that the call is for.
        name: String,
        /// Which attempt, from 1; 0 in `before_all` and `after_all`.
        attempt: u32,
        /// How many attempts may follow this one.
        retries_left: u32,
        /// How long the call may take.
        deadline_ms: u64,
    },
    /// An attempt failed, and another will follow.
    Retrying {
        /// The row of that attempt.
        result: Box<TestResult>,
    },
    /// A test has ended. After [`EventKind::Retrying`], the row is that of its last attempt.
    Finished {
        /// The row.
        result: Box<TestResult>,
    },
}

impl Event {
    /// The format version that is written, and the newest that is read.
    pub const VERSION: u32 = 1;

    /// Reads one line of an events file.
    ///
    /// # Errors
    /// The line is not an event, or is of a newer version.
    pub fn from_json(line: &[u8]) -> Result<Self, ReadError> {
        read::parse::<Header>(line)?.check_version(Self::VERSION)?;
        read::parse(line)
    }

    /// The process that wrote the event. Children inherit the file, so readers check this.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// How long libtest's log was when the event was written. The log grows by one record as each
    /// test ends, so this identifies the running test, whichever thread wrote the event.
    pub fn log_length(&self) -> Option<u64> {
        self.log_length
    }

    /// The test of a suite that the event is about, if its writer knew.
    pub fn test(&self) -> Option<&str> {
        self.test.as_deref()
    }

    /// The name of the test process's thread that wrote the event. libtest names a test's thread
    /// after the test, which identifies it where there is no log.
    pub fn thread(&self) -> Option<&str> {
        self.thread.as_deref()
    }

    /// What the event says.
    pub fn into_kind(self) -> EventKind {
        self.kind
    }
}

/// Appends events to a file.
#[derive(Debug)]
pub struct EventWriter {
    file: File,
    libtest_log: Option<PathBuf>,
    test: Option<String>,
    names_threads: bool,
}

impl EventWriter {
    /// The variable that names the events file.
    pub const EVENTS_VARIABLE: &'static str = "ZTRIAL_EVENTS";
    /// The variable that names libtest's log, when tests run in a batch.
    pub const LOG_VARIABLE: &'static str = "ZTRIAL_LIBTEST_LOG";
    /// The variable that names the directory to which the paths of artifacts should be relative.
    pub const ARTIFACTS_VARIABLE: &'static str = "ZTRIAL_ARTIFACTS";

    /// The writer for this process, or `None` if `ztrial run` did not start it.
    ///
    /// # Errors
    /// The named file cannot be opened.
    pub fn from_env() -> io::Result<Option<Self>> {
        let Some(path) = std::env::var_os(Self::EVENTS_VARIABLE) else { return Ok(None) };
        let libtest_log = std::env::var_os(Self::LOG_VARIABLE).map(PathBuf::from);
        Ok(Some(Self { libtest_log, names_threads: true, ..Self::open(path)? }))
    }

    /// A writer that appends to `path`, which is created if need be.
    ///
    /// # Errors
    /// The file cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            file: File::options().append(true).create(true).open(path)?,
            libtest_log: None,
            test: None,
            names_threads: false,
        })
    }

    /// Names the test that the events are about.
    #[must_use]
    pub fn for_test(self, test: Option<String>) -> Self {
        Self { test, ..self }
    }

    /// Appends one event in a single write, so that it survives a kill and threads do not mix.
    ///
    /// # Errors
    /// The write failed, or libtest's log cannot be measured.
    pub fn emit(&self, kind: EventKind) -> io::Result<()> {
        let log_length = self.libtest_log.as_ref().map(fs::metadata).transpose()?.map(|m| m.len());
        let thread = std::thread::current();
        let event = Event {
            version: Event::VERSION,
            pid: std::process::id(),
            log_length,
            test: self.test.clone(),
            thread: thread.name().filter(|_| self.names_threads).map(str::to_owned),
            kind,
        };
        let mut line = serde_json::to_vec(&event)?;
        line.push(b'\n');
        (&self.file).write_all(&line)
    }
}

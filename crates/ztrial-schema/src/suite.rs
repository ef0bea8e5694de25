//! What `ztrial run` and a ztrial suite say to each other, besides [events](crate::Event).

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ReadError;
use crate::read::{self, Header};

/// The tests that a suite's process should run. The runner deletes the file that holds this to
/// ask for no more to start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    version: u32,
    tests: Vec<RequestedTest>,
}

/// One test of a [`Request`], with the settings that rank above those in its code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestedTest {
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retries: Option<u32>,
}

impl Request {
    /// The format version that is written, and the newest that is read.
    pub const VERSION: u32 = 1;

    /// A request for `tests`.
    pub fn new(tests: Vec<RequestedTest>) -> Self {
        Self { version: Self::VERSION, tests }
    }

    /// Reads a request.
    ///
    /// # Errors
    /// The text is not a request, or is of a newer version.
    pub fn from_json(json: &[u8]) -> Result<Self, ReadError> {
        read::parse::<Header>(json)?.check_version(Self::VERSION)?;
        read::parse(json)
    }

    /// The tests.
    pub fn tests(&self) -> &[RequestedTest] {
        &self.tests
    }
}

impl RequestedTest {
    /// The test of this full name.
    pub fn new(name: impl Into<String>, timeout: Option<Duration>, retries: Option<u32>) -> Self {
        let timeout_ms = timeout.map(|limit| limit.as_millis().try_into().unwrap_or(u64::MAX));
        Self { name: name.into(), timeout_ms, retries }
    }

    /// Its full name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its time limit.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout_ms.map(Duration::from_millis)
    }

    /// How often it may be retried.
    pub fn retries(&self) -> Option<u32> {
        self.retries
    }
}

/// A line in a suite's output that says whose output follows. It decides no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputMark<'a> {
    /// An attempt at the test of this name begins.
    Begin(&'a str),
    /// It has ended.
    End(&'a str),
}

impl<'a> OutputMark<'a> {
    /// What every mark starts with, wherever in a line that falls.
    pub const PREFIX: &'static str = "\x1eztrial";

    /// Reads one mark, with its prefix and its line feed.
    pub fn parse(text: &'a str) -> Option<Self> {
        let rest = text.strip_prefix(Self::PREFIX)?.strip_suffix('\n')?;
        rest.strip_prefix('+').map(Self::Begin).or(rest.strip_prefix('-').map(Self::End))
    }
}

impl fmt::Display for OutputMark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Begin(name) => writeln!(f, "{}+{name}", Self::PREFIX),
            Self::End(name) => writeln!(f, "{}-{name}", Self::PREFIX),
        }
    }
}

//! How one check ends.

use std::fmt;

/// The end of a check. `?` turns any error into a failure.
pub type Verdict = Result<Passed, Unmet>;

/// A check that reached its subject, and found it sound.
#[derive(Clone, Debug, Default)]
pub struct Passed(pub(crate) Option<String>);

impl Passed {
    /// A plain pass.
    pub fn new() -> Self {
        Self(None)
    }

    /// A pass whose row gives `note` as its reason. Reports always show it.
    pub fn noting(note: impl Into<String>) -> Self {
        Self(Some(note.into()))
    }
}

/// Every way not to pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Unmet {
    /// The subject broke the contract. Reports show the text only when errors are disclosed.
    Failed(String),
    /// The check does not apply, or never reached its subject. Reports always show the reason.
    Skipped(String),
    /// The target cannot be reached.
    Unavailable(String),
}

impl Unmet {
    pub(crate) fn into_text(self) -> String {
        let (Self::Failed(text) | Self::Skipped(text) | Self::Unavailable(text)) = self;
        text
    }
}

impl<E: std::error::Error> From<E> for Unmet {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) fn skip<T>(reason: impl Into<String>) -> Result<T, Unmet> {
    Err(Unmet::Skipped(reason.into()))
}

/// What really ran. The transport decides it; no setting does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proof {
    /// A service was called as a function. That says nothing about its server or its sockets.
    InProcess,
    /// Requests went over TCP.
    Network,
    /// An MCP server spoke over a pipe in memory. That says nothing about its executable.
    InMemory,
    /// An MCP server ran as a process, and spoke over its stdio.
    SpawnedProcess,
}

/// As a row's `proof` spells it.
impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::InProcess => "in-process",
            Self::Network => "network",
            Self::InMemory => "in-memory",
            Self::SpawnedProcess => "spawned-process",
        })
    }
}

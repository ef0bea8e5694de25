//! How a test ended, and where it ran.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::InvalidValue;

/// How a test ended. Only [`Status::Passed`] means that it ran and held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It ran to its end and nothing failed.
    Passed,
    /// It failed, crashed, hung or ended its process.
    Failed,
    /// It was left out on purpose.
    Skipped,
    /// It could not run, for want of something outside it.
    Unavailable,
}

impl Status {
    /// The word that stands for this status in a document.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Unavailable => "environment-unavailable",
        }
    }

    /// Whether a run may be green with a row of this status in it.
    pub fn is_green(self) -> bool {
        matches!(self, Self::Passed | Self::Skipped)
    }
}

impl FromStr for Status {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        [Self::Passed, Self::Failed, Self::Skipped, Self::Unavailable]
            .into_iter()
            .find(|status| status.as_str() == text)
            .ok_or_else(|| InvalidValue::Status(text.to_owned()))
    }
}

/// Where a test's code ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Environment {
    /// A Rust test binary.
    #[default]
    Native,
    /// Node.js, in documents that the JavaScript package wrote.
    Node,
    /// A web browser.
    Browser,
}

impl Environment {
    /// The word that stands for this environment in a document.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Node => "node",
            Self::Browser => "browser",
        }
    }
}

impl FromStr for Environment {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        [Self::Native, Self::Node, Self::Browser]
            .into_iter()
            .find(|environment| environment.as_str() == text)
            .ok_or_else(|| InvalidValue::Environment(text.to_owned()))
    }
}

/// Shows and serialises each of the given types as its `as_str` word.
macro_rules! written_as_word {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    )*};
}

written_as_word!(Status, Environment, crate::ArtifactKind);

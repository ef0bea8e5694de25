//! References to files that a test left behind.

use std::str::FromStr;

use serde::Serialize;

use crate::InvalidValue;

/// A reference to a recording. Reports never open the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Artifact {
    #[serde(rename = "type")]
    kind: ArtifactKind,
    path: String,
}

impl Artifact {
    /// A reference to `path`, which must be relative and `/`-separated to be exported.
    pub fn new(kind: ArtifactKind, path: impl Into<String>) -> Self {
        Self { kind, path: path.into() }
    }

    /// What the file holds.
    pub fn kind(&self) -> ArtifactKind {
        self.kind
    }

    /// The file's path, or an opaque ID in a document that does not disclose paths.
    pub fn path(&self) -> &str {
        &self.path
    }
}

/// What an [`Artifact`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArtifactKind {
    /// A picture of a page.
    Screenshot,
    /// A film of a page.
    Video,
    /// An archive for a trace viewer.
    Trace,
}

impl ArtifactKind {
    /// The word that stands for this kind in a document.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Screenshot => "screenshot",
            Self::Video => "video",
            Self::Trace => "trace",
        }
    }
}

impl FromStr for ArtifactKind {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        [Self::Screenshot, Self::Video, Self::Trace]
            .into_iter()
            .find(|kind| kind.as_str() == text)
            .ok_or_else(|| InvalidValue::ArtifactKind(text.to_owned()))
    }
}

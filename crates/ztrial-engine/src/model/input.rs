//! A path that a test looked at, and what it found there.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::digest::Digest;

/// A path on which a test's result rests. It displays as what counts of it, and the path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    /// Absolute, and with no link before its last name. Each directory above it is an input too.
    pub(crate) path: Arc<Path>,
    pub(crate) aspect: Aspect,
    pub(crate) state: State,
}

/// What counts of a path. A file's dates never do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Aspect {
    /// Its kind, mode and owner, and where it leads if it is a link.
    Entry,
    /// That, and a file's bytes.
    Content,
    /// That, and those of a program's bytes that are loaded.
    Program,
    /// That, and the names and kinds in a directory.
    Listing,
    /// Only that nothing is in the way of writing a file there. With a mode, a file that is there
    /// must also be as a new one would be: the user's own, and of that mode.
    Room(Option<u32>),
    /// That nothing is there yet. The process makes something there, and may leave it.
    Vacancy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum State {
    /// Nothing is there, or for [`Aspect::Room`] nothing is in the way.
    Missing,
    /// `mode` includes the kind, and `digest` covers all else that counts.
    Found { mode: u32, digest: Digest },
    /// It could not be read, or changed while it was. Nothing counts as the same as this.
    Unknown,
}

const KIND_BITS: u32 = 0o170_000;
pub(crate) const DIRECTORY: u32 = 0o040_000;
pub(crate) const FILE: u32 = 0o100_000;
pub(crate) const LINK: u32 = 0o120_000;

/// The bits of a mode that say what kind of thing it is.
pub(crate) fn kind_of(mode: u32) -> u32 {
    mode & KIND_BITS
}

impl Input {
    /// The path. It is absolute, and any links on the way to it are inputs of their own.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Aspect {
    /// Whether it covers what a file or a directory holds.
    pub(crate) fn is_full(self) -> bool {
        !matches!(self, Self::Entry | Self::Room(_) | Self::Vacancy)
    }
}

impl State {
    pub(crate) fn is_same_as(self, other: Self) -> bool {
        self == other && self != Self::Unknown
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match (self.aspect, self.state) {
            (Aspect::Room(_), _) => "written",
            (Aspect::Vacancy, _) => "made",
            (_, State::Missing) => "missing",
            (Aspect::Listing, _) => "listing",
            (_, State::Found { mode, .. }) if kind_of(mode) == DIRECTORY => "directory",
            (_, State::Found { mode, .. }) if kind_of(mode) == LINK => "link",
            (Aspect::Program, _) => "program",
            (Aspect::Content, _) => "file",
            (Aspect::Entry, _) => "exists",
        };
        write!(f, "{word:<9} {}", self.path.display())
    }
}

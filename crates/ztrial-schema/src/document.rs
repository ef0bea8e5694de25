//! The stored form of a run.

use std::fmt;
use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, PrettyFormatter};

use crate::{Counts, InvalidValue, Millis, ReadError, RunInfo, RunSummary, TestResult, json, read};

/// A results document: rows that are fit to be stored and shared.
///
/// `ztrial-reports` makes one from a [`RunSummary`], and every export format is a view of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Document(RunSummary);

impl Document {
    /// The value of a document's `schema` field.
    pub const SCHEMA: &'static str = "ztrial-results";
    /// The format version that is written, and the newest that is read.
    pub const VERSION: u32 = 1;

    /// Declares `summary` fit to share as it stands. Nothing is redacted, cleaned or checked.
    pub fn from_redacted(summary: RunSummary) -> Self {
        Self(summary)
    }

    /// The JSON Schema of a stored document.
    #[cfg(feature = "json-schema")]
    pub fn json_schema() -> serde_json::Value {
        crate::read::json_schema()
    }

    /// Reads a stored document. Text is kept as it is, unknown fields are ignored, and totals
    /// come from the rows.
    ///
    /// # Errors
    /// The text is cut short, is not a results document, is of a newer version, or holds an
    /// invalid value.
    pub fn from_json(json: &[u8]) -> Result<Self, ReadError> {
        read::document(json).map(Self)
    }

    /// Writes the document as indented JSON and a final line feed.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        json::write(&mut out, PrettyFormatter::new(), self)?;
        out.write_all(b"\n")
    }

    /// Writes the document as JSON without white space.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write_compact_json(&self, out: impl Write) -> io::Result<()> {
        json::write(out, CompactFormatter, self)
    }

    /// The rows.
    pub fn results(&self) -> &[TestResult] {
        self.0.results()
    }

    /// How long the run took.
    pub fn duration(&self) -> Millis {
        self.0.duration()
    }

    /// Which part of a split run this is.
    pub fn shard(&self) -> Option<Shard> {
        self.0.shard()
    }

    /// The runs that the rows come from, as far as those are known.
    pub fn runs(&self) -> &[RunInfo] {
        self.0.runs()
    }

    /// The totals, counted from the rows.
    pub fn counts(&self) -> Counts {
        self.0.counts()
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let counts = self.counts();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("schema", Self::SCHEMA)?;
        map.serialize_entry("version", &Self::VERSION)?;
        map.serialize_entry("passed", &counts.passed)?;
        map.serialize_entry("failed", &counts.failed)?;
        map.serialize_entry("skipped", &counts.skipped)?;
        map.serialize_entry("unavailable", &counts.unavailable)?;
        map.serialize_entry("durationMs", &self.duration())?;
        if let Some(shard) = self.shard() {
            map.serialize_entry("shard", &shard)?;
        }
        if !self.runs().is_empty() {
            map.serialize_entry("runs", self.runs())?;
        }
        map.serialize_entry("results", self.results())?;
        map.end()
    }
}

/// One part of a run that was split over several machines. It displays as `index/count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Shard {
    index: u32,
    count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<u32>,
}

impl Shard {
    /// Part `index` of `count`, counting from 1.
    ///
    /// # Errors
    /// `index` is 0 or above `count`.
    pub fn new(index: u32, count: u32) -> Result<Self, InvalidValue> {
        if (1..=count).contains(&index) {
            Ok(Self { index, count, selection: None })
        } else {
            Err(InvalidValue::Shard { index, count })
        }
    }

    /// Sets a hash of the whole run's tests, which tells the shards of one run from another's.
    #[must_use]
    pub fn with_selection(self, selection: impl Into<Option<u32>>) -> Self {
        Self { selection: selection.into(), ..self }
    }

    /// The hash of the whole run's tests.
    pub fn selection(self) -> Option<u32> {
        self.selection
    }

    /// This part's number, from 1.
    pub fn index(self) -> u32 {
        self.index
    }

    /// The number of parts.
    pub fn count(self) -> u32 {
        self.count
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

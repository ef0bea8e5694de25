//! Coverage records, valid by construction.

use std::fmt;
use std::str::FromStr;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::InvalidValue;

/// JavaScript's largest exact integer, which bounds every number in a range.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;
const MAX_LABEL_UNITS: usize = 2048;
pub(crate) const MAX_RANGES: usize = 100_000;

/// What one runtime observed of one source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageRecord {
    format: CoverageFormat,
    runtime: String,
    source: String,
    instrumentation: Instrumentation,
    source_hash: Option<SourceHash>,
    reason: Option<String>,
    ranges: Vec<CoverageRange>,
}

/// What a record's ranges stand for. Records of different formats never merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub enum CoverageFormat {
    /// V8's functions and blocks, which nest.
    #[default]
    V8Ranges,
    /// LLVM's code regions.
    LlvmRegions,
}

impl fmt::Display for CoverageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether a source was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub enum Instrumentation {
    /// It was measured, and the ranges hold its counts.
    Instrumented,
    /// The runtime could have measured it, but did not.
    Uninstrumented,
    /// The runtime cannot measure coverage.
    Unsupported,
}

impl fmt::Display for Instrumentation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl CoverageRecord {
    pub(crate) const VERSION: u32 = 1;

    /// A record of a measured source.
    ///
    /// # Errors
    /// A label is empty, over 2048 UTF-16 units or holds a control character; or there are over
    /// 100,000 ranges.
    pub fn instrumented(
        runtime: impl Into<String>,
        source: impl Into<String>,
        source_hash: SourceHash,
        ranges: Vec<CoverageRange>,
    ) -> Result<Self, InvalidValue> {
        let (runtime, source) = (runtime.into(), source.into());
        Self::checked(runtime, source, Instrumentation::Instrumented, Some(source_hash), ranges)
    }

    /// A record of a source that was not measured, and why not.
    ///
    /// # Errors
    /// A label is invalid, or `instrumentation` says that the source was measured.
    pub fn unmeasured(
        runtime: impl Into<String>,
        source: impl Into<String>,
        instrumentation: Instrumentation,
        reason: impl Into<String>,
    ) -> Result<Self, InvalidValue> {
        let record = Self::checked(runtime.into(), source.into(), instrumentation, None, vec![])?;
        Ok(record.with_reason(Some(reason.into())))
    }

    pub(crate) fn checked(
        runtime: String,
        source: String,
        instrumentation: Instrumentation,
        source_hash: Option<SourceHash>,
        ranges: Vec<CoverageRange>,
    ) -> Result<Self, InvalidValue> {
        let measured = instrumentation == Instrumentation::Instrumented;
        let fault = if !is_label(&runtime) || !is_label(&source) {
            "a label must have 1 to 2048 UTF-16 units and no control character"
        } else if measured && source_hash.is_none() {
            "an instrumented source needs a hash"
        } else if !measured && !ranges.is_empty() {
            "only an instrumented source has ranges"
        } else if ranges.len() > MAX_RANGES {
            "a record holds at most 100000 ranges"
        } else {
            return Ok(Self {
                format: CoverageFormat::default(),
                runtime,
                source,
                instrumentation,
                source_hash,
                reason: None,
                ranges,
            });
        };
        Err(InvalidValue::Coverage(fault))
    }

    /// The same measurements under other labels.
    ///
    /// # Errors
    /// A label is invalid.
    pub fn relabelled(&self, runtime: String, source: String) -> Result<Self, InvalidValue> {
        let Self { instrumentation, source_hash, reason, ranges, .. } = self.clone();
        Ok(Self::checked(runtime, source, instrumentation, source_hash, ranges)?
            .with_format(self.format)
            .with_reason(reason))
    }

    /// Sets or clears the note on why the source was not measured.
    #[must_use]
    pub fn with_reason(self, reason: Option<String>) -> Self {
        Self { reason, ..self }
    }

    /// Sets the format, which is `v8-ranges` at first.
    #[must_use]
    pub fn with_format(self, format: CoverageFormat) -> Self {
        Self { format, ..self }
    }

    /// What the ranges stand for.
    pub fn format(&self) -> CoverageFormat {
        self.format
    }

    /// What ran the source, such as `chromium:131.0`.
    pub fn runtime(&self) -> &str {
        &self.runtime
    }

    /// The source's URL or path, or an opaque ID in a document that does not disclose them.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the source was measured.
    pub fn instrumentation(&self) -> Instrumentation {
        self.instrumentation
    }

    /// The hash of the text that was measured.
    pub fn source_hash(&self) -> Option<&SourceHash> {
        self.source_hash.as_ref()
    }

    /// Why the source was not measured.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The counted ranges.
    pub fn ranges(&self) -> &[CoverageRange] {
        &self.ranges
    }
}

pub(crate) fn is_label(text: &str) -> bool {
    (1..=MAX_LABEL_UNITS).contains(&text.encode_utf16().count())
        && !text.chars().any(|c| c.is_ascii_control())
}

impl Serialize for CoverageRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("version", &Self::VERSION)?;
        map.serialize_entry("format", &self.format)?;
        map.serialize_entry("runtime", &self.runtime)?;
        map.serialize_entry("source", &self.source)?;
        map.serialize_entry("status", &self.instrumentation)?;
        if let Some(hash) = &self.source_hash {
            map.serialize_entry("sourceHash", hash)?;
        }
        if let Some(reason) = &self.reason {
            map.serialize_entry("reason", reason)?;
        }
        map.serialize_entry("ranges", &self.ranges)?;
        map.end()
    }
}

/// A SHA-256 digest of source text, as 64 lowercase hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct SourceHash(String);

#[cfg(feature = "v8")]
impl SourceHash {
    /// The hash of `text` as it is, line endings and byte-order mark included.
    pub fn of(text: &str) -> Self {
        use sha2::{Digest, Sha256};
        Self(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl FromStr for SourceHash {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.len() == 64 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')) {
            Ok(Self(text.to_owned()))
        } else {
            Err(InvalidValue::SourceHash)
        }
    }
}

impl fmt::Display for SourceHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A stretch of source text and how often it ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CoverageRange {
    function_index: u64,
    range_index: u64,
    start_offset: u64,
    end_offset: u64,
    count: u64,
    block: bool,
}

impl CoverageRange {
    /// Range number `range_index` of function number `function_index`. `block` says that the
    /// function was measured by block, not only as a whole.
    ///
    /// # Errors
    /// The offsets run backwards, or a number is above 2<sup>53</sup> − 1.
    pub fn new(
        function_index: u64,
        range_index: u64,
        offsets: std::ops::Range<u64>,
        count: u64,
        block: bool,
    ) -> Result<Self, InvalidValue> {
        let (start_offset, end_offset) = (offsets.start, offsets.end);
        if end_offset < start_offset {
            return Err(InvalidValue::Coverage("a range ends before it starts"));
        }
        if function_index.max(range_index).max(end_offset).max(count) > MAX_SAFE_INTEGER {
            return Err(InvalidValue::Coverage("a number in a range is above 2^53 - 1"));
        }
        Ok(Self { function_index, range_index, start_offset, end_offset, count, block })
    }

    /// The function's position in the source's list of functions.
    pub fn function_index(&self) -> u64 {
        self.function_index
    }

    /// The range's position in its function.
    pub fn range_index(&self) -> u64 {
        self.range_index
    }

    /// Where the range lies, in UTF-16 units.
    pub fn offsets(&self) -> std::ops::Range<u64> {
        self.start_offset..self.end_offset
    }

    /// How often it ran.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether its function was measured by block.
    pub fn is_block(&self) -> bool {
        self.block
    }
}

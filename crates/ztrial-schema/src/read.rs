//! Reads rows from JSON: first into loose shapes, then into checked types, so that a bad value
//! gets a typed error and its row number.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::{
    Artifact, CoverageFormat, CoverageRange, CoverageRecord, Document, Environment,
    Instrumentation, Location, Millis, RunInfo, RunSummary, Shard, TestError, TestResult,
};

/// Why stored results or events could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The text ends before its JSON does.
    #[error("the JSON is cut short at line {line}, column {column}")]
    Truncated {
        /// The last line.
        line: usize,
        /// The last column of that line.
        column: usize,
    },
    /// The text is not JSON, or a field is missing or of the wrong type.
    #[error("invalid JSON: {0}")]
    Malformed(String),
    /// The JSON is some other kind of document.
    #[error("not a results document: its `schema` is not `{}`", Document::SCHEMA)]
    ForeignSchema,
    /// This release does not know the format's version.
    #[error("format version {found} is not supported; this ztrial reads up to version {newest}")]
    UnsupportedVersion {
        /// The version in the input.
        found: u64,
        /// The newest version that can be read.
        newest: u32,
    },
    /// The run's own duration or shard is invalid.
    #[error("{0}")]
    InvalidRun(InvalidValue),
    /// A row holds an invalid value.
    #[error("row {row}: {fault}")]
    InvalidRow {
        /// The row's position, from 1.
        row: usize,
        /// What is wrong with it.
        fault: InvalidValue,
    },
}

/// A value that the results format does not allow.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidValue {
    /// An unknown status.
    #[error("unknown status {0:?}")]
    Status(String),
    /// An unknown environment.
    #[error("unknown environment {0:?}")]
    Environment(String),
    /// A negative or infinite duration.
    #[error("{0} is not a duration in milliseconds")]
    Duration(f64),
    /// An unknown artifact type.
    #[error("unknown artifact type {0:?}")]
    ArtifactKind(String),
    /// A malformed source hash.
    #[error("a source hash must be 64 lowercase hexadecimal digits")]
    SourceHash,
    /// A coverage record that breaks the named rule.
    #[error("invalid coverage: {0}")]
    Coverage(&'static str),
    /// A shard outside its run.
    #[error("there is no shard {index} of {count}")]
    Shard {
        /// The part's number.
        index: u32,
        /// The number of parts.
        count: u32,
    },
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, ReadError> {
    // Editors on Windows add a byte-order mark, which JSON parsers may ignore (RFC 8259, 8.1).
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    serde_json::from_slice(json).map_err(|error| {
        if error.is_eof() {
            ReadError::Truncated { line: error.line(), column: error.column() }
        } else {
            ReadError::Malformed(error.to_string())
        }
    })
}

/// The fields that say what a file is. They are read first, since a later version may give the
/// other fields any shape.
#[derive(Deserialize)]
pub(crate) struct Header {
    schema: Option<serde_json::Value>,
    version: Option<serde_json::Value>,
}

impl Header {
    pub(crate) fn check_version(&self, newest: u32) -> Result<(), ReadError> {
        match self.version.as_ref().and_then(serde_json::Value::as_u64) {
            Some(found) if (1..=u64::from(newest)).contains(&found) => Ok(()),
            Some(found) => Err(ReadError::UnsupportedVersion { found, newest }),
            None => Err(ReadError::Malformed("`version` is not a whole number".into())),
        }
    }
}

pub(crate) fn document(json: &[u8]) -> Result<RunSummary, ReadError> {
    let header: Header = parse(json)?;
    if header.schema.as_ref().is_none_or(|schema| schema != Document::SCHEMA) {
        return Err(ReadError::ForeignSchema);
    }
    header.check_version(Document::VERSION)?;
    summary(json)
}

/// The shapes that `summary` reads, under the header that `document` demands.
#[cfg(feature = "json-schema")]
pub(crate) fn json_schema() -> serde_json::Value {
    use serde_json::json;

    let mut schema = schemars::schema_for!(LooseRun).to_value();
    schema["title"] = json!("ztrial results");
    schema["required"] = json!(["schema", "version", "durationMs", "results"]);
    schema["properties"]["schema"] = json!({"const": Document::SCHEMA});
    schema["properties"]["version"] = json!({"const": Document::VERSION});
    for total in ["passed", "failed", "skipped", "unavailable"] {
        schema["properties"][total] = json!({"type": "integer", "minimum": 0});
    }
    schema
}

pub(crate) fn summary(json: &[u8]) -> Result<RunSummary, ReadError> {
    let run: LooseRun = parse(json)?;
    let duration = Millis::try_from(run.duration_ms).map_err(ReadError::InvalidRun)?;
    let shard = run.shard.map(Shard::try_from).transpose().map_err(ReadError::InvalidRun)?;
    let rows = run.results.into_iter().zip(1..).map(|(loose, row)| {
        TestResult::try_from(loose).map_err(|fault| ReadError::InvalidRow { row, fault })
    });
    Ok(RunSummary::new(rows.collect::<Result<_, _>>()?, duration)
        .with_shard(shard)
        .with_runs(run.runs))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Run"))]
struct LooseRun {
    duration_ms: f64,
    shard: Option<LooseShard>,
    #[serde(default)]
    runs: Vec<RunInfo>,
    results: Vec<LooseRow>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Shard"))]
pub(crate) struct LooseShard {
    index: u32,
    count: u32,
    selection: Option<u32>,
}

impl TryFrom<LooseShard> for Shard {
    type Error = InvalidValue;

    fn try_from(shard: LooseShard) -> Result<Self, InvalidValue> {
        Ok(Self::new(shard.index, shard.count)?.with_selection(shard.selection))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Row"))]
struct LooseRow {
    name: String,
    suite: Option<String>,
    #[cfg_attr(feature = "json-schema", schemars(extend("enum" = ["native", "browser", "node"])))]
    environment: Option<String>,
    #[cfg_attr(feature = "json-schema", schemars(extend("enum" = ["passed", "failed", "skipped", "environment-unavailable"])))]
    status: String,
    duration_ms: f64,
    reason: Option<String>,
    attempts: Option<u32>,
    #[serde(default)]
    flaky: bool,
    #[serde(default)]
    cached: bool,
    file: Option<String>,
    location: Option<Location>,
    proof: Option<String>,
    http_status: Option<u16>,
    error_code: Option<String>,
    #[serde(default)]
    metadata: std::collections::BTreeMap<String, serde_json::Value>,
    #[cfg_attr(feature = "json-schema", schemars(extend("enum" = ["not-collected", "no-sources", "reported"])))]
    coverage_status: Option<String>,
    coverage: Option<Vec<LooseRecord>>,
    #[serde(default)]
    artifacts: Vec<LooseArtifact>,
    #[serde(default)]
    failed_attempts: Vec<LooseRow>,
    withheld: Option<String>,
    output: Option<String>,
    error: Option<TestError>,
}

impl TryFrom<LooseRow> for TestResult {
    type Error = InvalidValue;

    fn try_from(row: LooseRow) -> Result<Self, InvalidValue> {
        let not_collected = row.coverage_status.as_deref() == Some("not-collected");
        let coverage = row.coverage.filter(|records| !(not_collected && records.is_empty()));
        Ok(Self::new(row.name, row.status.parse()?)
            .with_suite(row.suite)
            .with_environment(row.environment.map_or(Ok(Environment::Node), |text| text.parse())?)
            .with_duration(Millis::try_from(row.duration_ms)?)
            .with_reason(row.reason)
            .with_attempts(row.attempts.unwrap_or(1))
            .with_flaky(row.flaky)
            .with_cached(row.cached)
            .with_location(row.location)
            .with_proof(row.proof)
            .with_http_status(row.http_status)
            .with_error_code(row.error_code)
            .with_metadata(row.metadata)
            .with_coverage(coverage.map(convert_all).transpose()?)
            .with_artifacts(convert_all(row.artifacts)?)
            .with_file(row.file)
            .with_failed_attempts(convert_all(row.failed_attempts)?)
            .with_withheld(row.withheld)
            .with_output(row.output)
            .with_error(row.error))
    }
}

fn convert_all<Loose, Checked>(items: Vec<Loose>) -> Result<Vec<Checked>, InvalidValue>
where
    Checked: TryFrom<Loose, Error = InvalidValue>,
{
    items.into_iter().map(Checked::try_from).collect()
}

#[derive(Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Artifact"))]
struct LooseArtifact {
    #[serde(rename = "type")]
    #[cfg_attr(feature = "json-schema", schemars(extend("enum" = ["screenshot", "video", "trace"])))]
    kind: String,
    path: String,
}

impl TryFrom<LooseArtifact> for Artifact {
    type Error = InvalidValue;

    fn try_from(artifact: LooseArtifact) -> Result<Self, InvalidValue> {
        Ok(Self::new(artifact.kind.parse()?, artifact.path))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Record"))]
struct LooseRecord {
    version: u32,
    format: CoverageFormat,
    runtime: String,
    source: String,
    status: Instrumentation,
    source_hash: Option<String>,
    reason: Option<String>,
    ranges: Vec<LooseRange>,
}

impl TryFrom<LooseRecord> for CoverageRecord {
    type Error = InvalidValue;

    fn try_from(record: LooseRecord) -> Result<Self, InvalidValue> {
        if record.version != Self::VERSION {
            return Err(InvalidValue::Coverage("unknown record version"));
        }
        let hash = record.source_hash.map(|text| text.parse()).transpose()?;
        let ranges = convert_all(record.ranges)?;
        let checked = Self::checked(record.runtime, record.source, record.status, hash, ranges)?;
        Ok(checked.with_format(record.format).with_reason(record.reason))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema), schemars(rename = "Range"))]
struct LooseRange {
    function_index: u64,
    range_index: u64,
    start_offset: u64,
    end_offset: u64,
    count: u64,
    block: bool,
}

impl TryFrom<LooseRange> for CoverageRange {
    type Error = InvalidValue;

    fn try_from(range: LooseRange) -> Result<Self, InvalidValue> {
        let offsets = range.start_offset..range.end_offset;
        Self::new(range.function_index, range.range_index, offsets, range.count, range.block)
    }
}

/// Lets each checked type be deserialised through its loose shape.
macro_rules! deserialize_checked {
    ($($checked:ty: $loose:ty),*) => {$(
        impl<'de> Deserialize<'de> for $checked {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <$loose>::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
            }
        }
    )*};
}

deserialize_checked!(TestResult: LooseRow, Artifact: LooseArtifact, CoverageRecord: LooseRecord, Shard: LooseShard);

impl<'de> Deserialize<'de> for Environment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

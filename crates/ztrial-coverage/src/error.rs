//! Why coverage was refused.

use std::fmt;

use ztrial_schema::InvalidValue;

/// Coverage that cannot be read, merged or summarised without making something up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not JSON, or a field is of the wrong type.
    #[error("invalid coverage JSON: {0}")]
    Malformed(String),
    /// The JSON is of some other kind.
    #[error("it is neither V8 coverage nor the JSON of `llvm-cov export`")]
    Foreign,
    /// The export is of a version of LLVM's format that is not known.
    #[error("LLVM export version {0} is not supported; versions 2 and 3 are")]
    LlvmVersion(String),
    /// The export has totals only.
    #[error("it has no regions; export it without --summary-only and --skip-functions")]
    NoRegions,
    /// The text is not the one that was measured.
    #[error("{0} has changed since it was measured")]
    SourceChanged(String),
    /// Two records of one source cannot be added up.
    #[error("two records of {label} differ in their {difference}; keep them in separate reports")]
    #[non_exhaustive]
    Incompatible {
        /// The source.
        label: String,
        /// The first thing that differs.
        difference: Difference,
    },
    /// The records do not all count the same unit.
    #[error("v8-ranges and llvm-regions count different things; summarise each by itself")]
    MixedFormats,
    /// There are too many records.
    #[error("there are over 10000 coverage records")]
    TooManyRecords,
    /// A label, a range or a count is not allowed.
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
}

/// What keeps two records of a source apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    /// One is V8's and one LLVM's.
    Format,
    /// What ran them.
    Runtime,
    /// Whether they were measured, or why not.
    Status,
    /// The text that was measured.
    Text,
    /// Where their ranges lie.
    Layout,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Format => "format",
            Self::Runtime => "runtime",
            Self::Status => "status",
            Self::Text => "source text",
            Self::Layout => "range layout",
        })
    }
}

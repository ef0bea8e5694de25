//! Why a report could not be made.

use std::fmt;

use ztrial_schema::{BoxError, InvalidValue, ReadError};

/// A report could not be built, rendered or written. It says nothing about the tests.
#[derive(Debug, thiserror::Error)]
#[error("Result report export failed ({code}): {detail}")]
pub struct ReportError {
    code: ErrorCode,
    detail: String,
    source: Option<BoxError>,
}

impl ReportError {
    pub(crate) fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), source: None }
    }

    pub(crate) fn caused_by(self, source: impl Into<BoxError>) -> Self {
        Self { source: Some(source.into()), ..self }
    }

    /// Names the input that is at fault.
    pub(crate) fn about(self, name: &str) -> Self {
        Self { detail: format!("{name}: {}", self.detail), ..self }
    }

    /// The kind of fault.
    pub fn code(&self) -> ErrorCode {
        self.code
    }
}

impl From<InvalidValue> for ReportError {
    fn from(fault: InvalidValue) -> Self {
        Self::new(code_of(&fault), fault.to_string())
    }
}

impl From<ReadError> for ReportError {
    fn from(error: ReadError) -> Self {
        let code = match &error {
            ReadError::InvalidRow { fault, .. } => code_of(fault),
            _ => ErrorCode::InputLimitOrSchema,
        };
        Self::new(code, error.to_string())
    }
}

fn code_of(fault: &InvalidValue) -> ErrorCode {
    match fault {
        InvalidValue::ArtifactKind(_) => ErrorCode::UnsafeAttachmentReference,
        InvalidValue::SourceHash => ErrorCode::InvalidCoverageHash,
        InvalidValue::Coverage(_) => ErrorCode::InvalidCoverage,
        _ => ErrorCode::InvalidResult,
    }
}

/// Declares [`ErrorCode`] with the spelling of each code beside its meaning.
macro_rules! error_codes {
    ($($(#[$doc:meta])* $variant:ident = $text:literal,)*) => {
        /// The kind of a [`ReportError`]. It displays as the JavaScript package spells it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$doc])* $variant,)*
        }

        impl fmt::Display for ErrorCode {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}

error_codes! {
    /// There are too many rows, or the input is not a run's results.
    InputLimitOrSchema = "INPUT_LIMIT_OR_SCHEMA",
    /// A row has a bad status, duration or environment.
    InvalidResult = "INVALID_RESULT",
    /// A row has over 1000 coverage records.
    CoverageLimit = "COVERAGE_LIMIT",
    /// A coverage record is malformed.
    InvalidCoverage = "INVALID_COVERAGE",
    /// A coverage record's hash is malformed.
    InvalidCoverageHash = "INVALID_COVERAGE_HASH",
    /// There are too many artifacts, or their paths are too long in sum.
    AttachmentLimit = "ATTACHMENT_LIMIT",
    /// An artifact has an unknown type or an unsafe path.
    UnsafeAttachmentReference = "UNSAFE_ATTACHMENT_REFERENCE",
    /// A text is too long.
    InvalidText = "INVALID_TEXT",
    /// The redactor made a text too long.
    InvalidRedaction = "INVALID_REDACTION",
    /// The document is over its byte budget.
    InputByteLimit = "INPUT_BYTE_LIMIT",
    /// The rendered report is over its byte budget.
    OutputByteLimit = "OUTPUT_BYTE_LIMIT",
    /// A limit was set outside its range.
    InvalidLimit = "INVALID_LIMIT",
    /// No exporter has that format.
    UnsupportedFormat = "UNSUPPORTED_FORMAT",
    /// A custom exporter's format or extension is malformed or taken, or there are too many.
    InvalidExporter = "INVALID_EXPORTER",
    /// An exporter failed; the error's source says why.
    RenderFailed = "RENDER_FAILED",
    /// A shard is missing or repeated.
    ShardMismatch = "SHARD_MISMATCH",
    /// A font file cannot be used.
    InvalidFont = "INVALID_FONT",
    /// A PDF needs too many pages.
    PageLimit = "PAGE_LIMIT",
    /// A workbook needs too many rows.
    RowLimit = "ROW_LIMIT",
    /// A text is too long for a workbook's cell.
    SpreadsheetCellLimit = "SPREADSHEET_CELL_LIMIT",
    /// A chart has too many coverage sources.
    ImageProvenanceLimit = "IMAGE_PROVENANCE_LIMIT",
    /// A coverage label is too long for a chart.
    ImageLabelLimit = "IMAGE_LABEL_LIMIT",
    /// The file name prefix is not allowed.
    UnsafeOutputName = "UNSAFE_OUTPUT_NAME",
    /// The directory or the file in it is not a plain one.
    UnsafeOutputPath = "UNSAFE_OUTPUT_PATH",
    /// The file exists, and overwriting was not allowed.
    OutputExists = "OUTPUT_EXISTS",
    /// A write made no progress.
    WriteStalled = "WRITE_STALLED",
    /// The caller cancelled the export.
    Cancelled = "CANCELLED",
    /// The file system refused; the error's source says why.
    Io = "IO",
}

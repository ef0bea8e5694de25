//! Rules for each piece of text that goes into a document.

use std::fmt::{self, Write};

use sha2::{Digest, Sha256};

/// Which text a redactor is looking at. It displays as the field's path, such as `error.message`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Field {
    /// A test's name.
    Name,
    /// A test's suite.
    Suite,
    /// The reason for a status.
    Reason,
    /// The file in which a test failed.
    LocationFile,
    /// The label of what really ran.
    Proof,
    /// What a test printed.
    Output,
    /// The kind of an error.
    ErrorName,
    /// The text of an error.
    ErrorMessage,
    /// A covered source's label.
    CoverageSource,
    /// A coverage record's runtime.
    CoverageRuntime,
    /// Why a source was not measured.
    CoverageReason,
    /// An artifact's path.
    ArtifactPath,
    /// The code in the error envelope of an HTTP answer.
    ErrorCode,
    /// A key or a text in the data that a check attached.
    Metadata,
    /// The main source file of a test's target.
    File,
    /// A run's project, commit or toolchain.
    Run,
}

impl Field {
    /// The longest text allowed in this field, in UTF-16 units.
    pub fn max_length(self) -> usize {
        match self {
            Self::ErrorName => 256,
            Self::ErrorMessage => 8192,
            Self::Output => 131_072,
            _ => 2048,
        }
    }

    /// Whether `text` is short enough for this field.
    pub fn fits(self, text: &str) -> bool {
        // A UTF-16 unit takes at least one byte, so short text needs no counting.
        text.len() <= self.max_length() || text.encode_utf16().nth(self.max_length()).is_none()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "name",
            Self::Suite => "suite",
            Self::Reason => "reason",
            Self::LocationFile => "location.file",
            Self::Proof => "proof",
            Self::Output => "output",
            Self::ErrorName => "error.name",
            Self::ErrorMessage => "error.message",
            Self::CoverageSource => "coverage.source",
            Self::CoverageRuntime => "coverage.runtime",
            Self::CoverageReason => "coverage.reason",
            Self::ArtifactPath => "artifact.path",
            Self::ErrorCode => "errorCode",
            Self::Metadata => "metadata",
            Self::File => "file",
            Self::Run => "run",
        })
    }
}

/// Whether XML 1.0 can hold `c`.
pub(crate) fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}

/// Whether `path` stays beneath the directory that it is relative to, on every system.
pub(crate) fn is_safe_relative_path(path: &str) -> bool {
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    Field::ArtifactPath.fits(path)
        && !has_drive
        && !path.contains(|c: char| c.is_ascii_control() || c == '\\')
        && path.split('/').all(|segment| !matches!(segment, "" | "." | ".."))
}

/// A stable stand-in for `text`: the prefix and 24 hexadecimal digits of its SHA-256.
pub(crate) fn opaque_id(prefix: &str, text: &str) -> String {
    Sha256::digest(text)[..12].iter().fold(format!("{prefix}-"), |mut id, byte| {
        let _ = write!(id, "{byte:02x}");
        id
    })
}

/// Whether `text` has the form that [`opaque_id`] gives.
pub(crate) fn is_opaque_id(prefix: &str, text: &str) -> bool {
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    digits.is_some_and(|it| it.len() == 24 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

//! A file that a runtime wrote.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use ztrial_schema::v8;

use crate::{Error, LlvmExport};

/// Raw counts, without the source text.
#[derive(Debug)]
#[non_exhaustive]
pub enum Capture {
    /// A file in the directory that `NODE_V8_COVERAGE` names.
    V8(Vec<v8::Entry>),
    /// The output of `llvm-cov export`.
    Llvm(LlvmExport),
}

impl Capture {
    /// Reads either kind of file.
    ///
    /// # Errors
    /// The text is of neither kind, or is malformed.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Kind {
            result: Option<IgnoredAny>,
        }
        #[derive(Deserialize)]
        struct Scripts {
            result: Vec<v8::Entry>,
        }

        match parse::<Kind>(json)?.result {
            Some(_) => Ok(Self::V8(parse::<Scripts>(json)?.result)),
            None => LlvmExport::from_json(json).map(Self::Llvm),
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    serde_json::from_slice(json).map_err(|error| Error::Malformed(error.to_string()))
}

//! What went wrong in a test, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What went wrong in a test. It displays as `name: message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct TestError {
    name: String,
    message: String,
}

impl TestError {
    /// An error of the kind `name`, such as `Panic` or `Timeout`.
    pub fn new(name: impl Into<String>, message: impl Into<String>) -> Self {
        Self { name: name.into(), message: message.into() }
    }

    /// The kind of error.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its text, which may hold private values.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for TestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.message)
    }
}

/// A place in source code. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Location {
    file: String,
    line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
}

impl Location {
    /// A place in `file`. Lines and columns count from 1.
    pub fn new(file: impl Into<String>, line: u32, column: Option<u32>) -> Self {
        Self { file: file.into(), line, column }
    }

    /// The file, as the compiler named it.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column, where it is known.
    pub fn column(&self) -> Option<u32> {
        self.column
    }
}

impl From<&std::panic::Location<'_>> for Location {
    fn from(location: &std::panic::Location<'_>) -> Self {
        Self::new(location.file(), location.line(), Some(location.column()))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

//! Text to look for.

use std::fmt;

/// Plain text to find, made from a string, or a regular expression.
#[derive(Clone)]
pub struct Pattern(Kind);

#[derive(Clone)]
enum Kind {
    Text(String),
    Regex(regex_lite::Regex),
}

/// A regular expression that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("`{expression}` is not a regular expression: {cause}")]
pub struct InvalidPattern {
    expression: String,
    cause: regex_lite::Error,
}

impl Pattern {
    /// A regular expression in the syntax of the `regex-lite` crate. It may match anywhere.
    ///
    /// # Errors
    /// The expression is not valid.
    pub fn regex(expression: &str) -> Result<Self, InvalidPattern> {
        let invalid = |cause| InvalidPattern { expression: expression.to_owned(), cause };
        regex_lite::Regex::new(expression).map(|regex| Self(Kind::Regex(regex))).map_err(invalid)
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match &self.0 {
            Kind::Text(part) => text.contains(part),
            Kind::Regex(regex) => regex.is_match(text),
        }
    }
}

impl From<&str> for Pattern {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(Kind::Text(text))
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Text(text) => text.fmt(f),
            Kind::Regex(regex) => write!(f, "/{regex}/"),
        }
    }
}

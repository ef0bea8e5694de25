//! Text to look for, and whether other text fits it.

use std::fmt;
use std::ops::Not;
use std::sync::{Arc, OnceLock};

use regress::{Flags, Regex};
use serde::Serialize;

use crate::error::{ErrorKind, Result};

/// Text to look for. A string stands for the whole text, [`containing`] for a part, and
/// [`matching`] for a pattern. Case counts. In what a person reads, any run of white space counts
/// as one space.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Text {
    text: String,
    part: bool,
    #[serde(skip_serializing_if = "Not::not")]
    is_pattern: bool,
    #[serde(skip_serializing_if = "Not::not")]
    ignores_case: bool,
    #[serde(skip)]
    compiled: Arc<OnceLock<std::result::Result<Regex, regress::Error>>>,
}

/// Any text that has `part` in it.
pub fn containing(part: impl Into<String>) -> Text {
    Text { part: true, ..Text::from(part.into()) }
}

/// Any text in which a JavaScript regular expression, such as `^\d+ items?$`, finds a match. One
/// that does not parse is an error of the step that uses it.
pub fn matching(pattern: impl Into<String>) -> Text {
    Text { is_pattern: true, ..containing(pattern) }
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        let text = text.as_ref().into();
        Self { text, part: false, is_pattern: false, ignores_case: false, compiled: Arc::default() }
    }
}

impl Text {
    /// The same in upper or lower case.
    #[must_use]
    pub fn ignoring_case(self) -> Self {
        Self { ignores_case: true, compiled: Arc::default(), ..self }
    }

    pub(crate) fn tidied(self) -> Self {
        if self.is_pattern { self } else { Self { text: tidy(&self.text), ..self } }
    }

    /// The text, if it stands for a whole one.
    #[cfg(feature = "chromium")]
    pub(crate) fn whole(&self) -> Option<&str> {
        (!self.part).then_some(&self.text)
    }

    /// `other`, to which case matters as it does to this.
    #[cfg(feature = "chromium")]
    pub(crate) fn replaced_by(&self, other: Self) -> Self {
        Self { ignores_case: self.ignores_case, ..other }
    }

    pub(crate) fn validate(&self) -> Result {
        match self.regex() {
            Some(Err(fault)) => Err(ErrorKind::InvalidInput
                .because(format!("/{}/ is not a regular expression: {fault}", self.text))),
            _ => Ok(()),
        }
    }

    pub(crate) fn fits(&self, found: &str) -> bool {
        let fits_as = |found: &str, wanted: &str| match self.part {
            true => found.contains(wanted),
            false => found == wanted,
        };
        match self.regex() {
            Some(regex) => regex.as_ref().is_ok_and(|regex| regex.find(found).is_some()),
            None if self.ignores_case => fits_as(&found.to_lowercase(), &self.text.to_lowercase()),
            None => fits_as(found, &self.text),
        }
    }

    fn regex(&self) -> Option<&std::result::Result<Regex, regress::Error>> {
        let flags = Flags { icase: self.ignores_case, ..Flags::default() };
        self.is_pattern.then(|| self.compiled.get_or_init(|| Regex::with_flags(&self.text, flags)))
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        let manner = |text: &Self| (text.part, text.is_pattern, text.ignores_case);
        self.text == other.text && manner(self) == manner(other)
    }
}

impl Eq for Text {}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_pattern, self.part) {
            (true, _) => write!(f, "matching /{}/", self.text)?,
            (false, true) => write!(f, "containing {:?}", self.text)?,
            (false, false) => write!(f, "{:?}", self.text)?,
        }
        f.write_str(if self.ignores_case { " in any case" } else { "" })
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Text({self})")
    }
}

pub(crate) fn tidy(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The start of `text`, for a message.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    let shown = &text[..text.floor_char_boundary(bytes)];
    if shown == text { text.into() } else { format!("{shown}...") }
}

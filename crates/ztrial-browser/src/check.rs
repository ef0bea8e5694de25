//! What an assertion wants of an element, judged the same way with and without a browser.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;

use crate::query::Query;
use crate::{Error, ErrorKind, Result, Text};

#[derive(Clone, Debug)]
pub(crate) enum Check {
    Text(Text),
    Value(Text),
    Attribute(String, Text),
    Count(usize),
    Visible,
    Hidden,
    Checked(bool),
    Enabled(bool),
}

/// What a query found.
#[derive(Default, Deserialize)]
pub(crate) struct Found {
    pub(crate) count: usize,
    /// The first few, in words.
    pub(crate) samples: Vec<String>,
    /// The element, if there is exactly one.
    pub(crate) only: Option<Facts>,
}

#[derive(Deserialize)]
pub(crate) struct Facts {
    pub(crate) text: String,
    pub(crate) value: Option<String>,
    pub(crate) attributes: HashMap<String, String>,
    pub(crate) visible: bool,
    pub(crate) checked: Option<bool>,
    pub(crate) enabled: bool,
}

pub(crate) const NO_MATCH: &str = "no element matches";

impl Found {
    /// The element, unless there is none.
    pub(crate) fn strictly(self, query: &Query) -> Result<Option<Facts>> {
        if self.count > 1 { Err(self.ambiguity(query)) } else { Ok(self.only) }
    }

    pub(crate) fn ambiguity(&self, query: &Query) -> Error {
        let (count, samples) = (self.count, self.samples.join("\n  "));
        ErrorKind::Ambiguous.because(format!(
            "{query} matches {count} elements; narrow it, or use nth:\n  {samples}"
        ))
    }
}

impl Facts {
    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| &**value)
    }
}

impl Check {
    /// What was seen instead, if the check does not hold.
    pub(crate) fn miss(&self, query: &Query, found: Found) -> Result<Option<String>> {
        if let Self::Count(wanted) = self {
            return Ok((found.count != *wanted).then(|| format!("its count is {}", found.count)));
        }
        let Some(it) = found.strictly(query)? else {
            return Ok((!matches!(self, Self::Hidden)).then(|| NO_MATCH.into()));
        };
        let state = |holds: bool, word: &str| (!holds).then(|| format!("it is {word}"));
        Ok(match self {
            Self::Text(wanted) => text_miss("text", wanted, Some(&it.text)),
            Self::Value(wanted) => text_miss("value", wanted, it.value.as_deref()),
            Self::Attribute(name, wanted) => text_miss(name, wanted, it.attribute(name)),
            Self::Visible => state(it.visible, "hidden"),
            Self::Hidden => state(!it.visible, "visible"),
            Self::Checked(_) if it.checked.is_none() => state(false, "no checkbox or radio button"),
            Self::Checked(wanted) => state(it.checked == Some(*wanted), checked(!wanted)),
            Self::Enabled(wanted) => state(it.enabled == *wanted, enabled(!wanted)),
            Self::Count(_) => None,
        })
    }
}

pub(crate) fn text_miss(what: &str, wanted: &Text, found: Option<&str>) -> Option<String> {
    match found {
        None => Some(format!("it has no {what}")),
        Some(found) if wanted.fits(found) => None,
        Some(found) => {
            let shown = &found[..found.floor_char_boundary(500)];
            Some(format!("its {what} is {shown:?}{}", if shown == found { "" } else { "..." }))
        }
    }
}

fn checked(is: bool) -> &'static str {
    if is { "checked" } else { "unchecked" }
}

fn enabled(is: bool) -> &'static str {
    if is { "enabled" } else { "disabled" }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "to have text {text}"),
            Self::Value(text) => write!(f, "to have value {text}"),
            Self::Attribute(name, text) => write!(f, "to have {name} {text}"),
            Self::Count(count) => write!(f, "to have count {count}"),
            Self::Visible => f.write_str("to be visible"),
            Self::Hidden => f.write_str("to be hidden"),
            Self::Checked(is) => write!(f, "to be {}", checked(*is)),
            Self::Enabled(is) => write!(f, "to be {}", enabled(*is)),
        }
    }
}

/// The assertions on elements, through `self.assert(Check)`.
macro_rules! assertions {
    ($outcome:ty) => {
        /// Holds if the element has this text.
        #[track_caller]
        pub fn expect_text(&self, text: impl Into<$crate::Text>) -> $outcome {
            self.assert($crate::check::Check::Text(text.into().tidied()))
        }

        /// Holds if the form control has this value.
        #[track_caller]
        pub fn expect_value(&self, value: impl Into<$crate::Text>) -> $outcome {
            self.assert($crate::check::Check::Value(value.into()))
        }

        /// Holds if the element has this attribute with this value.
        #[track_caller]
        pub fn expect_attribute(&self, name: &str, value: impl Into<$crate::Text>) -> $outcome {
            self.assert($crate::check::Check::Attribute(name.into(), value.into()))
        }

        /// Holds if this many elements match.
        #[track_caller]
        pub fn expect_count(&self, count: usize) -> $outcome {
            self.assert($crate::check::Check::Count(count))
        }

        /// Holds if the element is shown.
        #[track_caller]
        pub fn expect_visible(&self) -> $outcome {
            self.assert($crate::check::Check::Visible)
        }

        /// Holds if the element is not shown, or is not there.
        #[track_caller]
        pub fn expect_hidden(&self) -> $outcome {
            self.assert($crate::check::Check::Hidden)
        }

        /// Holds if the checkbox or radio button is in this state.
        #[track_caller]
        pub fn expect_checked(&self, checked: bool) -> $outcome {
            self.assert($crate::check::Check::Checked(checked))
        }

        /// Holds if the element is enabled, or with `false` disabled.
        #[track_caller]
        pub fn expect_enabled(&self, enabled: bool) -> $outcome {
            self.assert($crate::check::Check::Enabled(enabled))
        }
    };
}

pub(crate) use assertions;

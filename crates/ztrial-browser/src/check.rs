//! What an assertion wants of an element, judged the same way with and without a browser.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;

use crate::error::{Error, ErrorKind, Result};
use crate::query::Query;
use crate::text::{Text, clipped};

pub(crate) const NO_MATCH: &str = "no element matches";
const MOST_BYTES_SHOWN: usize = 500;

#[derive(Clone, Debug)]
pub(crate) enum Check {
    Text(Text),
    Texts(Vec<Text>),
    Value(Text),
    Attribute(String, Text),
    Count(usize),
    Visible,
    Hidden,
    Checked(bool),
    Enabled(bool),
    Focused,
}

/// Whether a check must hold, or must not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sense {
    Plain,
    Negated,
}

/// What a query found.
#[derive(Default, Deserialize)]
pub(crate) struct Found {
    pub(crate) count: usize,
    /// The first few, in words.
    pub(crate) samples: Vec<String>,
    /// The text of each, if that was asked for.
    pub(crate) texts: Vec<String>,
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
    pub(crate) focused: bool,
}

/// What a check saw.
pub(crate) struct Finding {
    /// `None` if the question does not apply, which satisfies neither sense.
    holds: Option<bool>,
    seen: String,
}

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
    pub(crate) fn judge(&self, query: &Query, found: Found) -> Result<Finding> {
        match self {
            Self::Count(wanted) => {
                Ok(Finding::new(found.count == *wanted, format!("its count is {}", found.count)))
            }
            Self::Texts(wanted) => Finding::of_texts(wanted, &found.texts),
            _ => match found.strictly(query)? {
                Some(element) => self.judge_element(&element),
                None => Ok(self.judge_absence()),
            },
        }
    }

    fn judge_element(&self, element: &Facts) -> Result<Finding> {
        let state = |holds: bool, word: &str| Finding::new(holds, format!("it is {word}"));
        Ok(match self {
            Self::Text(wanted) => Finding::of_text("text", wanted, &element.text)?,
            Self::Value(wanted) => match &element.value {
                Some(value) => Finding::of_text("value", wanted, value)?,
                None => Finding::moot("it has no value"),
            },
            Self::Attribute(name, wanted) => match element.attribute(name) {
                Some(value) => Finding::of_text(name, wanted, value)?,
                None => Finding::new(false, format!("it has no {name}")),
            },
            Self::Visible => state(element.visible, visible(element.visible)),
            Self::Hidden => state(!element.visible, visible(element.visible)),
            Self::Checked(wanted) => match element.checked {
                Some(is) => state(is == *wanted, checked(is)),
                None => Finding::moot("it is no checkbox or radio button"),
            },
            Self::Enabled(wanted) => state(element.enabled == *wanted, enabled(element.enabled)),
            Self::Focused if element.focused => state(true, "focused"),
            Self::Focused => state(false, "not focused"),
            Self::Count(_) | Self::Texts(_) => Finding::moot("it is one element"),
        })
    }

    fn judge_absence(&self) -> Finding {
        match self {
            Self::Visible => Finding::new(false, NO_MATCH.into()),
            Self::Hidden => Finding::new(true, NO_MATCH.into()),
            _ => Finding::moot(NO_MATCH),
        }
    }

    /// Whether it could hold only because the rest of the document has not come yet.
    #[cfg(feature = "chromium")]
    pub(crate) fn needs_whole_document(&self, sense: Sense) -> bool {
        sense == Sense::Negated || matches!(self, Self::Hidden | Self::Count(_) | Self::Texts(_))
    }
}

impl Finding {
    pub(crate) fn of_text(what: &str, wanted: &Text, found: &str) -> Result<Self> {
        wanted.validate()?;
        let seen = format!("its {what} is {:?}", clipped(found, MOST_BYTES_SHOWN));
        Ok(Self::new(wanted.fits(found), seen))
    }

    fn of_texts(wanted: &[Text], found: &[String]) -> Result<Self> {
        wanted.iter().try_for_each(Text::validate)?;
        let each_fits = wanted.iter().zip(found).all(|(wanted, found)| wanted.fits(found));
        let seen = format!("its texts are {}", clipped(&format!("{found:?}"), MOST_BYTES_SHOWN));
        Ok(Self::new(wanted.len() == found.len() && each_fits, seen))
    }

    fn new(holds: bool, seen: String) -> Self {
        Self { holds: Some(holds), seen }
    }

    pub(crate) fn moot(seen: &str) -> Self {
        Self { holds: None, seen: seen.into() }
    }

    /// What was seen, unless that is what the assertion wants.
    pub(crate) fn miss(self, sense: Sense) -> Option<String> {
        (self.holds != Some(sense == Sense::Plain)).then_some(self.seen)
    }
}

fn visible(is: bool) -> &'static str {
    if is { "visible" } else { "hidden" }
}

fn checked(is: bool) -> &'static str {
    if is { "checked" } else { "unchecked" }
}

fn enabled(is: bool) -> &'static str {
    if is { "enabled" } else { "disabled" }
}

/// Goes before "to ...".
impl fmt::Display for Sense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Negated { "not " } else { "" })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "to have text {text}"),
            Self::Texts(texts) => {
                let texts: Vec<String> = texts.iter().map(Text::to_string).collect();
                write!(f, "to have texts [{}]", texts.join(", "))
            }
            Self::Value(text) => write!(f, "to have value {text}"),
            Self::Attribute(name, text) => write!(f, "to have {name} {text}"),
            Self::Count(count) => write!(f, "to have count {count}"),
            Self::Visible => f.write_str("to be visible"),
            Self::Hidden => f.write_str("to be hidden"),
            Self::Checked(is) => write!(f, "to be {}", checked(*is)),
            Self::Enabled(is) => write!(f, "to be {}", enabled(*is)),
            Self::Focused => f.write_str("to be focused"),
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

        /// Holds if the elements that match have these texts, in this order, and there are no others.
        #[track_caller]
        pub fn expect_texts(
            &self,
            texts: impl IntoIterator<Item = impl Into<$crate::Text>>,
        ) -> $outcome {
            let texts = texts.into_iter().map(|text| text.into().tidied());
            self.assert($crate::check::Check::Texts(texts.collect()))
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

        /// Holds if the element has the focus.
        #[track_caller]
        pub fn expect_focused(&self) -> $outcome {
            self.assert($crate::check::Check::Focused)
        }
    };
}

pub(crate) use assertions;

//! How elements are found: the same description for a live page and for plain HTML.

use std::fmt;

use serde::Serialize;

use crate::error::Result;
use crate::text::Text;

/// The first five look inside what was found so far. The others narrow it.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "by", content = "of", rename_all = "camelCase")]
pub(crate) enum Step {
    Css(String),
    Text(Text),
    Role(String),
    Label(Text),
    TestId(String),
    Named(Text),
    WithText(Text),
    Visible,
    Nth(usize),
    Last,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Query(pub(crate) Vec<Step>);

impl Query {
    pub(crate) fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// Refuses a pattern that is not a regular expression.
    pub(crate) fn validate(&self) -> Result {
        self.0.iter().try_for_each(|step| match step {
            Step::Text(text) | Step::Label(text) | Step::Named(text) | Step::WithText(text) => {
                text.validate()
            }
            _ => Ok(()),
        })
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |step: &Step| match step {
            Step::Css(selector) => format!("css({selector:?})"),
            Step::Text(text) => format!("text({text})"),
            Step::Role(role) => format!("role({role:?})"),
            Step::Label(text) => format!("label({text})"),
            Step::TestId(id) => format!("test_id({id:?})"),
            Step::Named(text) => format!("named({text})"),
            Step::WithText(text) => format!("with_text({text})"),
            Step::Visible => "visible()".into(),
            Step::Nth(index) => format!("nth({index})"),
            Step::Last => "last()".into(),
        };
        f.write_str(&self.0.iter().map(word).collect::<Vec<_>>().join("."))
    }
}

/// The methods that look inside a page or an element, through `self.then(Step)`.
macro_rules! finders {
    ($found:ty) => {
        /// The elements that fit a CSS selector.
        pub fn css(&self, selector: impl Into<String>) -> $found {
            self.then($crate::query::Step::Css(selector.into()))
        }

        /// The innermost elements with this text.
        pub fn text(&self, text: impl Into<$crate::Text>) -> $found {
            self.then($crate::query::Step::Text(text.into().tidied()))
        }

        /// The elements with this ARIA role, such as `button`, that are not hidden.
        pub fn role(&self, role: impl Into<String>) -> $found {
            self.then($crate::query::Step::Role(role.into()))
        }

        /// The elements labelled by a `label`, `aria-label` or `aria-labelledby` with this text.
        pub fn label(&self, text: impl Into<$crate::Text>) -> $found {
            self.then($crate::query::Step::Label(text.into().tidied()))
        }

        /// The elements with this `data-testid`.
        pub fn test_id(&self, id: impl Into<String>) -> $found {
            self.then($crate::query::Step::TestId(id.into()))
        }
    };
}

/// The methods that narrow what was found.
macro_rules! filters {
    () => {
        /// Only those with this accessible name.
        pub fn named(&self, name: impl Into<$crate::Text>) -> Self {
            self.then($crate::query::Step::Named(name.into().tidied()))
        }

        /// Only those with this text, in themselves or in what they hold.
        pub fn with_text(&self, text: impl Into<$crate::Text>) -> Self {
            self.then($crate::query::Step::WithText(text.into().tidied()))
        }

        /// Only those that are shown.
        pub fn visible(&self) -> Self {
            self.then($crate::query::Step::Visible)
        }

        /// Only the first.
        pub fn first(&self) -> Self {
            self.nth(0)
        }

        /// Only the one at `index`, from 0.
        pub fn nth(&self, index: usize) -> Self {
            self.then($crate::query::Step::Nth(index))
        }

        /// Only the last.
        pub fn last(&self) -> Self {
            self.then($crate::query::Step::Last)
        }
    };
}

pub(crate) use {filters, finders};

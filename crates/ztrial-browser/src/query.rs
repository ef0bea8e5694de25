//! How elements are found: the same description for a live page and for plain HTML.

use std::fmt;

use serde::Serialize;

/// The role that an element has by its kind. The first selector that fits decides.
pub(crate) const ROLES: &[(&str, &str)] = &[
    ("a[href], area[href]", "link"),
    (
        "button, input[type=button], input[type=submit], input[type=reset], input[type=image]",
        "button",
    ),
    ("input[type=checkbox]", "checkbox"),
    ("input[type=radio]", "radio"),
    ("input[type=range]", "slider"),
    ("input[type=number]", "spinbutton"),
    ("input[type=file]", "button"),
    ("select[multiple], select[size]:not([size='1'])", "listbox"),
    ("select, input[list]", "combobox"),
    ("input[type=search]", "searchbox"),
    ("textarea, input:not([type=hidden])", "textbox"),
    ("h1, h2, h3, h4, h5, h6", "heading"),
    ("img:not([alt=''])", "img"),
    ("ul, ol, menu", "list"),
    ("li", "listitem"),
    ("option", "option"),
    ("table", "table"),
    ("thead, tbody, tfoot", "rowgroup"),
    ("tr", "row"),
    ("th[scope=row]", "rowheader"),
    ("th", "columnheader"),
    ("td", "cell"),
    ("nav", "navigation"),
    ("main", "main"),
    ("aside", "complementary"),
    ("article", "article"),
    ("header:not(article *, aside *, main *, nav *, section *)", "banner"),
    ("footer:not(article *, aside *, main *, nav *, section *)", "contentinfo"),
    ("section[aria-label], section[aria-labelledby]", "region"),
    ("form", "form"),
    ("dialog", "dialog"),
    ("fieldset, details, optgroup", "group"),
    ("figure", "figure"),
    ("output", "status"),
    ("progress", "progressbar"),
    ("meter", "meter"),
    ("hr", "separator"),
    ("p", "paragraph"),
];

/// The roles that take their name from what is inside them.
pub(crate) const NAMED_BY_CONTENT: &[&str] = &[
    "button",
    "cell",
    "checkbox",
    "columnheader",
    "gridcell",
    "heading",
    "link",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "radio",
    "row",
    "rowheader",
    "switch",
    "tab",
    "tooltip",
    "treeitem",
];

/// Text to look for. A string stands for the whole text, and [`containing`] for a part. Case counts.
/// In what a person reads, any run of white space counts as one space.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Text {
    text: String,
    part: bool,
}

/// Any text that has `part` in it.
pub fn containing(part: impl Into<String>) -> Text {
    Text { text: part.into(), part: true }
}

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        Self { text: text.as_ref().into(), part: false }
    }
}

impl Text {
    pub(crate) fn tidied(self) -> Self {
        Self { text: tidy(&self.text), ..self }
    }

    #[cfg(feature = "chromium")]
    pub(crate) fn map_whole(self, change: impl FnOnce(&str) -> String) -> Self {
        if self.part { self } else { change(&self.text).into() }
    }

    pub(crate) fn fits(&self, found: &str) -> bool {
        if self.part { found.contains(&self.text) } else { found == self.text }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", if self.part { "containing " } else { "" }, self.text)
    }
}

pub(crate) fn tidy(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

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
    Nth(usize),
    Last,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Query(pub(crate) Vec<Step>);

impl Query {
    pub(crate) fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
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

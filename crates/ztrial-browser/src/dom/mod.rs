//! Queries and assertions over an HTML string, with no browser.
//!
//! It runs no scripts and reads no style sheets. An element is hidden only by its own markup or an
//! ancestor's: `hidden`, an inline style, a closed `dialog` or `details`. It is focused
//! if it has `autofocus`. Nothing waits, and a search inside a frame is an error.
//!
//! ```
//! use ztrial_browser::dom::Dom;
//!
//! let page = Dom::parse("<label>Name <input value=Ada></label><button disabled>Save</button>");
//! page.label("Name").expect_value("Ada")?;
//! page.role("button").named("Save").expect_enabled(false)?;
//! # Ok::<(), ztrial_browser::Error>(())
//! ```

mod find;
mod name;
mod read;

use std::fmt;
use std::panic::Location;

use scraper::Html;

use self::find::Detail;
use crate::check::{Check, Facts, Finding, Found, NO_MATCH, Sense, assertions};
use crate::error::{Error, ErrorKind, Result};
use crate::query::{Query, Step, filters, finders};
use crate::text::Text;

/// A parsed document. Any text parses, as in a browser.
pub struct Dom(Html);

/// The elements of a [`Dom`] that fit a query. All but the counts need exactly one.
#[derive(Clone)]
#[must_use]
pub struct Selection<'a> {
    dom: &'a Dom,
    query: Query,
}

/// The opposites of a [`Selection`]'s assertions.
#[derive(Debug)]
#[must_use]
pub struct NotSelection<'a>(Selection<'a>);

impl Dom {
    /// Parses a document or a part of one.
    pub fn parse(html: &str) -> Self {
        Self(Html::parse_document(html))
    }

    finders!(Selection<'_>);

    /// Holds if the document has this title.
    #[track_caller]
    pub fn expect_title(&self, title: impl Into<Text>) -> Result {
        let wanted = title.into().tidied();
        let finding = match self.css("head > title").first().read_text() {
            Ok(found) => {
                Finding::of_text("title", &wanted, &found).map_err(at(Location::caller()))?
            }
            Err(_) => Finding::moot("it has no title"),
        };
        let miss = finding.miss(Sense::Plain);
        self.conclude(&format!("the page to have title {wanted}"), miss)
    }

    fn then(&self, step: Step) -> Selection<'_> {
        Selection { dom: self, query: Query(vec![step]) }
    }

    #[track_caller]
    fn conclude(&self, expected: &str, miss: Option<String>) -> Result {
        miss.map_or(Ok(()), |miss| {
            Err(self.error(ErrorKind::Mismatch, &format!("expected {expected}, but {miss}")))
        })
        .map_err(at(Location::caller()))
    }

    fn error(&self, kind: ErrorKind, message: &str) -> Error {
        let has_scripts =
            self.0.root_element().descendent_elements().any(|it| it.value().name() == "script");
        let note = if has_scripts { "; the page has scripts, and `dom` runs none" } else { "" };
        kind.because(format!("{message}{note}"))
    }
}

impl<'a> Selection<'a> {
    finders!(Selection<'a>);
    filters!();
    assertions!(Result);

    /// Negates the assertion that follows. Only `expect_visible`, `expect_count` and
    /// `expect_texts` then hold for an element that is not there.
    pub fn not(&self) -> NotSelection<'a> {
        NotSelection(self.clone())
    }

    /// The text of each element that matches.
    #[track_caller]
    pub fn read_texts(&self) -> Result<Vec<String>> {
        Ok(self.find(Detail::EveryText)?.texts)
    }

    /// How many elements match.
    #[track_caller]
    pub fn count(&self) -> Result<usize> {
        Ok(self.find(Detail::Summary)?.count)
    }

    /// The element's text, with its white space collapsed.
    #[track_caller]
    pub fn read_text(&self) -> Result<String> {
        Ok(self.only()?.text)
    }

    /// The element's value, if it is a form control.
    #[track_caller]
    pub fn read_value(&self) -> Result<Option<String>> {
        Ok(self.only()?.value)
    }

    /// One of the element's attributes.
    #[track_caller]
    pub fn read_attribute(&self, name: &str) -> Result<Option<String>> {
        Ok(self.only()?.attribute(name).map(Into::into))
    }

    fn then(&self, step: Step) -> Self {
        Self { dom: self.dom, query: self.query.then(step) }
    }

    #[track_caller]
    fn find(&self, detail: Detail) -> Result<Found> {
        find::find(&self.dom.0, &self.query, detail).map_err(at(Location::caller()))
    }

    #[track_caller]
    fn only(&self) -> Result<Facts> {
        let missing = || self.dom.error(ErrorKind::NotFound, &format!("{NO_MATCH} {}", self.query));
        let only = self.find(Detail::Summary)?.strictly(&self.query);
        only.and_then(|it| it.ok_or_else(missing)).map_err(at(Location::caller()))
    }

    #[track_caller]
    fn assert(&self, check: Check) -> Result {
        self.assert_in(Sense::Plain, &check)
    }

    #[track_caller]
    fn assert_in(&self, sense: Sense, check: &Check) -> Result {
        let is_on_list = matches!(check, Check::Texts(_));
        let found = self.find(if is_on_list { Detail::EveryText } else { Detail::Summary })?;
        let finding = check.judge(&self.query, found).map_err(at(Location::caller()))?;
        self.dom.conclude(&format!("{} {sense}{check}", self.query), finding.miss(sense))
    }
}

impl NotSelection<'_> {
    assertions!(Result);

    #[track_caller]
    fn assert(&self, check: Check) -> Result {
        self.0.assert_in(Sense::Negated, &check)
    }
}

fn at(location: &'static Location<'static>) -> impl Fn(Error) -> Error {
    move |error| error.at(location)
}

impl fmt::Debug for Dom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dom").finish_non_exhaustive()
    }
}

impl fmt::Debug for Selection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.query)
    }
}

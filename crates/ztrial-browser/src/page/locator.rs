//! A description of elements, which is looked up afresh at each use.

use std::fmt;

use serde_json::{Value, json};

use super::action::{Action, Attempt};
use super::handle::Page;
use super::library::{Setback, Try};
use crate::check::{Facts, Found, NO_MATCH};
use crate::error::Result;
use crate::query::{Query, Step, filters, finders};

/// Elements of a page, open shadow roots included. A search inside an `iframe` element is in that
/// frame's document. All but counts and lists need exactly one element: they wait while there is
/// none, and fail at once on several.
#[derive(Clone)]
#[must_use]
pub struct Locator {
    pub(super) page: Page,
    pub(super) query: Query,
}

impl Page {
    finders!(Locator);

    fn then(&self, step: Step) -> Locator {
        Locator { page: self.clone(), query: Query(vec![step]) }
    }
}

impl Locator {
    finders!(Self);
    filters!();

    /// How many elements match now.
    #[track_caller]
    pub fn count(&self) -> Action<usize> {
        self.step("queryCount", "count", async |attempt, query| {
            let request = json!({"needsWholeDocument": true});
            Ok(attempt.persist(|| attempt.observe(&query, &request)).await?.count)
        })
    }

    /// The text of each element that matches now.
    #[track_caller]
    pub fn read_texts(&self) -> Action<Vec<String>> {
        self.step("textContent", "read", async |attempt, query| {
            let request = json!({"needsWholeDocument": true, "wantsTexts": true});
            Ok(attempt.persist(|| attempt.observe(&query, &request)).await?.texts)
        })
    }

    /// The element's text, with its white space collapsed.
    #[track_caller]
    pub fn read_text(&self) -> Action<String> {
        self.read(|facts| facts.text)
    }

    /// The element's value, if it is a form control.
    #[track_caller]
    pub fn read_value(&self) -> Action<Option<String>> {
        self.read(|facts| facts.value)
    }

    /// One of the element's attributes.
    #[track_caller]
    pub fn read_attribute(&self, name: &str) -> Action<Option<String>> {
        let name = name.to_owned();
        self.read(move |facts| facts.attribute(&name).map(Into::into))
    }

    fn then(&self, step: Step) -> Self {
        Self { page: self.page.clone(), query: self.query.then(step) }
    }

    #[track_caller]
    fn read<T>(&self, pick: impl FnOnce(Facts) -> T + Send + 'static) -> Action<T> {
        self.step("textContent", "read", async |attempt, query| {
            let once = async || {
                let only = attempt.observe(&query, &json!({})).await?.strictly(&query)?;
                only.ok_or_else(|| Setback::NotYet(NO_MATCH.into()))
            };
            attempt.persist(once).await.map(pick)
        })
    }

    /// `verb` goes between "waiting to" and the locator.
    #[track_caller]
    pub(super) fn step<T, F>(
        &self,
        method: &'static str,
        verb: &str,
        work: impl FnOnce(Attempt, Query) -> F + Send + 'static,
    ) -> Action<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (goal, query) = (format!("to {verb} {}", self.query), self.query.clone());
        Action::new(&self.page, method, goal, |attempt| work(attempt, query))
    }
}

impl Attempt {
    pub(super) async fn observe(&self, query: &Query, request: &Value) -> Try<Found> {
        let (found, place) = self.ask("observe", query, request).await?;
        self.ensure_all_at_rest(place.frames())?;
        Ok(found)
    }
}

impl fmt::Debug for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.query)
    }
}

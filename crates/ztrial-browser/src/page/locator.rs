//! A description of elements, which is looked up afresh at each use.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::action::Attempt;
use super::{Action, Page, literal};
use crate::Result;
use crate::check::{Check, Facts, Found, NO_MATCH, assertions};
use crate::query::{NAMED_BY_CONTENT, Query, ROLES, Step, filters, finders};

/// Elements of a page's own document, open shadow roots included and frames not. All but the
/// counts need exactly one: they wait while there is none, and fail at once on several.
#[derive(Clone)]
#[must_use]
pub struct Locator {
    pub(super) page: Page,
    pub(super) query: Query,
}

impl Locator {
    pub(super) fn new(page: Page, query: Query) -> Self {
        Self { page, query }
    }

    finders!(Self);
    filters!();
    assertions!(Action);

    /// How many elements match now.
    #[track_caller]
    pub fn count(&self) -> Action<usize> {
        let query = self.query.clone();
        Action::new(&self.page, "queryCount", format!("to count {query}"), async move |attempt| {
            Ok(attempt.find(&query).await?.count)
        })
    }

    /// The element's text, with its white space collapsed.
    #[track_caller]
    pub fn read_text(&self) -> Action<String> {
        self.read(|it| it.text)
    }

    /// The element's value, if it is a form control.
    #[track_caller]
    pub fn read_value(&self) -> Action<Option<String>> {
        self.read(|it| it.value)
    }

    /// One of the element's attributes.
    #[track_caller]
    pub fn read_attribute(&self, name: &str) -> Action<Option<String>> {
        let name = name.to_owned();
        self.read(move |it| it.attribute(&name).map(Into::into))
    }

    fn then(&self, step: Step) -> Self {
        Self::new(self.page.clone(), self.query.then(step))
    }

    #[track_caller]
    fn read<T>(&self, pick: impl FnOnce(Facts) -> T + Send + 'static) -> Action<T> {
        let query = self.query.clone();
        Action::new(&self.page, "textContent", format!("to read {query}"), async move |attempt| {
            loop {
                match attempt.find(&query).await?.strictly(&query)? {
                    Some(facts) => return Ok(pick(facts)),
                    None => attempt.pause(NO_MATCH).await,
                }
            }
        })
    }

    #[track_caller]
    fn assert(&self, check: Check) -> Action {
        let query = self.query.clone();
        let goal = format!("for {query} {check}");
        Action::new(&self.page, "expect", goal, async move |attempt| {
            attempt.expect(&query, &check).await
        })
    }
}

impl Attempt {
    pub(super) async fn expect(&self, query: &Query, check: &Check) -> Result {
        while let Some(miss) = check.miss(query, self.find(query).await?)? {
            self.pause(&miss).await;
        }
        Ok(())
    }

    pub(super) async fn find(&self, query: &Query) -> Result<Found> {
        self.call("observe", query, json!({})).await
    }

    /// Calls a function of the scripts. They go with every call, so no document needs preparing.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        query: &Query,
        mut request: Value,
    ) -> Result<T> {
        request["query"] = json!(query);
        request["allowsMoving"] = self.allows_moving.into();
        let given = literal(&json!([request, ROLES, NAMED_BY_CONTENT]).to_string());
        let (find, act) = (include_str!("find.js"), include_str!("act.js"));
        let script = format!(
            "(([request, ROLES, NAMED_BY_CONTENT]) => {{\n{find}\n{act}\nreturn {function}();\n}})(JSON.parse({given}))"
        );
        self.read(&script).await
    }
}

impl fmt::Debug for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.query)
    }
}

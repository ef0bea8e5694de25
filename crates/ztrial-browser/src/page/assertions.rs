//! Steps that wait for something to hold, or not to hold.

use serde::Deserialize;
use serde_json::json;

use super::action::Action;
use super::handle::Page;
use super::library::{Setback, Try};
use super::locator::Locator;
use crate::check::{Check, Finding, Sense, assertions};
use crate::driver::Frame;
use crate::query::Query;
use crate::text::Text;

/// The opposites of a [`Locator`]'s assertions.
#[derive(Debug)]
#[must_use]
pub struct NotLocator(Locator);

/// The opposites of a [`Page`]'s assertions.
#[derive(Debug)]
#[must_use]
pub struct NotPage(Page);

#[derive(Deserialize)]
struct About {
    title: String,
    url: String,
}

impl Locator {
    assertions!(Action);

    /// Negates the assertion that follows. Only `expect_visible`, `expect_count` and
    /// `expect_texts` then hold for an element that is not there.
    pub fn not(&self) -> NotLocator {
        NotLocator(self.clone())
    }

    #[track_caller]
    fn assert(&self, check: Check) -> Action {
        self.assert_in(Sense::Plain, check)
    }

    #[track_caller]
    fn assert_in(&self, sense: Sense, check: Check) -> Action {
        let query = self.query.clone();
        let goal = format!("for {query} {sense}{check}");
        let request = json!({
            "needsWholeDocument": check.needs_whole_document(sense),
            "wantsTexts": matches!(check, Check::Texts(_)),
        });
        Action::new(&self.page, "expect", goal, async move |attempt| {
            let once = async || {
                let found = attempt.observe(&query, &request).await?;
                satisfied(check.judge(&query, found)?, sense)
            };
            attempt.persist(once).await
        })
    }
}

impl NotLocator {
    assertions!(Action);

    #[track_caller]
    fn assert(&self, check: Check) -> Action {
        self.0.assert_in(Sense::Negated, check)
    }
}

impl Page {
    /// Waits for the document to have this title.
    #[track_caller]
    pub fn expect_title(&self, title: impl Into<Text>) -> Action {
        self.assert_title(Sense::Plain, title.into())
    }

    /// Waits for the document to have this URL. A whole one may start with `/`.
    #[track_caller]
    pub fn expect_url(&self, url: impl Into<Text>) -> Action {
        self.assert_url(Sense::Plain, url.into())
    }

    /// Negates the assertion that follows.
    pub fn not(&self) -> NotPage {
        NotPage(self.clone())
    }

    #[track_caller]
    fn assert_title(&self, sense: Sense, title: Text) -> Action {
        self.assert(sense, "title", title.tidied(), |about| about.title)
    }

    #[track_caller]
    fn assert_url(&self, sense: Sense, url: Text) -> Action {
        let resolved = url.whole().map(|whole| self.shared.options.resolve(whole));
        let url = resolved.map(|resolved| url.replaced_by(resolved.into())).unwrap_or(url);
        self.assert(sense, "URL", url, |about| about.url)
    }

    #[track_caller]
    fn assert(
        &self,
        sense: Sense,
        what: &'static str,
        wanted: Text,
        pick: fn(About) -> String,
    ) -> Action {
        let goal = format!("for the page {sense}to have {what} {wanted}");
        let request = json!({"needsWholeDocument": sense == Sense::Negated});
        Action::new(self, "expect", goal, async move |attempt| {
            let once = async || {
                let (about, _) = attempt.ask("about", &Query::default(), &request).await?;
                attempt.ensure_at_rest(&Frame::Main)?;
                satisfied(Finding::of_text(what, &wanted, &pick(about))?, sense)
            };
            attempt.persist(once).await
        })
    }
}

impl NotPage {
    /// Waits for the document to have another title than this.
    #[track_caller]
    pub fn expect_title(&self, title: impl Into<Text>) -> Action {
        self.0.assert_title(Sense::Negated, title.into())
    }

    /// Waits for the document to have another URL than this.
    #[track_caller]
    pub fn expect_url(&self, url: impl Into<Text>) -> Action {
        self.0.assert_url(Sense::Negated, url.into())
    }
}

fn satisfied(finding: Finding, sense: Sense) -> Try<()> {
    finding.miss(sense).map_or(Ok(()), |seen| Err(Setback::NotYet(seen)))
}

//! Steps that give a page another document, or say which it has.

use std::sync::Arc;

use serde_json::json;

use super::action::{Action, Attempt};
use super::handle::Page;
use crate::driver::Frame;
use crate::error::{ErrorKind, Result};
use crate::protocol::json::literal;
use crate::record::exchange::Exchange;

/// It lets the page's own listeners run first, and uses no timer that a test may have faked.
const LOADED: &str = "new Promise((done) => document.readyState === 'complete' ? done(null) \
                      : addEventListener('load', () => AbortSignal.timeout(0).onabort = () => done(null)))";

/// Tells one entry of a tab's history from another.
const ENTRY: &str = "JSON.stringify([performance.timeOrigin, location.href, history.state, \
                     window.navigation?.currentEntry?.key])";

impl Page {
    /// Loads `url`, and waits for its `load` event. An HTTP error status is a page like any other;
    /// [`Action::response`] tells which it was.
    #[track_caller]
    pub fn goto(&self, url: &str) -> Action {
        let url = self.shared.options.resolve(url);
        Action::new(self, "goto", format!("to load {url}"), async move |attempt| {
            attempt.page.tab.navigate(&url).await?;
            attempt.wait_for_load().await
        })
    }

    /// Loads the page again.
    #[track_caller]
    pub fn reload(&self) -> Action {
        Action::new(self, "reload", "to reload the page".into(), async |attempt| {
            attempt.ensure_it_loads(attempt.page.tab.reload()).await
        })
    }

    /// Goes back one entry in the tab's history.
    #[track_caller]
    pub fn go_back(&self) -> Action {
        Action::new(self, "goBack", "to go back".into(), async |attempt| {
            attempt.ensure_it_loads(attempt.traverse(-1)).await
        })
    }

    /// Goes forward one entry in the tab's history.
    #[track_caller]
    pub fn go_forward(&self) -> Action {
        Action::new(self, "goForward", "to go forward".into(), async |attempt| {
            attempt.ensure_it_loads(attempt.traverse(1)).await
        })
    }

    /// Replaces the document with `html`, whose scripts run.
    #[track_caller]
    pub fn set_content(&self, html: &str) -> Action {
        // The mark says that what may have been the browser's error page is so no longer.
        let script = format!(
            "(document.open(), window[Symbol.for('ztrial.written')] = true, document.write({}), \
             document.close(), null)",
            literal(html)
        );
        Action::new(self, "setContent", "to set the content".into(), async move |attempt| {
            attempt.page.run::<()>(&Frame::Main, &script).await?;
            attempt.wait_for_load().await
        })
    }

    /// The document's title.
    #[track_caller]
    pub fn title(&self) -> Action<String> {
        Action::new(self, "title", "to read the title".into(), async |attempt| {
            attempt.read("document.title").await
        })
    }

    /// The document's URL.
    #[track_caller]
    pub fn url(&self) -> Action<String> {
        Action::new(self, "url", "to read the URL".into(), async |attempt| {
            attempt.read("location.href").await
        })
    }
}

impl Attempt {
    pub(super) async fn wait_for_load(&self) -> Result {
        self.wait.note("the page has had no `load` event");
        self.read(LOADED).await
    }

    /// The browser's error page has a `load` event too, so the request is what tells.
    async fn ensure_it_loads(&self, navigation: impl Future<Output = Result>) -> Result {
        let document = self.document_loaded_by(navigation).await?;
        self.wait_for_load().await?;
        match document.and_then(|exchange| exchange.failure()) {
            Some(error) => Err(ErrorKind::Navigation.because(error.message())),
            None => Ok(()),
        }
    }

    /// The last request for the tab's document that `step` has made.
    pub(super) async fn document_loaded_by(
        &self,
        step: impl Future<Output = Result>,
    ) -> Result<Option<Arc<Exchange>>> {
        let document = || self.page.shared.journal.document_of(self.page.tab.id());
        let before = document();
        step.await?;
        Ok(document().filter(|now| before.as_ref().is_none_or(|before| !Arc::ptr_eq(before, now))))
    }

    async fn traverse(&self, entries: i32) -> Result {
        let before: String = self.read(ENTRY).await?;
        match self.page.run::<()>(&Frame::Main, &format!("history.go({entries})")).await {
            // The navigation may have ended the script.
            Err(error) if error.kind() != ErrorKind::Protocol => return Err(error),
            _ => self.conclude(&Frame::Main, json!({})).await?,
        };
        while self.read::<String>(ENTRY).await? == before {
            self.pause("the page is still at the same entry of its history").await;
        }
        Ok(())
    }
}

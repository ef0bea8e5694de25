//! What a page opens beside itself: tabs, popups and downloads.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::action::{Action, Attempt};
use super::handle::{Owner, Page};
use crate::error::{ErrorKind, Result};
use crate::record::journal::Happening;

/// A popup starts blank. After this long with no navigation, it is taken to be meant that way.
const BLANK_TIME: Duration = Duration::from_secs(1);

/// A file that a page has downloaded. It is removed when the page's context closes.
#[derive(Clone, Debug)]
pub struct Download {
    name: String,
    url: String,
    path: PathBuf,
}

impl Page {
    /// Opens another page with the same cookies and storage.
    #[track_caller]
    pub fn new_tab(&self) -> Action<Page> {
        Action::new(self, "newPage", "to open a tab".into(), async |Attempt { page, .. }| {
            Ok(page.sibling(page.shared.context.new_tab().await?))
        })
    }

    /// The first page that one of the case's pages opens from this call on, once it has its
    /// document. Call it before the step that opens the popup, and await it afterwards.
    #[track_caller]
    pub fn wait_for_popup(&self) -> Action<Page> {
        let expected = self.shared.journal.expect(|happening| match happening {
            Happening::Popup(tab) => Some(tab.clone()),
            _ => None,
        });
        Action::new(self, "waitForEvent", "for a popup".into(), async |mut attempt| {
            attempt.page.ensure_events("waiting for a popup")?;
            attempt.page = attempt.page.sibling(attempt.next(expected).await?);
            match attempt.wait_for_first_document().await {
                // A popup may do its work and close, as one for signing in does.
                Err(error) if !attempt.page.tab.is_closed() => Err(error),
                _ => Ok(attempt.page),
            }
        })
    }

    /// The first download that ends from this call on. Call it before the step that starts the
    /// download, and await it afterwards.
    #[track_caller]
    pub fn wait_for_download(&self) -> Action<Download> {
        let expected = self.shared.journal.expect(|happening| {
            let Happening::Download { name, url, path } = happening else { return None };
            let download = |path| Download { name: name.clone(), url: url.clone(), path };
            let broke_off =
                || ErrorKind::Network.because(format!("the download of {url} broke off"));
            Some(path.clone().map(download).ok_or_else(broke_off))
        });
        Action::new(self, "waitForEvent", "for a download".into(), async |attempt| {
            attempt.page.ensure_events("waiting for a download")?;
            attempt.next(expected).await?
        })
    }

    /// Waits for the page to be closed, as a popup does by itself.
    #[track_caller]
    pub fn expect_closed(&self) -> Action {
        Action::new(self, "expect", "for the page to close".into(), async |attempt| {
            attempt.page.ensure_events("waiting for a page to close")?;
            while !attempt.page.tab.is_closed() {
                attempt.pause("it is open").await;
            }
            Ok(())
        })
    }

    /// Closes this page. The one from [`Browser::new_page`](crate::Browser::new_page) takes its
    /// context with it, and gives the first fault of a handler, such as a panic, as an error.
    #[track_caller]
    pub fn close(&self) -> Action {
        Action::new(self, "close", "to close the page".into(), async |Attempt { page, .. }| {
            let shared = &page.shared;
            if page.is_first && matches!(shared.owner, Owner::Caller(_)) {
                shared.close().await?;
                let fault = shared.journal.take_faults().pop_front();
                let failed =
                    |fault| ErrorKind::Script.because(format!("a handler failed: {fault}"));
                return fault.map(failed).map_or(Ok(()), Err);
            }
            if page.tab.is_closed() { Ok(()) } else { page.tab.close().await }
        })
    }
}

impl Attempt {
    async fn wait_for_first_document(&self) -> Result {
        let opened = Instant::now();
        while self.read("location.href === 'about:blank'").await? && opened.elapsed() < BLANK_TIME {
            self.pause("it is blank").await;
        }
        Ok(())
    }
}

impl Download {
    /// The file name that the site suggests.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where it came from.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where the file is, to be read or copied.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

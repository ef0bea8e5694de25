//! One tab of a browser.

use std::fmt;

use async_trait::async_trait;
use ztrial_schema::CoverageRecord;

use crate::error::{Error, ErrorKind, Result};
use crate::model::input::{Area, Input};
use crate::protocol::Driver;
use crate::protocol::json::literal;

/// A document's place in a tab.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// The tab's own document.
    Main,
    /// An `iframe`, by an ID of the driver's choosing.
    Inner(String),
}

/// A tab or a window.
///
/// An error of the kind [`Protocol`](ErrorKind::Protocol) says that a call may be tried again, as
/// when a navigation ends a script. [`Closed`](ErrorKind::Closed) says that the tab is gone.
#[async_trait]
pub trait Tab: Send + Sync {
    /// A name that no other tab has.
    fn id(&self) -> &str;

    /// The browser and its version, such as `chromium:131.0`.
    fn runtime(&self) -> &str;

    /// Loads `url`. Returns once the new document is the tab's, if not later.
    async fn navigate(&self, url: &str) -> Result;

    /// Runs a JavaScript expression that gives a string, or a promise of one.
    async fn evaluate(&self, frame: &Frame, expression: &str) -> Result<String>;

    /// The connection, for what the API lacks.
    fn driver(&self) -> Driver {
        Driver::Custom
    }

    /// Loads the document again, and returns as [`Self::navigate`] does.
    async fn reload(&self) -> Result {
        Err(unsupported(self.runtime(), "reloading"))
    }

    /// The URL of the document that is on its way to replace the frame's. A driver whose scripts
    /// wait for navigations need not tell.
    fn pending_navigation(&self, _frame: &Frame) -> Option<String> {
        None
    }

    /// Returns once the driver knows of any navigation that the page began before the last script
    /// returned. The default suits a driver that hears of one before it gets the script's value.
    async fn catch_up(&self) -> Result {
        Ok(())
    }

    /// The frame inside the `iframe` that the expression `element` gives in `parent`.
    async fn frame_in(&self, _parent: &Frame, _element: &str) -> Result<Frame> {
        Err(unsupported(self.runtime(), "looking inside a frame"))
    }

    /// Gives input as a person would. Buttons and keys stay down from one call to the next.
    async fn input(&self, _inputs: &[Input]) -> Result {
        Err(unsupported(self.runtime(), "input"))
    }

    /// Whether the mouse is known to carry the browser's own drag and drop to its end.
    fn can_drag(&self) -> bool {
        false
    }

    /// Types `text` at once where the focus is, which is in `frame`. The default is the browser's
    /// own editing command, whose events are trusted.
    async fn insert_text(&self, frame: &Frame, text: &str) -> Result {
        let script =
            format!("String(document.execCommand('insertText', false, {}))", literal(text));
        self.evaluate(frame, &script).await.map(drop)
    }

    /// Gives files to the input that the expression `element` gives.
    async fn set_files(&self, _frame: &Frame, _element: &str, _paths: &[String]) -> Result {
        Err(unsupported(self.runtime(), "uploading"))
    }

    /// A PNG image of `area`, or else of the viewport.
    async fn screenshot(&self, _area: Option<Area>) -> Result<Vec<u8>> {
        Err(unsupported(self.runtime(), "taking a screenshot"))
    }

    /// Closes this tab alone.
    async fn close(&self) -> Result {
        Err(unsupported(self.runtime(), "closing one tab"))
    }

    /// Whether it was closed in good order, as by `window.close()`, and not by a crash.
    fn is_closed(&self) -> bool {
        false
    }

    /// Gives up a navigation, without waiting.
    fn stop_loading(&self) {}

    /// Frees the tab from a script or a navigation that does not end.
    async fn interrupt(&self) {}

    /// Has `show` called with a JPEG image whenever the page changes.
    async fn start_filming(&self, _show: Box<dyn Fn(Vec<u8>) + Send + Sync>) -> Result {
        Err(unsupported(self.runtime(), "video"))
    }

    /// A JPEG image of the page as it is now, with which the film ends.
    async fn last_picture(&self) -> Result<Vec<u8>> {
        Err(unsupported(self.runtime(), "video"))
    }

    /// Starts counting what the page's scripts run.
    async fn start_coverage(&self) -> Result {
        Err(unsupported(self.runtime(), "coverage"))
    }

    /// A record for each of these URLs, from the current document.
    async fn take_coverage(&self, _sources: &[String]) -> Result<Vec<CoverageRecord>> {
        Err(unsupported(self.runtime(), "coverage"))
    }
}

impl fmt::Debug for dyn Tab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tab").field(&self.id()).finish()
    }
}

pub(crate) fn unsupported(runtime: &str, what: &str) -> Error {
    ErrorKind::Unsupported.because(format!("{what} is unsupported on {runtime}"))
}

//! The little that an engine must do. Waiting and locating are built on it, in `page`.

mod chromium;
#[cfg(feature = "webdriver")]
mod classic;
#[cfg(feature = "webdriver")]
mod firefox;
mod process;
mod rpc;
#[cfg(feature = "webdriver")]
mod w3c_input;
#[cfg(feature = "webdriver")]
mod webkit;

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine as _;
use serde::Deserialize;
use tokio::sync::watch;
use ztrial_schema::CoverageRecord;

pub use self::chromium::Cdp;
#[cfg(feature = "webdriver")]
pub(crate) use self::classic::Remote;
pub(crate) use self::rpc::parse_json;
#[cfg(feature = "webdriver")]
pub use self::{classic::WebDriver, firefox::Bidi};
use crate::page::{Chord, Log, literal};
use crate::{Engine, Error, ErrorKind, Options, Result};

/// The connection beneath a page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Driver {
    /// Chromium's.
    Cdp(Cdp),
    /// Firefox's.
    #[cfg(feature = "webdriver")]
    Bidi(Bidi),
    /// WebKit's, or a remote server's.
    #[cfg(feature = "webdriver")]
    WebDriver(WebDriver),
}

pub(crate) async fn launch(options: &Options) -> Result<Arc<dyn Host>> {
    #[cfg(feature = "webdriver")]
    if let Some(remote) = &options.remote {
        return Ok(Arc::new(remote.clone()));
    }
    Ok(match options.engine {
        Engine::Chromium => Arc::new(chromium::launch(options).await?),
        #[cfg(feature = "webdriver")]
        Engine::Firefox => Arc::new(firefox::launch(options).await?),
        #[cfg(feature = "webdriver")]
        Engine::WebKit => Arc::new(webkit::launch(options).await?),
    })
}

/// What gives out contexts.
#[async_trait]
pub(crate) trait Host: Send + Sync {
    /// A blank page in a context that shares nothing with any other.
    async fn open(&self, options: &Options, log: Arc<Log>) -> Result<Arc<dyn Tab>>;

    async fn close(&self) -> Result;

    fn is_alive(&self) -> bool {
        true
    }

    fn process_id(&self) -> Option<u32> {
        None
    }
}

/// In CSS pixels from the viewport's corner.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Point {
    x: i32,
    y: i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointer {
    Move,
    Click,
}

/// The latest JPEG image of a page, or no bytes before the first.
pub(crate) type Frames = watch::Receiver<Vec<u8>>;

#[async_trait]
pub(crate) trait Tab: Send + Sync {
    fn id(&self) -> &str;

    fn runtime(&self) -> &str;

    fn driver(&self) -> Driver;

    /// Returns once the new document is the page's, if not later.
    async fn navigate(&self, url: &str) -> Result;

    async fn reload(&self) -> Result;

    /// `expression` gives a string, or a promise of one.
    async fn evaluate(&self, expression: &str) -> Result<String>;

    async fn point(&self, at: Point, pointer: Pointer) -> Result;

    async fn press(&self, chord: &Chord) -> Result;

    /// `element` is an expression for a file input.
    async fn set_files(&self, element: &str, files: &[String]) -> Result;

    async fn screenshot(&self) -> Result<Vec<u8>>;

    async fn open_sibling(&self) -> Result<Arc<dyn Tab>>;

    /// Closes the pages and then their context. If the browser is gone, so are they.
    async fn close(&self) -> Result;

    /// WebDriver has only keys, some of which would submit a form. This is the browser's own
    /// editing command, and its events are trusted.
    async fn insert_text(&self, text: &str) -> Result {
        let script =
            format!("String(document.execCommand('insertText', false, {}))", literal(text));
        self.evaluate(&script).await.map(drop)
    }

    fn stop_loading(&self) {}

    /// Frees a page from a script or a navigation that does not end.
    async fn interrupt(&self) {}

    fn ensure_logs(&self) -> Result {
        Ok(())
    }

    async fn frames(&self) -> Result<Frames> {
        Err(unsupported(self.runtime(), "video"))
    }

    async fn last_frame(&self) -> Result<Vec<u8>> {
        Err(unsupported(self.runtime(), "video"))
    }

    async fn start_coverage(&self) -> Result {
        Err(unsupported(self.runtime(), "coverage"))
    }

    async fn take_coverage(&self, _sources: &[String]) -> Result<Vec<CoverageRecord>> {
        Err(unsupported(self.runtime(), "coverage"))
    }
}

fn unsupported(runtime: &str, what: &str) -> Error {
    ErrorKind::Unsupported.because(format!("{what} is unsupported on {runtime}"))
}

fn navigation_error(url: &str, why: &str) -> Error {
    ErrorKind::Navigation.because(format!("cannot load {url}: {why}"))
}

fn decode_image(text: &str) -> Result<Vec<u8>> {
    let decoded =
        base64::engine::general_purpose::STANDARD.decode(text).ok().filter(|it| !it.is_empty());
    decoded.ok_or_else(|| ErrorKind::Protocol.because("the browser sent no image"))
}

/// A field that the protocol says is text.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn unless_closed<T>(outcome: Result<T>) -> Result {
    outcome
        .map(drop)
        .or_else(|error| if error.kind() == ErrorKind::Closed { Ok(()) } else { Err(error) })
}

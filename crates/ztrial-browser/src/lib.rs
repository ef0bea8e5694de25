#![cfg_attr(feature = "chromium", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "chromium"), doc = "Queries and assertions over HTML, in [`dom`].")]

mod check;
pub mod dom;
mod error;
mod query;
mod roles;
mod text;

#[cfg(feature = "chromium")]
mod browser;
#[cfg(feature = "chromium")]
mod capture;
#[cfg(feature = "chromium")]
mod case;
#[cfg(feature = "chromium")]
pub mod driver;
#[cfg(feature = "chromium")]
mod engine;
#[cfg(feature = "chromium")]
mod io;
#[cfg(feature = "chromium")]
mod launch;
#[cfg(feature = "chromium")]
mod model;
#[cfg(feature = "chromium")]
mod options;
#[cfg(feature = "chromium")]
mod outcome;
#[cfg(feature = "chromium")]
mod page;
#[cfg(feature = "chromium")]
mod panicked;
#[cfg(feature = "chromium")]
mod protocol;
#[cfg(feature = "chromium")]
mod record;
#[cfg(feature = "chromium")]
mod route;
#[cfg(feature = "chromium")]
mod runner;
#[cfg(feature = "chromium")]
mod session;
#[cfg(feature = "chromium")]
mod single;

pub use error::{Error, ErrorKind};
pub use text::{Text, containing, matching};
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{
    Artifact, ArtifactKind, BoxError, BoxFuture, Cleanup, CoverageRecord, Deadline, RunSummary,
    Scope, ScopeClosed, Skip, Status, TestResult, Unavailable,
};

/// Marks each item as part of the feature that drives browsers.
macro_rules! with_browsers {
    ($($item:item)*) => {$(#[cfg(feature = "chromium")] $item)*};
}

with_browsers! {
    pub use browser::Browser;
    pub use chromiumoxide_cdp::cdp;
    pub use model::device::{ColorScheme, Device};
    pub use model::dialog::{Answer, ConsoleMessage, Dialog};
    pub use model::input::Button;
    pub use model::network::{Request, Stub};
    pub use model::storage::{Cookie, SameSite, StorageState};
    pub use options::{Engine, Keep, Options};
    pub use outcome::{Failure, Finished};
    pub use page::{Action, Baseline, Download, Keyboard, Locator, Mouse, NotLocator, NotPage};
    pub use page::{Page, Response, click, run_e2e, visit};
    pub use protocol::{Driver, cdp::Cdp};
    pub use route::Handler;
    pub use runner::Runner;
    pub use session::Session;
    pub use single::{with_browser, with_browser_in};
}

#[cfg(feature = "webdriver")]
pub use protocol::{bidi::Bidi, webdriver::WebDriver};

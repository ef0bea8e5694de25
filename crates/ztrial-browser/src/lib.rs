#![cfg_attr(feature = "chromium", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "chromium"), doc = "Queries and assertions over HTML, in [`dom`].")]

mod check;
pub mod dom;
mod error;
mod query;

#[cfg(feature = "chromium")]
mod browser;
#[cfg(feature = "chromium")]
mod capture;
#[cfg(feature = "chromium")]
mod case;
#[cfg(feature = "chromium")]
mod engine;
#[cfg(feature = "chromium")]
mod io;
#[cfg(feature = "chromium")]
mod options;
#[cfg(feature = "chromium")]
mod outcome;
#[cfg(feature = "chromium")]
mod page;
#[cfg(feature = "chromium")]
mod runner;
#[cfg(feature = "chromium")]
mod session;

pub use error::{Error, ErrorKind};
pub use query::{Text, containing};

/// Marks each item as part of the feature that drives browsers.
macro_rules! with_browsers {
    ($($item:item)*) => {$(#[cfg(feature = "chromium")] $item)*};
}

with_browsers! {
    pub use browser::Browser;
    pub use chromiumoxide_cdp::cdp;
    pub use engine::{Cdp, Driver};
    pub use options::{Engine, Keep, Options};
    pub use outcome::{Failure, Finished};
    pub use page::{Action, Answer, ConsoleMessage, Dialog, Locator, Page, click, run_e2e, visit};
    pub use runner::Runner;
    pub use session::{Session, with_browser, with_browser_in};
}

#[cfg(feature = "webdriver")]
pub use engine::{Bidi, WebDriver};

type Result<T = ()> = std::result::Result<T, Error>;

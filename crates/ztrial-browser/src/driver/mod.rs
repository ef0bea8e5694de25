//! What a browser must do to carry a [`Page`](crate::Page).
//!
//! Locators, waiting and deadlines are built on these traits, and each built-in engine implements
//! them. Implement them yourself to drive another browser, to wrap one of ours, or to stand in for
//! a browser, and give the result to [`Options::driver`](crate::Options::driver). A [`Launcher`]
//! starts a [`Host`], which opens a [`Context`] for each case, which opens [`Tab`]s. Most methods
//! have a default that says "unsupported". All are called on the crate's own tokio runtime.
//!
//! ```
//! use std::sync::Arc;
//!
//! use ztrial_browser::driver::{Host, Launcher, async_trait};
//! use ztrial_browser::{Browser, Error, Options};
//!
//! /// Chromium, or Chrome where that is missing.
//! struct EitherOne;
//!
//! #[async_trait]
//! impl Launcher for EitherOne {
//!     async fn launch(&self) -> Result<Arc<dyn Host>, Error> {
//!         let browser = match Browser::launch(&Options::new().executable("chromium")).await {
//!             Ok(browser) => browser,
//!             Err(_) => Browser::launch(&Options::new().executable("google-chrome")).await?,
//!         };
//!         Ok(browser.host())
//!     }
//! }
//!
//! let options = Options::new().driver(EitherOne);
//! ```

mod event;
mod host;
mod tab;

pub use async_trait::async_trait;

pub use self::event::{Event, Listener};
pub use self::host::{Context, Host, Launcher};
pub(crate) use self::tab::unsupported;
pub use self::tab::{Frame, Tab};
pub use crate::model::device::Profile;
pub use crate::model::input::{Area, Input, Point};
pub use crate::model::keys::Key;
pub use crate::model::network::Verdict;

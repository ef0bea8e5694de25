//! The built-in drivers. They implement [`driver`](crate::driver), and know nothing of pages.

pub(crate) mod chromium;
#[cfg(feature = "webdriver")]
pub(crate) mod classic;
mod faults;
#[cfg(feature = "webdriver")]
pub(crate) mod firefox;
pub(crate) mod program;
mod sandbox;
#[cfg(feature = "webdriver")]
mod script;
#[cfg(feature = "webdriver")]
mod w3c_input;
#[cfg(feature = "webdriver")]
pub(crate) mod webkit;

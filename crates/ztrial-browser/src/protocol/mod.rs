//! Connections to browsers: commands go in, and replies come out.

#[cfg(feature = "webdriver")]
pub(crate) mod bidi;
pub(crate) mod cdp;
pub(crate) mod json;
pub(crate) mod rpc;
#[cfg(feature = "webdriver")]
pub(crate) mod webdriver;

/// The connection beneath a page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Driver {
    /// Chromium's.
    Cdp(cdp::Cdp),
    /// Firefox's.
    #[cfg(feature = "webdriver")]
    Bidi(bidi::Bidi),
    /// WebKit's, or a remote server's.
    #[cfg(feature = "webdriver")]
    WebDriver(webdriver::WebDriver),
    /// That of a [driver of your own](crate::driver).
    Custom,
}

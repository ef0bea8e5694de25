//! A browser, and the contexts in it.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use super::event::Listener;
use super::tab::{Tab, unsupported};
use crate::error::Result;
use crate::model::device::Profile;
use crate::model::storage::Cookie;

/// Starts browsers.
#[async_trait]
pub trait Launcher: Send + Sync {
    /// Starts one. If this fails, the cases that wanted it are unavailable.
    async fn launch(&self) -> Result<Arc<dyn Host>>;
}

/// A running browser.
#[async_trait]
pub trait Host: Send + Sync {
    /// Makes a context that shares nothing with any other.
    async fn open(
        &self,
        profile: &Profile,
        listener: Arc<dyn Listener>,
    ) -> Result<Arc<dyn Context>>;

    /// Ends the browser, and removes its files.
    async fn close(&self) -> Result;

    /// Whether it can still open contexts. A runner replaces one that cannot.
    fn is_alive(&self) -> bool {
        true
    }

    /// The process that leads the browser's process group.
    fn process_id(&self) -> Option<u32> {
        None
    }
}

/// Tabs that share cookies, storage and settings.
#[async_trait]
pub trait Context: Send + Sync {
    /// The browser and its version, such as `chromium:131.0`.
    fn runtime(&self) -> &str;

    /// Opens a blank tab.
    async fn new_tab(&self) -> Result<Arc<dyn Tab>>;

    /// Closes the tabs and then the context. It is no error if the browser is gone.
    async fn close(&self) -> Result;

    /// Whether the listener hears every [`Event`](super::Event). If not, calls that depend on
    /// events are unsupported.
    fn tells_events(&self) -> bool {
        false
    }

    /// Every cookie.
    async fn cookies(&self) -> Result<Vec<Cookie>> {
        Err(unsupported(self.runtime(), "reading cookies"))
    }

    /// Sets these cookies.
    async fn add_cookies(&self, _cookies: &[Cookie]) -> Result {
        Err(unsupported(self.runtime(), "setting cookies"))
    }

    /// Removes every cookie.
    async fn clear_cookies(&self) -> Result {
        Err(unsupported(self.runtime(), "clearing cookies"))
    }

    /// Cuts the network off, or brings it back.
    async fn set_offline(&self, _is_offline: bool) -> Result {
        Err(unsupported(self.runtime(), "going offline"))
    }

    /// Sets the headers that are added to every request.
    async fn set_headers(&self, _headers: &[(String, String)]) -> Result {
        Err(unsupported(self.runtime(), "adding headers"))
    }

    /// Starts or stops holding each request for [`Listener::decide`].
    async fn set_intercepting(&self, _is_intercepting: bool) -> Result {
        Err(unsupported(self.runtime(), "routing requests"))
    }

    /// The body of a request that was told of without one. It is empty if there is none.
    async fn request_body(&self, _id: &str) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// The body of a finished request's response.
    async fn response_body(&self, _id: &str) -> Result<Vec<u8>> {
        Err(unsupported(self.runtime(), "reading a response"))
    }
}

impl fmt::Debug for dyn Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").finish_non_exhaustive()
    }
}

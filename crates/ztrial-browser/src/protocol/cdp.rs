//! The Chrome DevTools protocol.

use std::fmt;
use std::sync::Arc;

use chromiumoxide_types::Command;
use serde_json::Value;

use super::rpc::Rpc;
use crate::error::{Error, ErrorKind};

/// A page's session of the Chrome DevTools protocol.
#[derive(Clone)]
pub struct Cdp {
    pub(crate) rpc: Arc<Rpc>,
    /// `None` for the browser itself.
    pub(crate) session: Option<String>,
}

impl Cdp {
    /// Sends a command from [`cdp`](crate::cdp) at once, and returns its reply to be awaited.
    pub fn execute<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = std::result::Result<C::Response, Error>> + use<C> {
        let sent =
            serde_json::to_value(&command).map(|params| self.call(&command.identifier(), params));
        let invalid = |error| ErrorKind::Protocol.because(error);
        async move { C::response_from_value(sent.map_err(invalid)?.await?).map_err(invalid) }
    }

    /// The same for any method, in JSON.
    pub fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = std::result::Result<Value, Error>> + use<> {
        self.rpc.call(self.session.as_deref(), method, params)
    }

    /// Sends a command whose reply does not matter.
    pub(crate) fn tell(&self, method: &str, params: Value) {
        drop(self.call(method, params));
    }

    pub(crate) fn of_session(&self, session: &str) -> Self {
        Self { rpc: Arc::clone(&self.rpc), session: Some(session.into()) }
    }
}

impl fmt::Debug for Cdp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cdp").field("session", &self.session).finish_non_exhaustive()
    }
}

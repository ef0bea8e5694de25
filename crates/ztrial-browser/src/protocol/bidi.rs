//! WebDriver BiDi.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::rpc::Rpc;
use crate::error::Error;

/// A connection of WebDriver BiDi, and a page in it.
#[derive(Clone)]
pub struct Bidi {
    pub(crate) rpc: Arc<Rpc>,
    pub(crate) context: String,
}

impl Bidi {
    /// The page's browsing context.
    pub fn context(&self) -> &str {
        &self.context
    }

    /// Sends a command at once, and returns its result to be awaited.
    pub fn call(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = std::result::Result<Value, Error>> + use<> {
        self.rpc.call(None, method, params)
    }
}

impl fmt::Debug for Bidi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bidi").field("context", &self.context).finish_non_exhaustive()
    }
}

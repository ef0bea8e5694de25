//! A running browser.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::driver::Host;
use crate::error::Result;
use crate::io;

/// A browser that many cases may [borrow](crate::Options::browser), from any thread or runtime. It ends
/// when it is closed, when its last clone is dropped, or when this process ends in any way.
#[derive(Clone)]
pub struct Browser {
    pub(crate) host: Arc<dyn Host>,
    /// A context would not close, so no later case should share the browser with it.
    tainted: Arc<AtomicBool>,
}

impl Browser {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, tainted: Arc::default() }
    }

    /// Its driver, for a [driver of your own](crate::driver) to wrap.
    pub fn host(&self) -> Arc<dyn Host> {
        Arc::clone(&self.host)
    }

    /// The ID of the process that was started, which leads the browser's process group. WebKit and
    /// a remote server have none, as they start a browser for each case.
    pub fn process_id(&self) -> Option<u32> {
        self.host.process_id()
    }

    /// Ends the browser's processes and removes its files.
    ///
    /// # Errors
    /// They could not be removed.
    pub async fn close(&self) -> Result {
        let host = Arc::clone(&self.host);
        io::run(async move { host.close().await }).await
    }

    pub(crate) fn taint(&self) {
        self.tainted.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_tainted(&self) -> bool {
        self.tainted.load(Ordering::Relaxed)
    }
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser").field("process_id", &self.process_id()).finish_non_exhaustive()
    }
}

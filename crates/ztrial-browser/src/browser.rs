//! A running browser, and where a case gets one from.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Mutex;

use crate::engine::{self, Host};
use crate::{ErrorKind, Options, Result, io};

/// A browser that many cases may [borrow](Options::browser), from any thread or runtime. It ends
/// when it is closed, when its last clone is dropped, or when this process ends in any way.
#[derive(Clone)]
pub struct Browser {
    pub(crate) host: Arc<dyn Host>,
    /// A context would not close, so no later case should share the browser with it.
    tainted: Arc<AtomicBool>,
}

impl Browser {
    /// Starts the browser that `options` describe.
    ///
    /// # Errors
    /// A setting is invalid, or the browser is [unavailable](ErrorKind::Unavailable).
    pub async fn launch(options: &Options) -> crate::Result<Self> {
        options.validate()?;
        let options = options.clone();
        let host = io::run(async move { engine::launch(&options).await }).await?;
        Ok(Self { host, tainted: Arc::default() })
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
    pub async fn close(&self) -> crate::Result {
        let host = Arc::clone(&self.host);
        io::run(async move { host.close().await }).await
    }

    pub(crate) fn taint(&self) {
        self.tainted.store(true, Ordering::Relaxed);
    }
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser").field("process_id", &self.process_id()).finish_non_exhaustive()
    }
}

/// The browser that a runner's cases share. One that is replaced ends with its last case.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Option<Result<Browser>>>);

impl Pool {
    /// A browser that would not start is not tried again for every case.
    pub(crate) async fn get(&self, options: &Options) -> Result<Browser> {
        let mut current = self.0.lock().await;
        match &*current {
            Some(Ok(browser)) if !browser.host.is_alive() => browser.close().await?,
            Some(Ok(browser)) if browser.tainted.load(Ordering::Relaxed) => {}
            Some(usable) => return usable.clone(),
            None => {}
        }
        current.insert(Browser::launch(options).await).clone()
    }

    pub(crate) async fn close(&self) -> Result {
        let Some(Ok(browser)) = self.0.lock().await.take() else { return Ok(()) };
        browser.close().await.map_err(|error| ErrorKind::Closed.because(error.message()))
    }
}

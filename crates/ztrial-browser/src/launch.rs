//! Starts the browser that the options describe.

use std::sync::Arc;

use tokio::sync::Mutex;

use crate::browser::Browser;
use crate::driver::{Host, Launcher};
use crate::engine;
use crate::error::{ErrorKind, Result};
use crate::io;
use crate::options::{Engine, Options};

impl Browser {
    /// Starts the browser that `options` describe.
    ///
    /// # Errors
    /// A setting is invalid, or the browser is [unavailable](ErrorKind::Unavailable).
    pub async fn launch(options: &Options) -> Result<Self> {
        options.validate()?;
        let options = options.clone().under(None);
        io::run(async move { start(&options).await }).await.map(Self::new)
    }
}

async fn start(options: &Options) -> Result<Arc<dyn Host>> {
    if let Some(launcher) = &options.launcher {
        return start_injected(&**launcher, options).await;
    }
    #[cfg(feature = "webdriver")]
    if let Some(remote) = &options.remote {
        return Ok(Arc::new(remote.clone()));
    }
    Ok(match options.engine {
        Engine::Chromium => Arc::new(engine::chromium::launch(options.launch()).await?),
        #[cfg(feature = "webdriver")]
        Engine::Firefox => Arc::new(engine::firefox::launch(options.launch()).await?),
        #[cfg(feature = "webdriver")]
        Engine::WebKit => Arc::new(engine::webkit::launch(options.launch()).await?),
    })
}

async fn start_injected(launcher: &dyn Launcher, options: &Options) -> Result<Arc<dyn Host>> {
    let started = io::limited(options.launch_limit(), "while starting", launcher.launch()).await;
    started.map_err(|error| match error.kind() {
        ErrorKind::Unavailable => error,
        _ => ErrorKind::Unavailable
            .because(format!("the injected driver would not start: {}", error.message())),
    })
}

/// A browser that a runner's cases share. One that is replaced ends with its last case.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Option<Result<Browser>>>);

impl Pool {
    /// A browser that would not start is not tried again for every case.
    pub(crate) async fn get(&self, options: &Options) -> Result<Browser> {
        let mut current = self.0.lock().await;
        match &*current {
            Some(Ok(browser)) if !browser.host.is_alive() => browser.close().await?,
            Some(Ok(browser)) if browser.is_tainted() => {}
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

//! The tokio runtimes that callbacks run on.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};

use tokio::runtime::{Builder, Runtime};
use ztrial_schema::{BoxError, Cleanup};

use crate::{Error, Result};

/// It is never shut down, so that a pool or a server made in one hook works in every later test.
static SHARED: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build());

#[derive(Clone)]
pub(super) enum Clock {
    Real,
    Paused(Arc<PausedRuntime>),
}

/// The runtime is only taken when this is dropped.
pub(super) struct PausedRuntime(Option<Runtime>);

impl Clock {
    pub(super) fn paused() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().start_paused(true).build();
        let runtime = runtime.map_err(|error| no_runtime(&error))?;
        Ok(Self::Paused(Arc::new(PausedRuntime(Some(runtime)))))
    }

    pub(super) fn runtime(&self) -> Result<&Runtime> {
        if let Self::Paused(paused) = self
            && let Some(runtime) = &paused.0
        {
            return Ok(runtime);
        }
        SHARED.as_ref().map_err(no_runtime)
    }
}

fn no_runtime(error: &io::Error) -> Error {
    Error::from(format!("cannot start a tokio runtime: {error}")).unplaced()
}

impl Drop for PausedRuntime {
    /// A plain drop would wait for every blocking task, with no deadline.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Runs a cleanup that came after its scope had ended. No row is left to take its error.
pub(crate) fn run_late(cleanup: Cleanup) {
    let report = |result: std::result::Result<(), BoxError>| {
        if let Err(error) = result {
            let _ = writeln!(io::stderr(), "a cleanup failed after its test had ended: {error}");
        }
    };
    let runtime = match Clock::Real.runtime() {
        Ok(runtime) => runtime,
        Err(error) => return report(Err(error.into())),
    };
    let (_entered, mut future) = (runtime.enter(), Box::pin(cleanup.run()));
    match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => report(result),
        Poll::Pending => drop(runtime.spawn(async move { report(future.await) })),
    }
}

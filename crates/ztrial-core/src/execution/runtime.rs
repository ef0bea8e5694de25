//! The tokio runtimes that callbacks run on.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};

use tokio::runtime::{Builder, Runtime};
use ztrial_schema::{BoxError, Cleanup};

use super::tasks::TaskPanics;
use crate::{Error, Result};

static SHARED_PANICS: LazyLock<TaskPanics> = LazyLock::new(TaskPanics::default);

/// It is never shut down, so that a pool or a server made in one hook works in every later test.
static SHARED: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| build(&mut Builder::new_multi_thread(), &SHARED_PANICS));

/// The runtime that a call is on.
#[derive(Clone)]
pub(super) enum Executor {
    Shared,
    Own(Arc<OwnRuntime>),
}

/// The runtime of one attempt.
pub(super) struct OwnRuntime {
    /// It is only taken when this is dropped.
    runtime: Option<Runtime>,
    panics: TaskPanics,
}

impl Executor {
    pub(super) fn paused() -> Result<Self> {
        Self::own(Builder::new_current_thread().start_paused(true))
    }

    /// With a thread for its tasks, so that they run while the test blocks.
    pub(super) fn private() -> Result<Self> {
        Self::own(Builder::new_multi_thread().worker_threads(1))
    }

    fn own(builder: &mut Builder) -> Result<Self> {
        let panics = TaskPanics::default();
        let runtime = build(builder, &panics).map_err(|error| no_runtime(&error))?;
        Ok(Self::Own(Arc::new(OwnRuntime { runtime: Some(runtime), panics })))
    }

    pub(super) fn runtime(&self) -> Result<&Runtime> {
        if let Self::Own(own) = self
            && let Some(runtime) = &own.runtime
        {
            return Ok(runtime);
        }
        SHARED.as_ref().map_err(no_runtime)
    }

    pub(super) fn task_panics(&self) -> &TaskPanics {
        match self {
            Self::Shared => &SHARED_PANICS,
            Self::Own(own) => &own.panics,
        }
    }
}

fn build(builder: &mut Builder, panics: &TaskPanics) -> io::Result<Runtime> {
    let panics = panics.clone();
    builder.enable_all().on_thread_start(move || panics.claim_thread()).build()
}

fn no_runtime(error: &io::Error) -> Error {
    Error::from(format!("cannot start a tokio runtime: {error}")).unplaced()
}

impl Drop for OwnRuntime {
    /// A plain drop would wait for every blocking task, with no deadline.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Runs a cleanup that came after its scope had ended. No row is left to take its error.
pub(crate) fn run_late(cleanup: Cleanup) {
    let report = |result: std::result::Result<(), BoxError>| {
        if let Err(error) = result {
            let _ = writeln!(io::stderr(), "a cleanup failed after its test had ended: {error}");
        }
    };
    let runtime = match Executor::Shared.runtime() {
        Ok(runtime) => runtime,
        Err(error) => return report(Err(error.into())),
    };
    let (_entered, mut future) = (runtime.enter(), Box::pin(cleanup.run()));
    match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => report(result),
        Poll::Pending => drop(runtime.spawn(async move { report(future.await) })),
    }
}

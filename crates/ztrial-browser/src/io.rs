//! The thread that talks to browsers.
//!
//! A browser thus outlives the runtime of the test that launched it, a teardown outlives a future
//! that was dropped, and deadlines keep real time when a test's clock is paused.

use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::error::{ErrorKind, Result};

pub(crate) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("ztrial-browser")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map_err(|error| ErrorKind::Unavailable.because(format!("a thread ({error})")))
}

/// Does `work` on the thread, until the returned future is dropped.
pub(crate) async fn run<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let task = AbortOnDropHandle::new(runtime()?.spawn(work));
    task.await.unwrap_or_else(|error| Err(ErrorKind::Closed.because(error)))
}

/// `None` if `work` is not done in time. It is polled by the caller, on any executor.
pub(crate) async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let timer = runtime().ok().map(|runtime| {
        let _inside = runtime.enter();
        tokio::time::sleep(limit)
    })?;
    tokio::select!(biased; done = work => Some(done), () = timer => None)
}

/// As [`within`], if there is a limit.
pub(crate) async fn within_any<T>(
    limit: Option<Duration>,
    work: impl Future<Output = T>,
) -> Option<T> {
    match limit {
        Some(limit) => within(limit, work).await,
        None => Some(work.await),
    }
}

/// As [`within`], where `what` completes "timed out ...".
pub(crate) async fn limited<T>(
    limit: Duration,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let late =
        || ErrorKind::Timeout.because(format!("timed out after {} ms {what}", limit.as_millis()));
    within(limit, work).await.unwrap_or_else(|| Err(late()))
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

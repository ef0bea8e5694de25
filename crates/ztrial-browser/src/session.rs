//! One case in a browser.

use std::panic::resume_unwind;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use ztrial_schema::{BoxError, BoxFuture, Cleanup, CleanupStack, Scope, ScopeClosed};

use crate::case::Case;
use crate::{Failure, Finished, Options, Page};

/// What a case is given: a page in a fresh context. It is a [`Scope`] that ends with the case.
#[derive(Clone, Debug)]
pub struct Session {
    pub(crate) page: Page,
    pub(crate) cleanups: Arc<CleanupStack>,
    pub(crate) cancellation: CancellationToken,
}

impl Session {
    /// The page, which recordings and coverage follow.
    pub fn page(&self) -> &Page {
        &self.page
    }

    /// Has `release` awaited after the case, last first, while the page is still open.
    ///
    /// # Errors
    /// The case has ended.
    pub fn on_cleanup(
        &self,
        release: impl Future<Output = Result<(), BoxError>> + Send + 'static,
    ) -> Result<(), ScopeClosed> {
        self.register(Cleanup::new(|| release))
    }
}

impl Scope for Session {
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.cleanups.push(cleanup)
    }

    fn cancelled(&self) -> BoxFuture<()> {
        Box::pin(self.cancellation.clone().cancelled_owned())
    }
}

/// Runs one case, and tears it down however it ends. A panic goes on after that.
///
/// # Errors
/// The browser is unavailable, the case failed or ran out of time, or its teardown failed.
pub async fn with_browser<T>(
    options: Options,
    body: impl AsyncFnOnce(&Session) -> Result<T, BoxError>,
) -> Result<Finished<T>, Failure> {
    run(Case::new(options, None, None), body).await
}

/// As [`with_browser`]. The case also ends when `scope` is cancelled, and `scope` waits for its
/// teardown even if this future is dropped.
///
/// # Errors
/// As [`with_browser`].
pub async fn with_browser_in<T>(
    scope: &dyn Scope,
    options: Options,
    body: impl AsyncFnOnce(&Session) -> Result<T, BoxError>,
) -> Result<Finished<T>, Failure> {
    run(Case::new(options, None, Some(scope)), body).await
}

async fn run<T>(
    mut case: Case,
    body: impl AsyncFnOnce(&Session) -> Result<T, BoxError>,
) -> Result<Finished<T>, Failure> {
    let value = match case.open().await {
        Some(session) => case.run(&session, body(&session)).await,
        None => None,
    };
    let panic = case.take_panic();
    let outcome = case.close(value).await;
    if let (Some(panic), Err(failure)) = (panic, &outcome) {
        if failure.errors().len() > 1 || !failure.artifacts().is_empty() {
            #[expect(clippy::print_stderr, reason = "a test's own output is the only place left")]
            {
                eprintln!("{failure}")
            };
        }
        resume_unwind(panic);
    }
    outcome
}

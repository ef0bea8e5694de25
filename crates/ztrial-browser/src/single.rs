//! Runs one case by itself.

use std::panic::resume_unwind;

use ztrial_schema::{BoxError, Scope, current_scope};

use crate::case::Case;
use crate::options::Options;
use crate::outcome::{Failure, Finished};
use crate::session::Session;

/// Runs one case, and tears it down however it ends. A panic goes on after that. In a ztrial suite,
/// it is as [`with_browser_in`] with the test's scope.
///
/// # Errors
/// The browser is unavailable, the case failed or ran out of time, or its teardown failed.
pub async fn with_browser<T>(
    options: Options,
    body: impl AsyncFnOnce(&Session) -> Result<T, BoxError>,
) -> Result<Finished<T>, Failure> {
    let case = Case::new(options, None, current_scope().as_deref());
    run(case, body).await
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
        if failure.says_more_than_its_first_error() {
            #[expect(clippy::print_stderr, reason = "a test's own output is the only place left")]
            {
                eprintln!("{failure}")
            };
        }
        resume_unwind(panic);
    }
    outcome
}

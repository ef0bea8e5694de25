//! What a case is given.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use ztrial_schema::{BoxError, BoxFuture, Cleanup, CleanupStack, Deadline, Scope, ScopeClosed};

use crate::page::Page;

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

    fn deadline(&self) -> Option<Deadline> {
        self.page.shared.options.deadline()
    }
}

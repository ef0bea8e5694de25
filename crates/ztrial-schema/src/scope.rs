//! Ties a resource's lifetime to a test's.

use std::fmt;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Deadline;

/// Any error that can cross threads.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Any future that can cross threads.
pub type BoxFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Something that ends, and runs cleanups when it does: a test, usually.
pub trait Scope: Send + Sync {
    /// Has `cleanup` run once when the scope ends, before those registered earlier.
    ///
    /// # Errors
    /// The scope has already ended. The error gives the cleanup back.
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed>;

    /// As [`Scope::register`], but in a hook that sets tests up, `cleanup` runs after those tests
    /// and not as the hook ends.
    ///
    /// # Errors
    /// The same.
    fn register_fixture(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.register(cleanup)
    }

    /// Resolves once the scope's work should stop.
    fn cancelled(&self) -> BoxFuture<()>;

    /// The test that the scope belongs to, where several run side by side. Events are given
    /// [to that test](crate::EventWriter::for_test).
    fn test_name(&self) -> Option<String> {
        None
    }

    /// The limit at which the scope is cancelled, if it has one.
    fn deadline(&self) -> Option<Deadline> {
        None
    }
}

/// Work that releases a resource. None of it happens before [`Cleanup::run`] is awaited.
pub struct Cleanup(Box<dyn FnOnce() -> BoxFuture<Result<(), BoxError>> + Send>);

impl Cleanup {
    /// A cleanup that awaits the future that `start` makes.
    pub fn new<F>(start: impl FnOnce() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        Self(Box::new(|| Box::pin(start())))
    }

    /// A cleanup that calls `release`.
    pub fn sync(release: impl FnOnce() -> Result<(), BoxError> + Send + 'static) -> Self {
        Self::new(|| async { release() })
    }

    /// Releases the resource.
    ///
    /// # Errors
    /// Those of the cleanup.
    pub async fn run(self) -> Result<(), BoxError> {
        self.0().await
    }
}

impl fmt::Debug for Cleanup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cleanup").finish_non_exhaustive()
    }
}

/// A cleanup came after its scope had ended.
#[derive(thiserror::Error)]
#[error("the scope has already ended, so it cannot run another cleanup")]
// The lock is never contended: it only makes this error `Sync`.
pub struct ScopeClosed(Mutex<Cleanup>);

impl ScopeClosed {
    /// The cleanup that was refused, for the caller to run.
    pub fn into_cleanup(self) -> Cleanup {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for ScopeClosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ScopeClosed")
    }
}

/// The cleanups of one [`Scope`]. Its owner drains it with [`CleanupStack::pop_or_close`].
#[derive(Debug, Default)]
pub struct CleanupStack(Mutex<Stack>);

#[derive(Debug, Default)]
struct Stack {
    pending: Vec<Cleanup>,
    closed: bool,
}

impl CleanupStack {
    /// Adds a cleanup. One that is added while the stack drains runs next.
    ///
    /// # Errors
    /// The stack has been drained.
    pub fn push(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        let mut stack = self.lock();
        if stack.closed {
            return Err(ScopeClosed(Mutex::new(cleanup)));
        }
        stack.pending.push(cleanup);
        Ok(())
    }

    /// Takes the newest cleanup. If there is none, closes the stack in the same step, so that no
    /// cleanup is accepted and then never run.
    pub fn pop_or_close(&self) -> Option<Cleanup> {
        let mut stack = self.lock();
        let next = stack.pending.pop();
        stack.closed = next.is_none();
        next
    }

    fn lock(&self) -> MutexGuard<'_, Stack> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

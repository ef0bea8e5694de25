#![doc = include_str!("../README.md")]

#[cfg(feature = "macros")]
mod attributed;
mod context;
mod each;
mod error;
mod execution;
pub mod expect;
mod fixture;
mod harness;
mod options;
mod pattern;
mod plain;
mod registry;
mod runner;
mod skips;
mod slot;
#[cfg(feature = "insta")]
mod snapshots;
mod spy;
mod suite;
mod wait;

pub use context::{Context, TestScope};
pub use each::Each;
pub use error::{Error, Result, Returned};
pub use expect::{check, expect};
pub use fixture::{Fixture, Fresh, FreshGuard, Shared};
pub use options::Options;
pub use pattern::{InvalidPattern, Pattern};
pub use runner::{RunError, Runner};
pub use slot::{Slot, SlotGuard};
pub use spy::{AsyncSpy, CallResult, Calls, Spy};
pub use suite::Suite;
pub use wait::{Probe, Wait, WaitError, wait_for, wait_for_async};
#[cfg(feature = "macros")]
pub use ztrial_core_macros::test;
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{
    BoxError, BoxFuture, Cleanup, Deadline, Location, RunSummary, Scope, ScopeClosed, Skip, Status,
    TestResult, Unavailable,
};

/// What the macros expand to. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "macros")]
    pub use crate::attributed::{Attributed, TestOutput};
    pub use crate::plain::{Passing, skip, unavailable};
}

/// Locks past a poisoning: a test's panic must not take the runner's state with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

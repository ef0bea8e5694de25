#![doc = include_str!("../README.md")]

mod context;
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
mod slot;
mod spy;
mod suite;
mod wait;

pub use context::{Context, TestScope};
pub use error::{Error, Result, Returned};
pub use expect::{check, expect};
pub use fixture::{Fixture, Fresh, FreshGuard, Shared};
pub use options::Options;
pub use pattern::{InvalidPattern, Pattern};
pub use runner::{RunError, Runner};
pub use slot::{Slot, SlotGuard};
pub use spy::{AsyncSpy, CallResult, Calls, Spy};
pub use suite::{Each, Suite};
pub use wait::{Probe, Wait, WaitError, wait_for, wait_for_async};
pub use ztrial_schema::{RunSummary, Scope, Skip, Status, TestResult, Unavailable};

/// What the macros expand to. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::plain::{Passing, skip, unavailable};
}

/// Locks past a poisoning: a test's panic must not take the runner's state with it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

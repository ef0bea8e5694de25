//! What the ztrial crates say to each other.
//!
//! - A runner returns a [`RunSummary`] of [`TestResult`] rows. `ztrial-reports` redacts it into a
//!   [`Document`], the form that is stored and read back.
//! - A test ends early with [`Skip`] or [`Unavailable`].
//! - A resource ties its lifetime to a test through [`Scope`].
//! - A test process talks to `ztrial run` through [`Event`]s.
//!
//! This crate has no runtime and starts no thread.
//!
//! ```
//! use std::time::Duration;
//! use ztrial_schema::{RunSummary, Status, TestResult};
//!
//! let took = Duration::from_millis(12);
//! let row = TestResult::new("cart > adds items", Status::Passed).with_duration(took);
//! let summary = RunSummary::new(vec![row], took);
//! assert!(summary.counts().is_green());
//! ```

mod artifact;
mod coverage;
mod document;
mod event;
mod json;
mod millis;
mod outcome;
mod read;
mod result;
mod scope;
mod status;
pub mod suite;
mod summary;
#[cfg(feature = "v8")]
pub mod v8;

pub use artifact::{Artifact, ArtifactKind};
pub use coverage::{CoverageFormat, CoverageRange, CoverageRecord, Instrumentation, SourceHash};
pub use document::{Document, Shard};
pub use event::{Event, EventKind, EventWriter};
pub use millis::Millis;
pub use outcome::{EarlyEnd, Skip, Unavailable};
pub use read::{InvalidValue, ReadError};
pub use result::{Location, TestError, TestResult};
pub use scope::{BoxError, BoxFuture, Cleanup, CleanupStack, Scope, ScopeClosed};
pub use status::{Environment, Status};
pub use summary::{Counts, RunFailed, RunSummary};

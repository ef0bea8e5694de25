#![doc = include_str!("../README.md")]

mod artifact;
mod coverage;
mod current;
mod deadline;
mod document;
mod event;
mod failure;
mod json;
mod millis;
mod outcome;
mod read;
mod result;
mod run_info;
mod scope;
mod status;
pub mod suite;
mod summary;
mod timeline;
#[cfg(feature = "v8")]
pub mod v8;

pub use artifact::{Artifact, ArtifactKind};
pub use coverage::{CoverageFormat, CoverageRange, CoverageRecord, Instrumentation, SourceHash};
pub use current::{current_scope, set_current_scope};
pub use deadline::{Deadline, DeadlineNote};
pub use document::{Document, Shard};
pub use event::{Event, EventKind, EventWriter};
pub use failure::{Location, TestError};
pub use millis::Millis;
pub use outcome::{EarlyEnd, Skip, Unavailable};
pub use read::{InvalidValue, ReadError};
pub use result::TestResult;
pub use run_info::RunInfo;
pub use scope::{BoxError, BoxFuture, Cleanup, CleanupStack, Scope, ScopeClosed};
pub use status::{Environment, Status};
pub use summary::{Counts, RunFailed, RunSummary};
pub use timeline::{Activity, Span};

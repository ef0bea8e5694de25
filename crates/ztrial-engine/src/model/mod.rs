//! The plain data that the steps hand to one another. Nothing here does I/O.

mod attempt;
mod build_options;
mod catalog;
mod doctest;
mod ending;
mod escapes;
mod event;
mod harness_args;
mod ignored;
mod leak;
mod manifest;
mod outcome;
mod panic_text;
mod pattern;
mod plan;
mod policy;
mod run_options;
#[cfg(test)]
pub(crate) mod samples;
mod selection;
mod target;
mod workspace;

pub(crate) use attempt::Attempt;
pub use build_options::{BuildDisplay, BuildOptions, Instrumentation, TargetChoice};
pub use catalog::Catalog;
pub(crate) use catalog::{ListedSuite, ListedTest, Protocol, Sharing};
pub(crate) use doctest::{Doctest, Expectation, Extracted, FIRST_MERGED_EDITION, Recipe};
pub use ending::Cause;
pub(crate) use ending::Ending;
pub(crate) use escapes::without_escapes;
pub use event::{Event, Warning};
pub use harness_args::HarnessArgs;
pub use ignored::Ignored;
pub use leak::Leak;
pub use manifest::Manifest;
pub use outcome::{Diagnosis, Outcome, Row};
pub use pattern::{Pattern, PatternError};
#[cfg(test)]
pub(crate) use plan::Test;
pub(crate) use plan::{GroupId, Past, RunId, Settings, Suite, SuiteId, TestId};
pub use plan::{Plan, PlannedTest};
pub(crate) use policy::Policy;
pub use run_options::{DoctestMode, HarnessKind, Isolation, Jobs, Override, RunOptions};
pub use selection::Selection;
pub(crate) use target::{BuildFiles, Invocation, Stamp};
pub use target::{Target, TargetKind};
pub use workspace::Workspace;
pub(crate) use workspace::{Member, MemberTarget};

//! The plain data that the steps hand to one another. Nothing here does I/O.

mod attempt;
mod build_options;
mod cache_options;
mod catalog;
mod digest;
mod doctest;
mod ending;
mod escapes;
mod event;
mod evidence;
mod explanation;
mod harness_args;
mod ignored;
mod input;
mod leak;
mod manifest;
mod mutex;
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
mod testimony;
mod workspace;

pub(crate) use attempt::Attempt;
pub use build_options::{BuildDisplay, BuildOptions, Instrumentation, TargetChoice};
pub use cache_options::{CacheOptions, DeclaredInput};
pub use catalog::Catalog;
pub(crate) use catalog::{ListedSuite, ListedTest, Protocol, Sharing};
pub(crate) use digest::{Digest, Digester};
pub(crate) use doctest::{Doctest, Expectation, Extracted, FIRST_MERGED_EDITION, Recipe};
pub use ending::Cause;
pub(crate) use ending::Ending;
pub(crate) use escapes::without_escapes;
pub use event::{Event, Warning};
pub(crate) use evidence::{
    Basis, Disturbance, Evidence, Mark, Obstacle, Span, Stretch, WHOLE_PROCESS,
};
pub use explanation::Explanation;
pub(crate) use explanation::{Change, Reason};
pub use harness_args::HarnessArgs;
pub use ignored::Ignored;
pub use input::Input;
pub(crate) use input::{Aspect, DIRECTORY, FILE, LINK, State, kind_of};
pub use leak::Leak;
pub use manifest::Manifest;
pub(crate) use mutex::locked;
pub use outcome::{Diagnosis, Outcome, Row};
pub use pattern::{Pattern, PatternError};
#[cfg(test)]
pub(crate) use plan::Test;
pub(crate) use plan::{Course, GroupId, Past, RunId, Settings, Suite, SuiteId, TestId};
pub use plan::{Plan, PlannedTest};
pub(crate) use policy::Policy;
pub use run_options::{DoctestMode, HarnessKind, Isolation, Jobs, Override, RunOptions};
pub use selection::Selection;
pub(crate) use target::{BuildFiles, Invocation, Stamp};
pub use target::{Target, TargetKind};
pub(crate) use testimony::Testimony;
pub use workspace::Workspace;
pub(crate) use workspace::{Member, MemberTarget};

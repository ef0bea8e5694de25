#![doc = include_str!("../README.md")]
// Much of what tracing needs has no other use.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod build;
mod caching;
mod engine;
mod error;
mod files;
mod harness;
mod model;
mod process;
mod run;
mod select;
mod store;

pub use build::Build;
pub use engine::Engine;
pub use error::{ArchiveError, Error, OptionsError};
pub use files::InputWatch;
pub use model::{
    ArchiveOptions, BuildDisplay, BuildOptions, CacheOptions, Catalog, Cause, DeclaredInput,
    Diagnosis, DoctestMode, Event, Explanation, Expression, ExpressionError, Handling, HarnessArgs,
    HarnessKind, Ignored, Input, Instrumentation, InstrumentedBuild, Isolation, Jobs, Leak,
    Manifest, Need, Outcome, Override, Pattern, PatternError, Plan, PlannedTest, PlatformCondition,
    PlatformError, ProgramBase, RetryDelay, Row, RunOptions, Selection, Setup, Target,
    TargetChoice, TargetKind, Threads, Timing, UnpackOptions, Warning, Workspace,
};
pub use process::{Cancellation, serve_as_helper};
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{Counts, RunInfo, RunSummary, Shard, Status, TestResult};

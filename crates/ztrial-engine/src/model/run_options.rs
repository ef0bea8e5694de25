//! How to run the selected tests.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cache_options::{CacheOptions, DeclaredInput};
use super::expression::Expression;
use super::handling::Handling;
use super::pattern::Pattern;
use super::platform::PlatformCondition;
use super::setup::{Need, Setup};
use super::target::Target;

/// How tests are run. The default runs each test once, with a process for each core.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How many processes run at once.
    pub jobs: Option<Jobs>,
    /// The same, but ranked below `RUST_TEST_THREADS` and `no_capture`.
    pub default_jobs: Option<Jobs>,
    /// Each test's time limit. The default is ten minutes, and in a ztrial suite five seconds.
    pub timeout: Option<Duration>,
    /// How often a failed test runs again, in a process of its own.
    pub retries: Option<u32>,
    /// Fail a test that passes only on a retry.
    pub fail_flaky: bool,
    /// Start no more tests after the first failure. Those that are running come to their end.
    pub bail: bool,
    /// The same after this many failures. It ranks above `bail`.
    pub max_failures: Option<NonZeroU32>,
    /// The other settings of the tests that no override gives them.
    pub handling: Handling,
    /// Scripts that run once before the tests that need them, in this order.
    pub setups: Vec<Setup>,
    /// A program and its arguments, which start each test's process as a target runner would.
    pub wrapper: Vec<OsString>,
    /// The same for a debugger. Exactly one test must be selected. It gets the terminal, and has
    /// no time limit and no retry.
    pub debugger: Vec<OsString>,
    /// Whether a ztrial suite may use `only`. By default it may, unless `CI` is set.
    pub allow_only: Option<bool>,
    /// What shares a process.
    pub isolation: Option<Isolation>,
    /// What compiles and runs the doctests. This is settled when they are listed.
    pub doctests: Option<DoctestMode>,
    /// Settings for some tests. Where several set the same one for a test, the first wins.
    pub overrides: Vec<Override>,
    /// By name, how many tests of each group may run at once.
    pub groups: BTreeMap<String, NonZeroUsize>,
    /// By suite, the kind of each harness that cannot be told from its executable.
    pub harnesses: BTreeMap<String, HarnessKind>,
    /// Pass output on as it comes, as [`Event::Output`](crate::Event::Output).
    pub no_capture: bool,
    /// Keep the output of the tests that pass, too.
    pub show_output: bool,
    /// Run the tests this often, and give each one row with its rate of failure.
    pub repeat: Option<NonZeroU32>,
    /// Run each failure alone. If it passes, look for the earlier test that breaks it.
    pub diagnose: bool,
    /// Start with the tests that were red in their last run. With
    /// [`Selection::failed`](crate::Selection::failed), run all the tests if none was.
    pub failures_first: bool,
    /// Where tests leave screenshots and their like, if not in the workspace's state directory.
    pub artifacts: Option<PathBuf>,
    /// Reuse passes whose inputs are unchanged. This has no effect beside `repeat`, `diagnose`,
    /// `no_capture`, `show_output` or `debugger`, or on an instrumented build.
    pub cache: Option<CacheOptions>,
}

impl RunOptions {
    /// The cache's options, unless the run is for more than its verdicts.
    pub(crate) fn cache_in_use(&self, is_instrumented: bool) -> Option<&CacheOptions> {
        let wants_output = self.no_capture || self.show_output || self.is_debugged();
        let must_run = is_instrumented || self.repeat.is_some() || self.diagnose || wants_output;
        self.cache.as_ref().filter(|_| !must_run)
    }

    pub(crate) fn needs(&self) -> impl Iterator<Item = &Need> {
        self.setups.iter().flat_map(|setup| &setup.needs)
    }

    pub(crate) fn is_debugged(&self) -> bool {
        !self.debugger.is_empty()
    }

    /// The number of failures after which no more tests start.
    pub(crate) fn failure_limit(&self) -> Option<NonZeroU32> {
        self.max_failures.or(self.bail.then_some(NonZeroU32::MIN))
    }
}

/// How many processes run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jobs {
    /// This many.
    Count(NonZeroUsize),
    /// One for each core, and more while tests only wait.
    Auto,
}

/// What shares a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// Many tests run in each process, one at a time, and several processes run at once.
    Batch,
    /// Each test has a process of its own.
    Test,
    /// One process of a package runs at a time.
    Binary,
    /// The whole binary runs in one process, on its own threads, as Cargo runs it.
    None,
}

/// What compiles and runs doctests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DoctestMode {
    /// rustdoc only extracts them. The engine compiles them together, and gives each a process.
    /// Where that cannot be done, it warns and leaves them to rustdoc.
    #[default]
    Bundle,
    /// One rustdoc process compiles and runs all of a package's doctests, as under Cargo.
    Rustdoc,
}

/// Settings for the tests that fit all of its patterns and conditions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Override {
    /// Patterns for a test's name.
    pub names: Vec<Pattern>,
    /// A pattern for its suite.
    pub suite: Option<Pattern>,
    /// An expression that the test must fit.
    pub filter: Option<Expression>,
    /// The platforms on which it holds.
    pub platform: PlatformCondition,
    /// On those platforms, this replaces
    /// [`Selection::default_expression`](crate::Selection::default_expression).
    pub default_expression: Option<Expression>,
    /// Its time limit.
    pub timeout: Option<Duration>,
    /// How often it is retried.
    pub retries: Option<u32>,
    /// Whether it fails if it passes only on a retry.
    pub fail_flaky: Option<bool>,
    /// Whether its output is kept even if it passes.
    pub show_output: Option<bool>,
    /// Its other settings.
    pub handling: Handling,
    /// What it shares a process with.
    pub isolation: Option<Isolation>,
    /// One of [`RunOptions::groups`], or [`Override::NO_GROUP`].
    pub group: Option<String>,
    /// With `false`, its result is never kept.
    pub cache: Option<bool>,
    /// Further inputs of its result. Those of all the overrides that fit count.
    pub inputs: Vec<DeclaredInput>,
}

impl Override {
    /// Stands for the tests that are in no group, also in `group(...)`.
    pub const NO_GROUP: &str = "@global";

    pub(crate) fn fits_suite_of(&self, target: &Target) -> bool {
        self.suite.as_ref().is_none_or(|pattern| {
            pattern.matches(&target.suite) || pattern.matches(target.suite_without_platform())
        })
    }
}

/// What a target's tests are listed and run by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum HarnessKind {
    /// Rust's own harness.
    Libtest,
    /// It lists, selects and sums up as libtest does.
    LibtestMimic,
    /// A suite of `ztrial-core`.
    Ztrial,
    /// The whole target is one test, judged by its exit status.
    Plain,
    /// rustdoc, which finds doctests and nothing else.
    Rustdoc,
}

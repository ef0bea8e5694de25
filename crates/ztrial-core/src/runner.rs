//! A set of tests and the settings to run them with.

use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use ztrial_schema::{Location, RunSummary, TestResult};

use crate::execution::{self, Choice, Settings, Unwatched};
use crate::registry::{FILTERED, Registry};
use crate::{Pattern, Suite, harness};

/// Runs one tree of suites. Runners share no registry, and one may run any number of times.
///
/// ```
/// use ztrial_core::Runner;
///
/// let runner = Runner::new(|s| {
///     s.test("adds", |_| assert_eq!(1 + 1, 2));
/// });
/// let summary = runner.retries(1).run()?.into_result()?;
/// assert_eq!(summary.counts().passed, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a runner does nothing until `run` or `main` is called"]
pub struct Runner {
    pub(crate) registry: Registry,
    pub(crate) settings: Settings,
    pub(crate) forbid_only: bool,
    pattern: Option<Pattern>,
}

/// Why a run was refused before any test or hook had started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// A test or a suite has no name.
    #[error("the test or suite at {location} has a blank name")]
    #[non_exhaustive]
    BlankName {
        /// Where it is declared.
        location: Location,
    },
    /// A test is marked `only`, and the run forbids that.
    #[error("`only` is forbidden in this run, but it marks `{name}` ({location})")]
    #[non_exhaustive]
    OnlyForbidden {
        /// The test's full name.
        name: String,
        /// Where it is declared.
        location: Location,
    },
}

impl Runner {
    /// A runner for the tests that `declare` adds to the outermost suite.
    pub fn new(declare: impl FnOnce(&mut Suite)) -> Self {
        Self {
            registry: Registry::new(Suite::declared_by(declare)),
            settings: Settings::default(),
            forbid_only: std::env::var_os("CI").is_some_and(|value| !value.is_empty()),
            pattern: None,
        }
    }

    /// Limits each test and hook that sets no limit of its own. The default is 5 s.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.settings.timeout = limit;
        self
    }

    /// Sets the retries of each test that sets none of its own. The default is 0.
    pub fn retries(mut self, count: u32) -> Self {
        self.settings.retries = count;
        self
    }

    /// Whether to skip the remaining tests once one has failed or was unavailable.
    pub fn bail(mut self, bail: bool) -> Self {
        self.settings.bail = bail;
        self
    }

    /// Runs up to `tests` tests side by side. Rows keep their order. The default is 1.
    pub fn concurrency(mut self, tests: usize) -> Self {
        self.settings.concurrency = tests;
        self
    }

    /// Whether to refuse a run in which a test is marked `only`. By default, when `CI` is set.
    pub fn forbid_only(self, forbid_only: bool) -> Self {
        Self { forbid_only, ..self }
    }

    /// Skips the tests whose full name does not match.
    pub fn matching(self, pattern: impl Into<Pattern>) -> Self {
        Self { pattern: Some(pattern.into()), ..self }
    }

    /// Runs the tests, and returns one row for each in the order of declaration.
    ///
    /// # Errors
    /// The run was refused. A test that fails is a row; see [`RunSummary::into_result`].
    pub fn run(&self) -> Result<RunSummary, RunError> {
        self.run_with(|_| ())
    }

    /// As [`Self::run`], and hands each row to `on_result` as soon as those before it are done.
    ///
    /// # Errors
    /// As [`Self::run`].
    pub fn run_with(&self, mut on_result: impl FnMut(&TestResult)) -> Result<RunSummary, RunError> {
        self.registry.validate(self.forbid_only)?;
        let focused = self.registry.focus().is_some();
        let tests = self.registry.tests.iter();
        let choices = tests
            .map(|test| Choice::new(test, test.left_out(focused).or(self.unmatched(&test.name))));
        let choices: Vec<_> = choices.collect();
        Ok(execution::run(&self.registry, &choices, &self.settings, &Unwatched, &mut on_result))
    }

    /// Runs as the `main` of a `harness = false` test, with libtest's command line. The
    /// [`main!`](crate::main) macro is this with the default settings.
    #[must_use = "return this from `main`, or a failed run exits with success"]
    pub fn main(self) -> ExitCode {
        harness::main(self)
    }

    /// The reason to skip a test that [`Self::matching`] leaves out.
    pub(crate) fn unmatched(&self, name: &str) -> Option<&'static str> {
        self.pattern.as_ref().is_some_and(|pattern| !pattern.matches(name)).then_some(FILTERED)
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("tests", &self.registry.tests.len())
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// Writes the `main` of a `harness = false` test. It takes what [`Runner::new`] takes, and
/// optionally a function that configures the [`Runner`].
///
/// If the target lacks `harness = false`, a test fails and says so.
#[macro_export]
macro_rules! main {
    ($declare:expr $(,)?) => {
        $crate::main!($declare, |runner| runner);
    };
    ($declare:expr, $configure:expr $(,)?) => {
        fn main() -> ::std::process::ExitCode {
            let configure: fn($crate::Runner) -> $crate::Runner = $configure;
            configure($crate::Runner::new($declare)).main()
        }

        // Only libtest keeps a `#[test]`, and it never calls `main`.
        #[::core::prelude::v1::test]
        fn the_ztrial_suite_runs() {
            ::std::panic!(
                "this suite did not run: give its target `harness = false` in Cargo.toml"
            );
        }
    };
}

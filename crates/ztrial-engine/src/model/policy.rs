//! What holds for every test of a run: the defaults, and the arguments that harnesses get.

use std::num::NonZeroU32;
use std::time::Duration;

use super::harness_args::HarnessArgs;
use super::ignored::Ignored;
use super::run_options::{Jobs, RunOptions};
use super::selection::Selection;
use super::setup::Setup;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// A limit that suits a quick test is too short for a process to start on a busy machine.
const SHORTEST_PROCESS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) options: RunOptions,
    pub(crate) ignored: Ignored,
    pub(crate) harness_args: HarnessArgs,
    /// The user's filters, in libtest's words.
    name_args: Vec<String>,
}

impl Policy {
    pub(crate) fn new(selection: &Selection, options: &RunOptions) -> Self {
        Self {
            options: options.clone(),
            ignored: selection.ignored_mode(),
            harness_args: selection.harness_args.clone(),
            name_args: name_args(selection),
        }
    }

    /// The limit of a test that no override names.
    pub(crate) fn test_timeout(&self) -> Duration {
        self.options.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The limit for a process to start, to list its tests or to exit.
    pub(crate) fn process_timeout(&self) -> Duration {
        self.test_timeout().max(SHORTEST_PROCESS_TIMEOUT)
    }

    /// The limit for compiling doctests, which no test's limit says anything about.
    pub(crate) fn compile_timeout(&self) -> Duration {
        DEFAULT_TIMEOUT
    }

    /// The limit for a set-up script or its teardown.
    pub(crate) fn script_timeout(&self, setup: &Setup) -> Duration {
        setup.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether a ztrial suite may stop by itself at a failure. It does not know of the retries
    /// that the engine makes, and after a delay that is all of them.
    pub(crate) fn lets_suites_bail(&self) -> bool {
        let options = &self.options;
        let delays_retries = options.handling.delays_retries()
            || options.overrides.iter().any(|entry| entry.handling.delays_retries());
        options.failure_limit() == Some(NonZeroU32::MIN) && !delays_retries
    }

    /// The number of jobs, if the user gave one for this very run.
    pub(crate) fn given_jobs(&self) -> Option<usize> {
        match self.options.jobs {
            Some(Jobs::Count(count)) => Some(count.get()),
            _ => None,
        }
    }

    /// What a process gets beside the names of the tests that the engine chose for it.
    pub(crate) fn batch_args(&self) -> impl Iterator<Item = &str> {
        self.ignored.flag().into_iter().chain(self.harness_args.for_batches())
    }

    /// What a binary that runs whole gets. All of it comes from the user.
    pub(crate) fn whole_binary_args(&self) -> impl Iterator<Item = &str> {
        let flags = self.ignored.flag().into_iter().chain(self.harness_args.for_whole_binaries());
        flags.chain(self.name_args.iter().map(String::as_str))
    }

    /// What a target with a harness of its own gets.
    pub(crate) fn plain_args(&self) -> impl Iterator<Item = &str> {
        let is_among_the_words = self.harness_args.ignored_modes().next().is_some();
        let ignored = self.ignored.flag().filter(|_| !is_among_the_words);
        ignored.into_iter().chain(self.harness_args.words())
    }

    /// The run's settings, as the flags of a ztrial suite. It keeps its own for those not given.
    pub(crate) fn suite_args(&self) -> Vec<String> {
        let options = &self.options;
        let mut args = Vec::new();
        if let Some(limit) = options.timeout {
            args.push(format!("--timeout={}", limit.as_millis()));
        }
        if let Some(count) = options.retries {
            args.push(format!("--retries={count}"));
        }
        if let Some(count) = self.given_jobs() {
            args.push(format!("--test-threads={count}"));
        }
        if let Some(is_allowed) = options.allow_only {
            args.push(if is_allowed { "--allow-only" } else { "--forbid-only" }.into());
        }
        if self.lets_suites_bail() {
            args.push("--bail".into());
        }
        if options.no_capture {
            args.push("--no-capture".into());
        }
        args
    }
}

fn name_args(selection: &Selection) -> Vec<String> {
    let mut args = Vec::new();
    for text in selection.all_skips() {
        args.extend(["--skip", text]);
    }
    let mut filters: Vec<&str> = selection.all_filters().collect();
    if selection.is_exact() {
        args.push("--exact");
    } else {
        filters.extend(selection.default_filter_in_use());
    }
    if filters.iter().any(|filter| filter.starts_with('-')) {
        args.push("--");
    }
    args.into_iter().chain(filters).map(str::to_owned).collect()
}

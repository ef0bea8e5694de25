//! The flags that decide how tests run.

use clap::{Args, ValueEnum};

use crate::config::{CommandLine, Isolation, Jobs, MaxFail, Repeats, Retries, Timeout, When};

/// How they run.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct RunFlags {
    #[command(flatten)]
    pub(crate) harness: HarnessFlags,

    /// Fail a test that takes longer than this [default: 600000; 5000 in a ztrial suite]
    #[arg(long, value_name = "MS|none")]
    pub(crate) timeout: Option<Timeout>,

    /// Run a failed test again, alone, up to N times; a pass is then marked flaky
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<Retries>,

    /// Fail a test that passes only on a retry
    #[arg(long)]
    pub(crate) fail_flaky: bool,
    /// The same in nextest's words; `pass` undoes the configuration's `failFlaky`
    #[arg(long, value_name = "RESULT", conflicts_with = "fail_flaky")]
    flaky_result: Option<FlakyResult>,
    /// Start no test after N failures
    #[arg(long, value_name = "N|all", conflicts_with_all = ["bail", "no_fail_fast"])]
    pub(crate) max_fail: Option<MaxFail>,

    /// Refuse to run if a ztrial suite marks a test `only`; the default when CI is set
    #[arg(long)]
    pub(crate) forbid_only: bool,

    /// Run every test, whatever fails; this is the default
    #[arg(long, alias = "nff", conflicts_with = "bail")]
    pub(crate) no_fail_fast: bool,

    /// What shares a process [default: batch]
    #[arg(long, value_name = "MODE")]
    pub(crate) isolate: Option<Isolation>,

    /// Reuse a pass when nothing that could change it has changed
    #[arg(long, overrides_with = "no_cache")]
    pub(crate) cache: bool,

    /// Run every test, although the configuration says `cache = true`
    #[arg(long, overrides_with = "cache")]
    pub(crate) no_cache: bool,

    /// Run the tests N times, and report how often each fails
    #[arg(long, alias = "stress-count", value_name = "N", conflicts_with = "retries")]
    pub(crate) repeat: Option<Repeats>,

    /// Run each failure alone; if it passes, look for the earlier test that breaks it
    #[arg(long, conflicts_with = "repeat")]
    pub(crate) diagnose: bool,
    /// Start each test's process through COMMAND, such as "valgrind --error-exitcode=1"
    #[arg(long, value_name = "COMMAND")]
    pub(crate) wrapper: Option<CommandLine>,
    /// Run one test under COMMAND, such as "rust-gdb --args", with the terminal and no time limit
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["wrapper", "repeat", "diagnose"])]
    pub(crate) debugger: Option<CommandLine>,
    /// When to show a failure's text [default: immediate]
    #[arg(long, value_name = "WHEN", help_heading = "Display")]
    pub(crate) failure_output: Option<When>,
    /// When to show the output of a pass [default: never]
    #[arg(long, value_name = "WHEN", help_heading = "Display")]
    pub(crate) success_output: Option<When>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum FlakyResult {
    Pass,
    Fail,
}

impl RunFlags {
    /// Those of a command that runs no test.
    pub(crate) fn without_cache() -> Self {
        Self { no_cache: true, ..Self::default() }
    }

    pub(crate) fn fails_flaky(&self) -> Option<bool> {
        let by_result = self.flaky_result.map(|result| result == FlakyResult::Fail);
        self.fail_flaky.then_some(true).or(by_result)
    }
}

/// The running flags that are accepted both before and after `--`.
#[derive(Clone, Debug, Default, Args)]
pub(crate) struct HarnessFlags {
    /// Run N test processes at once; `auto` adds more while tests only wait [default: the number of cores]
    #[arg(
        short,
        long,
        visible_alias = "test-threads",
        value_name = "N|auto",
        allow_negative_numbers = true
    )]
    pub(crate) jobs: Option<Jobs>,

    /// Start no test after the first failure; those that are running come to their end
    #[arg(long, visible_alias = "fail-fast", alias = "ff")]
    pub(crate) bail: bool,

    /// Pass output on as it comes, one process at a time unless -j is given
    #[arg(long, alias = "nocapture")]
    pub(crate) no_capture: bool,

    /// Show the output of tests that pass, too
    #[arg(long)]
    pub(crate) show_output: bool,
}

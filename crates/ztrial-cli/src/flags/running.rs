//! The flags that decide how tests run.

use clap::Args;

use crate::config::{Isolation, Jobs, Repeats, Retries, RunTimeout};

/// How they run.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct RunFlags {
    #[command(flatten)]
    pub(crate) harness: HarnessFlags,

    /// Fail a test that takes longer than this, up to 600000 [default: 600000; 5000 in a ztrial suite]
    #[arg(long, value_name = "MS")]
    pub(crate) timeout: Option<RunTimeout>,

    /// Run a failed test again, alone, up to N times; a pass is then marked flaky
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<Retries>,

    /// Fail a test that passes only on a retry
    #[arg(long)]
    pub(crate) fail_flaky: bool,

    /// Refuse to run if a ztrial suite marks a test `only`; the default when CI is set
    #[arg(long)]
    pub(crate) forbid_only: bool,

    /// Run every test, whatever fails; this is the default
    #[arg(long, conflicts_with = "bail")]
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
    #[arg(long, value_name = "N", conflicts_with = "retries")]
    pub(crate) repeat: Option<Repeats>,

    /// Run each failure alone; if it passes, look for the earlier test that breaks it
    #[arg(long, conflicts_with = "repeat")]
    pub(crate) diagnose: bool,
}

/// The running flags that are accepted both before and after `--`.
#[derive(Clone, Debug, Default, Args)]
pub(crate) struct HarnessFlags {
    /// Run N test processes at once; `auto` adds more while tests only wait [default: the number of cores]
    #[arg(short, long, visible_alias = "test-threads", value_name = "N|auto")]
    pub(crate) jobs: Option<Jobs>,

    /// Stop at the first failure, and skip the rest
    #[arg(long, visible_alias = "fail-fast")]
    pub(crate) bail: bool,

    /// Pass output on as it comes, one process at a time unless -j is given
    #[arg(long, alias = "nocapture")]
    pub(crate) no_capture: bool,

    /// Show the output of tests that pass, too
    #[arg(long)]
    pub(crate) show_output: bool,
}

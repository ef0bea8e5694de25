//! The flags that decide which tests run, and how.

use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, ValueEnum};
use ztrial_schema::Shard;

use crate::cargo::CargoFlags;
use crate::config::{Isolation, Jobs, Repeats, Retries, RunTimeout};
use crate::plan::parse_shard;

/// Which tests.
#[derive(Clone, Debug, Args)]
pub(crate) struct Selection {
    #[command(flatten)]
    pub(crate) names: NameFlags,

    /// Only tests whose name contains TEXT, like a FILTER
    #[arg(long = "match", value_name = "TEXT", help_heading = "Test selection")]
    pub(crate) matches: Vec<String>,

    /// Only the tests named in FILE, one on each line
    #[arg(long, value_name = "FILE", help_heading = "Test selection")]
    pub(crate) names_from: Option<PathBuf>,

    /// Only the tests that failed, or were unavailable, when they last ran
    #[arg(long, help_heading = "Test selection")]
    pub(crate) failed: bool,

    /// Only part K of N; `ztrial report` merges the parts
    #[arg(long, value_name = "K/N", value_parser = parse_shard, conflicts_with = "failed", help_heading = "Test selection")]
    pub(crate) shard: Option<Shard>,

    /// Leave out the doctests
    #[arg(long, conflicts_with = "doc", help_heading = "Test selection")]
    pub(crate) no_doc: bool,

    /// Read this .toml or .json file, not ztrial.toml or ztrial.config.json
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) cargo: CargoFlags,

    /// Flags for the test harness, as `cargo test` takes them
    #[arg(last = true, value_name = "LIBTEST FLAGS")]
    libtest: Vec<String>,
}

/// The selection flags that are accepted both before and after `--`.
#[derive(Clone, Debug, Args)]
pub(crate) struct NameFlags {
    /// Only tests whose name contains one of these
    #[arg(value_name = "FILTER")]
    pub(crate) filters: Vec<String>,

    /// Leave out tests whose name contains TEXT
    #[arg(long, value_name = "TEXT", help_heading = "Test selection")]
    pub(crate) skip: Vec<String>,

    /// Compare filters and --skip with the whole name
    #[arg(long, help_heading = "Test selection")]
    pub(crate) exact: bool,

    /// Only the ignored tests
    #[arg(long, conflicts_with = "include_ignored", help_heading = "Test selection")]
    pub(crate) ignored: bool,

    /// The ignored tests too
    #[arg(long, help_heading = "Test selection")]
    pub(crate) include_ignored: bool,
}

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

    /// Run the tests N times, and report how often each fails
    #[arg(long, value_name = "N", conflicts_with = "retries")]
    pub(crate) repeat: Option<Repeats>,

    /// Run each failure alone; if it passes, look for the earlier test that breaks it
    #[arg(long, conflicts_with = "repeat")]
    pub(crate) diagnose: bool,

    /// Start with the tests that were red in their last run.
    #[arg(skip)]
    pub(crate) red_first: bool,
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

/// What follows `--`.
#[derive(Parser)]
#[command(name = "ztrial run --", no_binary_name = true)]
struct LibtestFlags {
    #[command(flatten)]
    names: NameFlags,
    #[command(flatten)]
    harness: HarnessFlags,
    #[command(flatten)]
    display: LibtestDisplay,
    /// Run tests and not benchmarks, as ztrial always does
    #[arg(long = "test")]
    _test: bool,
}

/// The libtest flags that concern only what is printed.
#[derive(Args, Default)]
pub(crate) struct LibtestDisplay {
    /// List the tests, and run none
    #[arg(long)]
    pub(crate) list: bool,
    /// Print only failures and the totals
    #[arg(short, long)]
    pub(crate) quiet: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN")]
    pub(crate) color: Option<ColorChoice>,
    /// `terse` is the same as --quiet
    #[arg(long)]
    pub(crate) format: Option<LibtestFormat>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum LibtestFormat {
    Pretty,
    Terse,
}

impl Selection {
    /// Folds the flags after `--` into their counterparts before it.
    pub(crate) fn absorb_libtest_flags(
        &mut self,
        running: &mut HarnessFlags,
    ) -> Result<LibtestDisplay, clap::Error> {
        let LibtestFlags { names, harness, display, .. } =
            LibtestFlags::try_parse_from(std::mem::take(&mut self.libtest))?;
        self.names.filters.extend(names.filters);
        self.names.skip.extend(names.skip);
        self.names.exact |= names.exact;
        self.names.ignored |= names.ignored;
        self.names.include_ignored |= names.include_ignored;

        running.jobs = running.jobs.or(harness.jobs);
        running.bail |= harness.bail;
        running.no_capture |= harness.no_capture
            || std::env::var_os("RUST_TEST_NOCAPTURE").is_some_and(|value| value != "0");
        running.show_output |= harness.show_output;
        if self.names.ignored && self.names.include_ignored {
            let message = "--ignored cannot be used with --include-ignored\n";
            return Err(clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message));
        }
        Ok(display)
    }
}

impl NameFlags {
    /// The flags that a harness must apply itself, since a listing does not show attributes.
    pub(crate) fn harness_args(&self) -> Vec<&'static str> {
        let flags = [(self.ignored, "--ignored"), (self.include_ignored, "--include-ignored")];
        flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect()
    }
}

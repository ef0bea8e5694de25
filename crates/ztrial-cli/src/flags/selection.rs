//! The flags that decide which tests run.

use std::path::PathBuf;

use clap::Args;
use ztrial_engine::{Expression, HarnessArgs};
use ztrial_schema::Shard;

use super::cargo::CargoFlags;
use crate::config::{Doctests, NoTests, RunIgnored};

/// Which tests.
#[derive(Clone, Debug, Args)]
pub(crate) struct SelectionFlags {
    #[command(flatten)]
    pub(crate) names: NameFlags,

    /// Only tests whose name contains TEXT, like a FILTER
    #[arg(long = "match", value_name = "TEXT", help_heading = "Test selection")]
    pub(crate) matches: Vec<String>,

    /// Only tests that fit one of these expressions, such as 'package(db) & not test(slow)'
    #[arg(
        short = 'E',
        long = "filterset",
        alias = "filter-expr",
        value_name = "EXPRESSION",
        help_heading = "Test selection"
    )]
    pub(crate) expressions: Vec<Expression>,
    /// The tests outside the configuration's `defaultFilter` too
    #[arg(long, help_heading = "Test selection")]
    pub(crate) ignore_default_filter: bool,
    /// What becomes of the ignored tests, in nextest's words
    #[arg(long, value_name = "WHICH", conflicts_with_all = ["ignored", "include_ignored"], help_heading = "Test selection")]
    run_ignored: Option<RunIgnored>,
    /// What to do if there is no test to run [default: fail]
    #[arg(long, value_name = "ACTION", help_heading = "Test selection")]
    pub(crate) no_tests: Option<NoTests>,
    /// Only the tests named in FILE, one on each line
    #[arg(long, value_name = "FILE", help_heading = "Test selection")]
    pub(crate) names_from: Option<PathBuf>,

    /// Only the tests that failed, or were unavailable, when they last ran
    #[arg(long, help_heading = "Test selection")]
    pub(crate) failed: bool,

    /// Only part K of N; `ztrial report` merges the parts
    #[arg(long, alias = "partition", value_name = "K/N", value_parser = parse_shard, conflicts_with = "failed", help_heading = "Test selection")]
    pub(crate) shard: Option<Shard>,

    /// Leave out the doctests
    #[arg(long, conflicts_with = "doc", help_heading = "Test selection")]
    pub(crate) no_doc: bool,

    /// Read this .toml or .json file, not ztrial.toml or ztrial.config.json
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Use this profile of the configuration; --profile is Cargo's
    #[arg(short = 'P', value_name = "PROFILE", env = "ZTRIAL_PROFILE", hide_env_values = true)]
    config_profile: Option<String>,

    #[command(flatten)]
    pub(crate) cargo: CargoFlags,

    /// What compiles and runs the doctests [default: bundle]
    #[arg(long, value_name = "MODE", help_heading = "Building")]
    pub(crate) doctests: Option<Doctests>,

    /// Arguments for the test harnesses, as `cargo test` takes them
    #[arg(last = true, value_name = "HARNESS ARGUMENT")]
    harness_args: Vec<String>,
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

impl SelectionFlags {
    pub(crate) fn harness_args(&self) -> HarnessArgs {
        HarnessArgs::new(&self.harness_args)
    }

    /// An empty variable counts as none.
    pub(crate) fn profile(&self) -> Option<&str> {
        self.config_profile.as_deref().filter(|name| !name.is_empty())
    }

    /// What the flags before `--` say of the ignored tests.
    pub(crate) fn run_ignored(&self) -> Option<RunIgnored> {
        let only = self.names.ignored.then_some(RunIgnored::Only);
        let all = self.names.include_ignored.then_some(RunIgnored::All);
        only.or(all).or(self.run_ignored)
    }

    /// Whether a flag after `--` asks for the ignored tests.
    pub(crate) fn passes_ignored_on(&self) -> bool {
        self.harness_args().known().any(|word| matches!(word, "--ignored" | "--include-ignored"))
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    // nextest's ways to split a run. Any of them gives each test to one part.
    let text =
        ["hash:", "count:", "slice:"].iter().find_map(|way| text.strip_prefix(way)).unwrap_or(text);
    let shard = || {
        let (index, count) = text.split_once('/')?;
        Shard::new(index.parse().ok()?, count.parse().ok()?).ok()
    };
    shard().ok_or("expected K/N, with K from 1 to N")
}

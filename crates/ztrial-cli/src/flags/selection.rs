//! The flags that decide which tests run.

use std::path::PathBuf;

use clap::Args;
use ztrial_engine::{HarnessArgs, Ignored};
use ztrial_schema::Shard;

use super::cargo::CargoFlags;
use crate::config::Doctests;

/// Which tests.
#[derive(Clone, Debug, Args)]
pub(crate) struct SelectionFlags {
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
}

impl NameFlags {
    pub(crate) fn ignored_mode(&self) -> Ignored {
        if self.ignored {
            Ignored::Only
        } else if self.include_ignored {
            Ignored::Include
        } else {
            Ignored::Skip
        }
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let shard = || {
        let (index, count) = text.split_once('/')?;
        Shard::new(index.parse().ok()?, count.parse().ok()?).ok()
    };
    shard().ok_or("expected K/N, with K from 1 to N")
}

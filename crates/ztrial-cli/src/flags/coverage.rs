//! The flags of a run that measures coverage.

use clap::Args;

use crate::config::{FilePattern, Percentage};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Coverage")]
pub(crate) struct CoverageFlags {
    /// Measure which regions and lines ran, and write lcov.info into --out
    #[arg(long, conflicts_with_all = ["no_run", "archive_file"])]
    coverage: bool,

    /// Fail the run if less than this percentage of the measured lines ran; it implies --coverage
    #[arg(long, value_name = "N", conflicts_with_all = ["no_run", "archive_file"])]
    pub(crate) fail_under_lines: Option<Percentage>,

    /// Leave these files or directories out of the coverage, by their path from the workspace's
    /// root; `*` and `**` are wildcards
    #[arg(long, value_name = "PATTERN", value_parser = |text: &str| FilePattern::try_from(text.to_owned()))]
    pub(crate) coverage_exclude: Vec<FilePattern>,
}

impl CoverageFlags {
    pub(crate) fn asks_for_it(&self) -> bool {
        self.coverage || self.fail_under_lines.is_some()
    }
}

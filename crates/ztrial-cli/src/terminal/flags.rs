//! The flags that say how much is shown, and in which colours.

use clap::{Args, ColorChoice};

use crate::config::{Config, FinalStatusLevel, StatusLevel};
use crate::flags::{LibtestDisplay, LibtestFormat};

#[derive(Args)]
#[command(next_help_heading = "Display")]
pub(crate) struct DisplayFlags {
    /// Name every test as it ends, passes too
    #[arg(short, long, conflicts_with = "quiet")]
    pub(super) verbose: bool,

    /// Print only failures and the totals
    #[arg(short, long)]
    pub(super) quiet: bool,

    /// When to use colour; `auto` respects NO_COLOR
    #[arg(long, value_name = "WHEN", env = "CARGO_TERM_COLOR", hide_env = true)]
    color: Option<ColorChoice>,
}

/// What a run shows of its tests.
#[derive(Args, Default)]
#[command(next_help_heading = "Display")]
pub(crate) struct StatusFlags {
    /// Which tests get a line as they end; each level includes those before it
    #[arg(long, value_name = "LEVEL", conflicts_with_all = ["verbose", "quiet"])]
    status_level: Option<StatusLevel>,
    /// Which tests get a line when the run ends [default: flaky]
    #[arg(long, value_name = "LEVEL")]
    final_status_level: Option<FinalStatusLevel>,
    /// Print plain lines on a terminal too
    #[arg(long)]
    pub(super) hide_progress_bar: bool,
}

impl StatusFlags {
    pub(super) fn level(&self, config: &Config) -> Option<StatusLevel> {
        self.status_level.or(config.status_level)
    }

    pub(crate) fn final_level(&self, config: &Config) -> FinalStatusLevel {
        self.final_status_level.or(config.final_status_level).unwrap_or_default()
    }
}

impl DisplayFlags {
    /// Takes in libtest's own flags, and sets colour for the rest of the process.
    pub(crate) fn apply(&mut self, libtest: &LibtestDisplay) {
        self.quiet |= libtest.quiet || libtest.format == Some(LibtestFormat::Terse);
        self.color = libtest.color.or(self.color);
        match self.color {
            Some(ColorChoice::Always) => anstream::ColorChoice::Always.write_global(),
            Some(ColorChoice::Never) => anstream::ColorChoice::Never.write_global(),
            _ => {}
        }
    }
}

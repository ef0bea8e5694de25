//! The flags that say how much is shown, and in which colours.

use clap::{Args, ColorChoice};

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

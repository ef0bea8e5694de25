//! The flags after `--` that concern ztrial itself. The engine reads those that select tests.

use clap::{Args, ColorChoice, Parser, ValueEnum};

use super::running::HarnessFlags;
use super::selection::{NameFlags, SelectionFlags};

/// What follows `--`. A target with a harness of its own is given all of it, other flags too.
#[derive(Parser)]
#[command(name = "ztrial run --", no_binary_name = true, args_override_self = true)]
struct LibtestFlags {
    #[command(flatten)]
    _names: NameFlags,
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

impl HarnessFlags {
    /// Adds their counterparts from after `--`, and returns the flags there that concern display.
    pub(crate) fn absorb(
        &mut self,
        selection: &SelectionFlags,
    ) -> Result<LibtestDisplay, clap::Error> {
        let LibtestFlags { harness, display, .. } =
            LibtestFlags::try_parse_from(selection.harness_args().known())?;
        let is_uncaptured =
            std::env::var_os("RUST_TEST_NOCAPTURE").is_some_and(|value| value != "0");
        self.jobs = self.jobs.or(harness.jobs);
        self.bail |= harness.bail;
        self.no_capture |= harness.no_capture || is_uncaptured;
        self.show_output |= harness.show_output;
        Ok(display)
    }
}

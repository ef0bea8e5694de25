//! What a person sees on stderr. It starts no process and decides no verdict.

#[cfg(feature = "contract")]
mod checks;
mod conclusion;
mod coverage;
mod live;
mod text;

use std::io::Write;

use anstyle::{AnsiColor, Style};
use clap::{Args, ColorChoice};
use ztrial_schema::{Counts, Status, TestResult};

#[cfg(feature = "contract")]
pub(crate) use checks::conclude_checks;
pub(crate) use conclusion::{conclude, show_row};
pub(crate) use coverage::show_coverage;
pub(crate) use live::Live;
pub(crate) use text::plain;

use crate::flags::{LibtestDisplay, LibtestFormat};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const WARY: Style = AnsiColor::Yellow.on_default().bold();
const INFO: Style = AnsiColor::Cyan.on_default().bold();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

#[derive(Args)]
#[command(next_help_heading = "Display")]
pub(crate) struct DisplayFlags {
    /// Name every test as it ends, passes too
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,

    /// Print only failures and the totals
    #[arg(short, long)]
    quiet: bool,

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

fn has_color() -> bool {
    anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never
}

/// Writes lines to stderr. If nobody is reading, the exit status still tells the result.
fn say(lines: &str) {
    let _ = writeln!(anstream::stderr().lock(), "{lines}");
}

/// A line in Cargo's layout: a word at the right of a margin, then the text.
fn headed(style: Style, heading: &str, text: &str) -> String {
    format!("{style}{heading:>12}{style:#} {text}")
}

pub(crate) fn status(heading: &str, text: &str) {
    say(&headed(GOOD, heading, &plain(text)));
}

pub(crate) fn log(text: &str) {
    say(&plain(text));
}

pub(crate) fn error(text: &str) {
    say(&format!("{BAD}error{BAD:#}: {}", plain(text)));
}

pub(crate) fn warning(text: &str) {
    say(&format!("{WARY}warning{WARY:#}: {}", plain(text)));
}

pub(crate) fn hint(text: &str) {
    say(&format!("{INFO}hint{INFO:#}: {text}"));
}

fn title(suite: Option<&str>, name: &str) -> String {
    let suite = suite.map_or(String::new(), |suite| format!("{} ", plain(suite)));
    format!("{suite}{STRONG}{}{STRONG:#}", plain(name))
}

/// A row on one line: its verdict, its name, and why.
fn row_line(result: &TestResult) -> String {
    let (style, word) = match result.status() {
        Status::Passed if result.is_flaky() => (WARY, "FLAKY"),
        Status::Passed => (GOOD, "PASS"),
        Status::Skipped => (WARY, "SKIP"),
        Status::Unavailable => (BAD, "UNAVAILABLE"),
        _ => (BAD, "FAIL"),
    };
    let reason = result.reason().map(|reason| plain(reason).replace('\n', " "));
    let attempts = (result.attempts() > 1).then(|| format!("{} attempts", result.attempts()));
    let time = (result.attempts() > 0).then(|| text::duration(result.duration().to_duration()));
    let notes = [reason, attempts, time].into_iter().flatten().collect::<Vec<_>>().join(", ");
    let notes = if notes.is_empty() { notes } else { format!(" {FAINT}({notes}){FAINT:#}") };
    headed(style, word, &(title(result.suite(), result.name()) + &notes))
}

/// The counts that are not zero, each in its colour.
fn tally(counts: Counts) -> String {
    let others = [
        (counts.failed, "failed", BAD),
        (counts.unavailable, "unavailable", BAD),
        (counts.skipped, "skipped", WARY),
    ];
    others
        .into_iter()
        .filter(|&(count, ..)| count > 0)
        .fold(format!("{} passed", counts.passed), |text, (count, word, style)| {
            format!("{text}, {style}{count} {word}{style:#}")
        })
}

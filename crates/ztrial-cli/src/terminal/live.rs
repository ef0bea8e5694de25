//! Shows a run while it goes on: a progress bar on a terminal, and plain lines in a pipe.

use std::io;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ztrial_engine::{BuildDisplay, Event, RunOptions};

use super::flags::{DisplayFlags, StatusFlags};
use super::lines::{INFO, headed, tally, warning_line};
use super::narrator::{Narrator, warning_text};
use super::print::{has_color, pass_on, say};
use super::text::plain;
use crate::config::{Config, StatusLevel};

/// The bar names the test that it waits for once that has run this long.
const LINGERING: Duration = Duration::from_secs(1);

pub(crate) struct Live {
    narrator: Narrator,
    is_quiet: bool,
    /// The width of the terminal, if a bar may be drawn on it.
    width: Option<u16>,
    bar: Option<ProgressBar>,
}

impl Live {
    pub(crate) fn new(display: &DisplayFlags, status: &StatusFlags) -> Self {
        Self::with_bar(display, !status.hide_progress_bar)
    }

    pub(crate) fn of_run(
        display: &DisplayFlags,
        status: &StatusFlags,
        config: &Config,
        options: &RunOptions,
    ) -> Self {
        let mut live = Self::new(display, status);
        live.narrator.level = live.narrator.level.or(status.level(config));
        live.width.take_if(|_| options.no_capture || !options.debugger.is_empty());
        live
    }

    /// `has_room` says that nothing else writes to the terminal meanwhile.
    fn with_bar(display: &DisplayFlags, has_room: bool) -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let is_logging = log::max_level() >= log::Level::Debug;
        let may_draw = has_room && !(is_dumb || is_logging || display.quiet);
        let mut narrator = Narrator::default();
        narrator.level = display.verbose.then_some(StatusLevel::All);
        Self {
            narrator,
            is_quiet: display.quiet,
            width: terminal_width().filter(|_| may_draw),
            bar: None,
        }
    }

    pub(crate) fn build_display(&self) -> BuildDisplay {
        let mut display = BuildDisplay::default();
        display.color = has_color();
        display.quiet = self.is_quiet;
        display.progress_width = self.width;
        display
    }

    pub(crate) fn observe(&mut self, event: &Event) {
        let is_shown_by_the_bar =
            self.bar.is_some() && matches!(event, Event::SuiteFinished { .. });
        if let Some(line) = self.narrator.line_for(event).filter(|_| !is_shown_by_the_bar) {
            match event {
                Event::Showing(_) | Event::SetupFailed(_) => self.say_above_the_bar(&line),
                _ => self.line(&line),
            }
        }
        match event {
            Event::Building(bytes) | Event::Output(bytes) => pass_on(bytes),
            Event::Warning(warning) => self.warning(&warning_text(warning)),
            Event::Starting { tests, .. } => self.start_bar(*tests),
            // The bar is for the tests that run.
            Event::Reusing(tests) => self.bar.iter().for_each(|bar| bar.dec_length(*tests as u64)),
            Event::Finished(result, _) if result.is_cached() => {}
            Event::Waiting { name, elapsed } if *elapsed >= LINGERING => {
                self.update_bar(&format!("; waiting {}s for {}", elapsed.as_secs(), plain(name)));
            }
            Event::Waiting { .. } | Event::Finished(..) => self.update_bar(""),
            _ => {}
        }
    }

    /// Even a quiet run shows these.
    pub(crate) fn warning(&self, text: &str) {
        self.say_above_the_bar(&warning_line(text));
    }

    fn start_bar(&mut self, length: usize) {
        let heading =
            if has_color() { headed(INFO, "Running", "") } else { format!("{:>12} ", "Running") };
        let style = ProgressStyle::with_template("{prefix}[{bar:24}] {pos}/{len}: {wide_msg}");
        self.bar = self.width.and(style.ok()).map(|style| {
            let target = ProgressDrawTarget::stderr_with_hz(12);
            ProgressBar::with_draw_target(Some(length as u64), target)
                .with_style(style.progress_chars("=> "))
                .with_prefix(heading)
        });
    }

    fn update_bar(&self, addition: &str) {
        let Some(bar) = &self.bar else { return };
        let coloured = tally(self.narrator.counts);
        let counts = if has_color() { coloured.as_str().into() } else { plain(&coloured) };
        bar.set_message(format!("{counts}{addition}"));
        bar.set_position(self.narrator.counts.total() as u64);
    }

    fn line(&self, text: &str) {
        if !self.is_quiet {
            self.say_above_the_bar(text);
        }
    }

    fn say_above_the_bar(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| say(text)),
            None => say(text),
        }
    }
}

#[cfg(feature = "contract")]
impl Live {
    pub(crate) fn of_checks(display: &DisplayFlags) -> Self {
        Self::with_bar(display, true)
    }

    pub(crate) fn start_checks(&mut self, checks: usize) {
        self.line(&headed(super::lines::GOOD, "Starting", &super::text::counted(checks, "check")));
        self.start_bar(checks);
    }

    /// The many checks that do not run are counted by their reasons at the end.
    pub(crate) fn check_finished(&mut self, result: &ztrial_schema::TestResult) {
        use ztrial_schema::Status;
        let is_routine = matches!(result.status(), Status::Skipped | Status::Unavailable);
        if let Some(line) = self.narrator.line_for_row(result, is_routine) {
            self.line(&line);
        }
        self.update_bar("");
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

/// The number of columns of the terminal on stderr, if there is one.
fn terminal_width() -> Option<u16> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    Some(if size.ws_col == 0 { 80 } else { size.ws_col })
}

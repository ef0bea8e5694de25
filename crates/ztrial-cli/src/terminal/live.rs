//! Shows a run while it goes on: a progress bar on a terminal, and plain lines in a pipe.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ztrial_schema::{Counts, Status, TestResult};

use super::text::{counted, duration, plain};
use super::{DisplayFlags, GOOD, INFO, WARY, has_color, headed, row_line, say, tally, title};
use crate::cargo::BuildDisplay;
use crate::engine::{Pace, Progress};
use crate::flags::RunFlags;
use crate::plan::Plan;
use crate::platform;

/// More lines than this of one kind would bury the rest. All failures are shown at the end.
const MAX_LINES_OF_A_KIND: usize = 50;

pub(crate) struct Live {
    verbose: bool,
    quiet: bool,
    /// The width of the terminal, if a bar may be drawn on it.
    width: Option<u16>,
    bar: Option<ProgressBar>,
    counts: Counts,
    explained_skips: usize,
}

impl Live {
    pub(crate) fn new(display: &DisplayFlags, running: &RunFlags) -> Self {
        Self::with_bar(display, !running.harness.no_capture)
    }

    fn with_bar(display: &DisplayFlags, has_room: bool) -> Self {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let drawable = has_room && !(dumb || display.quiet);
        Self {
            verbose: display.verbose,
            quiet: display.quiet,
            width: platform::terminal_width().filter(|_| drawable),
            bar: None,
            counts: Counts::default(),
            explained_skips: 0,
        }
    }

    pub(crate) fn build_display(&self) -> BuildDisplay {
        BuildDisplay { color: has_color(), quiet: self.quiet, progress_width: self.width }
    }

    pub(crate) fn observe(&mut self, progress: &Progress<'_>) {
        match *progress {
            Progress::Building(bytes) | Progress::Output(bytes) => {
                drop(io::stderr().write_all(bytes))
            }
            Progress::Warning(text) => super::warning(text),
            Progress::Planned { plan, pace } => self.start(plan, pace),
            Progress::Repeated { round, rounds, counts } => {
                self.line(&headed(
                    INFO,
                    "Ran",
                    &format!("round {round} of {rounds}: {}", tally(counts)),
                ));
            }
            Progress::Diagnosing(result) => {
                self.line(&headed(INFO, "Diagnosing", &title(result.suite(), result.name())));
            }
            Progress::Waiting { name, elapsed } => {
                let lingering = elapsed >= Duration::from_secs(1);
                let waiting = lingering
                    .then(|| format!("; waiting {}s for {}", elapsed.as_secs(), plain(name)));
                self.update_bar(&waiting.unwrap_or_default());
            }
            Progress::Slow { suite, name, elapsed } => {
                let text = format!(
                    "{} is still running after {}",
                    title(Some(suite), name),
                    duration(elapsed)
                );
                self.line(&headed(WARY, "SLOW", &text));
            }
            Progress::Retrying(result) => {
                let text = format!(
                    "{} failed attempt {}",
                    title(result.suite(), result.name()),
                    result.attempts()
                );
                self.line(&headed(WARY, "RETRY", &text));
            }
            Progress::Finished(result) => self.finished(result),
            Progress::SuiteFinished { suite, counts } if self.bar.is_none() => {
                self.line(&headed(INFO, "Ran", &format!("{}: {}", plain(suite), tally(counts))));
            }
            Progress::SuiteFinished { .. } => {}
        }
    }

    fn start(&mut self, plan: &Plan, pace: Pace) {
        if plan.is_empty() {
            return;
        }
        let suites = plan.suites().filter(|(_, suite)| !suite.tests.is_empty()).count();
        let (tests, suites) = (counted(plan.test_count(), "test"), counted(suites, "suite"));
        let jobs = format!("{}{}", pace.base, if pace.is_auto() { " or more" } else { "" });
        self.line(&headed(GOOD, "Starting", &format!("{tests} in {suites}, {jobs} at a time")));
        self.start_bar(plan.test_count());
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

    pub(crate) fn finished(&mut self, result: &TestResult) {
        self.counts.add(result.status());
        let rank = match (result.status(), result.reason()) {
            (Status::Passed, _) => result.is_flaky().then_some(0),
            (Status::Skipped, Some("declared-skip" | "bail")) => None,
            (Status::Skipped, _) => {
                self.explained_skips += 1;
                Some(self.explained_skips)
            }
            // Checks that cannot reach their target all say the same, and their summary says it once.
            (Status::Unavailable, _) if result.proof().is_some() => None,
            (Status::Unavailable, _) => (result.attempts() > 0).then_some(self.counts.unavailable),
            _ => Some(self.counts.failed),
        };
        if self.verbose || rank.is_some_and(|rank| rank <= MAX_LINES_OF_A_KIND) {
            self.line(&row_line(result));
        } else if rank == Some(MAX_LINES_OF_A_KIND + 1) {
            self.line(&headed(INFO, "...", "more like this are not named here; -v names all"));
        }
        self.update_bar("");
    }

    fn update_bar(&self, addition: &str) {
        if let Some(bar) = &self.bar {
            let tally = tally(self.counts);
            let tally = if has_color() { tally.as_str().into() } else { plain(&tally) };
            bar.set_message(format!("{tally}{addition}"));
            bar.set_position(self.counts.total() as u64);
        }
    }

    fn line(&self, text: &str) {
        match &self.bar {
            _ if self.quiet => {}
            Some(bar) => bar.suspend(|| say(text)),
            None => say(text),
        }
    }
}

#[cfg(feature = "contract")]
impl Live {
    /// For a contract sweep, whose many skips are counted by their reasons at the end.
    pub(crate) fn of_checks(display: &DisplayFlags) -> Self {
        let mut live = Self::with_bar(display, true);
        live.explained_skips = MAX_LINES_OF_A_KIND + 1;
        live
    }

    pub(crate) fn start_checks(&mut self, checks: usize) {
        self.line(&headed(GOOD, "Starting", &counted(checks, "check")));
        self.start_bar(checks);
    }

    pub(crate) fn warning(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| super::warning(text)),
            None => super::warning(text),
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

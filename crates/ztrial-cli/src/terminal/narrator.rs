//! Chooses the line, if any, that tells of each event of a run. It prints nothing.

use std::collections::HashMap;
use std::time::Duration;

use ztrial_engine::{Cause, Event, Warning};
use ztrial_schema::{Counts, Status, TestResult};

use super::lines::{GOOD, INFO, WARY, cached_note, headed, in_full, row_line, tally, title};
use super::text::{counted, duration, plain};
use crate::config::StatusLevel;

/// More lines than this of one kind would bury the rest. All failures are shown at the end.
const MAX_LINES_OF_A_KIND: usize = 50;

#[derive(Default)]
pub(super) struct Narrator {
    /// With none, the tests that get a line are those that there is something to say of.
    pub(super) level: Option<StatusLevel>,
    /// The row that comes next has had its line, above its output.
    has_shown_next: bool,
    pub(super) counts: Counts,
    explained_skips: usize,
    cached_by_suite: HashMap<String, usize>,
}

impl Narrator {
    pub(super) fn line_for(&mut self, event: &Event) -> Option<String> {
        let title_of = |result: &TestResult| title(result.suite(), result.name());
        Some(match event {
            Event::Starting { tests, suites, jobs } => {
                let tests = counted(*tests, "test");
                let suites = counted(*suites, "suite");
                let or_more = if jobs.end() > jobs.start() { " or more" } else { "" };
                let text = format!("{tests} in {suites}, {}{or_more} at a time", jobs.start());
                headed(GOOD, "Starting", &text)
            }
            Event::Reusing(tests) => {
                let text = format!(
                    "the results of {}, whose inputs are unchanged",
                    counted(*tests, "test")
                );
                headed(GOOD, "Reusing", &text)
            }
            Event::Showing(result) => {
                self.has_shown_next = true;
                in_full(result)
            }
            Event::SettingUp(name) => headed(INFO, "Setting up", &plain(name)),
            Event::SlowScript { title, elapsed } if self.reaches(StatusLevel::Slow) => {
                slow_line(&plain(title), *elapsed)
            }
            Event::SetupFailed(result) => in_full(result),
            Event::TearingDown(name) => headed(INFO, "Tearing down", &plain(name)),
            Event::Slow { suite, name, elapsed } if self.reaches(StatusLevel::Slow) => {
                slow_line(&title(Some(suite), name), *elapsed)
            }
            Event::Retrying(result) if self.reaches(StatusLevel::Retry) => {
                let text = format!("{} failed attempt {}", title_of(result), result.attempts());
                headed(WARY, "RETRY", &text)
            }
            Event::Finished(result, cause) => {
                if let Some(suite) = result.suite().filter(|_| result.is_cached()) {
                    *self.cached_by_suite.entry(suite.to_owned()).or_default() += 1;
                }
                let is_routine = match cause {
                    Cause::Ignored | Cause::Bail => true,
                    _ => result.status() == Status::Unavailable && result.attempts() == 0,
                };
                self.line_for_row(result, is_routine)?
            }
            Event::SuiteFinished { suite, counts } => {
                let cached = self.cached_by_suite.remove(suite).unwrap_or_default();
                let is_reused = cached > 0 && cached + counts.skipped == counts.total();
                let text = format!("{}: {}{}", plain(suite), tally(*counts), cached_note(cached));
                headed(INFO, if is_reused { "Reused" } else { "Ran" }, &text)
            }
            Event::Repeated { round, rounds, counts } => {
                self.has_shown_next = false;
                headed(INFO, "Ran", &format!("round {round} of {rounds}: {}", tally(*counts)))
            }
            Event::Diagnosing(result) => headed(INFO, "Diagnosing", &title_of(result)),
            _ => return None,
        })
    }

    /// A routine row, like a plain pass, is only counted.
    pub(super) fn line_for_row(&mut self, result: &TestResult, is_routine: bool) -> Option<String> {
        self.counts.add(result.status());
        let is_plain_pass = result.status() == Status::Passed && !result.is_flaky();
        let its_level = match result.status() {
            Status::Passed if result.is_flaky() => StatusLevel::Retry,
            Status::Passed => StatusLevel::Pass,
            Status::Skipped => StatusLevel::Skip,
            _ => StatusLevel::Fail,
        };
        if std::mem::take(&mut self.has_shown_next) || !self.reaches(its_level) {
            return None;
        }
        if self.level >= Some(StatusLevel::Pass) {
            return Some(row_line(result));
        }
        if is_routine || is_plain_pass {
            return None;
        }
        let number_of_its_kind = match result.status() {
            Status::Passed => 1,
            Status::Skipped => {
                self.explained_skips += 1;
                self.explained_skips
            }
            Status::Unavailable => self.counts.unavailable,
            _ => self.counts.failed,
        };
        if number_of_its_kind <= MAX_LINES_OF_A_KIND {
            return Some(row_line(result));
        }
        let is_first_left_out = number_of_its_kind == MAX_LINES_OF_A_KIND + 1;
        is_first_left_out
            .then(|| headed(INFO, "...", "more like this are not named here; -v names all"))
    }

    fn reaches(&self, level: StatusLevel) -> bool {
        self.level.is_none_or(|chosen| chosen >= level)
    }
}

fn slow_line(title: &str, elapsed: Duration) -> String {
    headed(WARY, "SLOW", &format!("{title} is still running after {}", duration(elapsed)))
}

/// The engine knows no flags and no keys, so its warnings get those here.
pub(super) fn warning_text(warning: &Warning) -> String {
    match warning {
        Warning::DefaultFilter(part) => {
            format!("`match` in the configuration selects only names with `{part}`")
        }
        Warning::SourcesLeaveOut { left_out, built } => {
            format!("`files` in the configuration leaves out {left_out} of {built} suites")
        }
        Warning::HistoryDamaged | Warning::FailureGone(_) => {
            format!("{warning}, so --failed runs whole suites")
        }
        Warning::DefaultLeavesOut { .. } => {
            format!("{warning}; --ignore-default-filter selects all")
        }
        Warning::UnmatchedName(error) => format!("in the configuration, {error}"),
        Warning::RunnerNotArchived => {
            format!("{warning}; give it as --wrapper where the tests run")
        }
        Warning::NoCheckout(_) => format!("{warning}; --workspace-remap names one"),
        Warning::HistoryNotSaved(why) => format!("--failed will not know of this run: {why}"),
        _ => warning.to_string(),
    }
}

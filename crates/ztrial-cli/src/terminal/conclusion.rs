//! The end of a run: the failures with their commands, then the totals.

use std::time::Duration;

use ztrial_schema::{Counts, Shard, TestResult};

use super::lines::{
    BAD, GOOD, INFO, WARY, cached_note, details, headed, hint_line, line_under, place_line,
    row_line, tally,
};
use super::print::say;
use super::text::{counted, duration, plain};

/// The recap under the details names at most this many failures.
const MAX_RECAP: usize = 30;

#[derive(Default)]
pub(crate) struct Conclusion {
    pub(crate) mentions: Vec<Mention>,
    pub(crate) stories: Vec<Story>,
    /// Those of one suite and program stand together.
    pub(crate) leaks: Vec<LeakedProgram>,
    pub(crate) counts: Counts,
    pub(crate) flaky: usize,
    pub(crate) cached: usize,
    pub(crate) duration: Duration,
    pub(crate) was_interrupted: bool,
    pub(crate) hints: Vec<Hint>,
}

/// A green row that gets one line.
pub(crate) enum Mention {
    Row(TestResult),
    Slow(TestResult),
}

/// A row that there is more to say of.
pub(crate) struct Story {
    pub(crate) result: TestResult,
    /// Its output and its error are shown too.
    pub(crate) is_full: bool,
    pub(crate) rerun: Option<String>,
    pub(crate) rerun_with_batch: Option<String>,
}

pub(crate) struct LeakedProgram {
    pub(crate) suite: String,
    pub(crate) program: String,
    pub(crate) test: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) enum Hint {
    EmptyShard(Shard),
    NothingFailed,
    PassesAlone,
    Diagnose,
    OutOfFocus,
    Overlap,
    Arguments,
    SetUpOnce,
    CompiledInPath,
}

pub(crate) fn conclude(conclusion: &Conclusion) {
    conclusion.write(&mut |lines| say(&lines));
}

impl Conclusion {
    /// Gives `out` a story or a line at a time, since there may be very many.
    pub(super) fn write(&self, out: &mut dyn FnMut(String)) {
        let (green, red): (Vec<&Story>, Vec<&Story>) =
            self.stories.iter().partition(|story| story.result.status().is_green());
        for mention in &self.mentions {
            out(match mention {
                Mention::Row(result) => row_line(result),
                Mention::Slow(result) => line_under(WARY, "SLOW", result),
            });
        }
        let mut is_in_a_list = false;
        for story in green.iter().chain(&red) {
            if story.is_full || !is_in_a_list {
                out(String::new());
            }
            out(story.text());
            is_in_a_list = !story.is_full;
        }
        if !red.is_empty() {
            out(String::new());
        }
        let are_alike = |one: &LeakedProgram, next: &LeakedProgram| {
            one.suite == next.suite && one.program == next.program
        };
        self.leaks.chunk_by(are_alike).map(leak_line).for_each(&mut *out);
        if red.len() > 1 && red.iter().any(|story| story.is_full) {
            for story in red.iter().take(MAX_RECAP) {
                out(row_line(&story.result));
            }
            if red.len() > MAX_RECAP {
                out(headed(BAD, "...", &format!("and {} more, above", red.len() - MAX_RECAP)));
            }
        }
        out(self.summary_line());
        for hint in &self.hints {
            out(hint_line(&hint.text()));
        }
    }

    fn summary_line(&self) -> String {
        let heading = if self.was_interrupted { "Interrupted" } else { "Summary" };
        let style = if self.counts.is_green() { GOOD } else { BAD };
        let tests = counted(self.counts.total(), "test");
        let mut text = format!("{tests} in {}: {}", duration(self.duration), tally(self.counts));
        if self.flaky > 0 {
            text += &format!(" {WARY}({} flaky){WARY:#}", self.flaky);
        }
        headed(style, heading, &(text + &cached_note(self.cached)))
    }
}

impl Story {
    pub(crate) fn of(result: TestResult) -> Self {
        Self { result, is_full: true, rerun: None, rerun_with_batch: None }
    }

    pub(crate) fn brief(result: TestResult) -> Self {
        Self { is_full: false, ..Self::of(result) }
    }

    fn text(&self) -> String {
        let mut lines = vec![row_line(&self.result)];
        let failures = self.result.failed_attempts();
        if self.is_full && self.result.status().is_green() && !failures.is_empty() {
            for (failure, number) in failures.iter().zip(1..) {
                if failures.len() > 1 {
                    lines.push(headed(WARY, "Attempt", &number.to_string()));
                }
                lines.extend(details(failure));
            }
        } else if self.is_full {
            lines.extend(details(&self.result));
        } else {
            lines.extend(place_line(&self.result));
        }
        for (heading, command) in [("Rerun", &self.rerun), ("With batch", &self.rerun_with_batch)] {
            lines.extend(command.iter().map(|command| headed(INFO, heading, &plain(command))));
        }
        lines.join("\n")
    }
}

impl Hint {
    fn text(self) -> String {
        let text = match self {
            Self::EmptyShard(shard) => return format!("shard {shard} has no tests"),
            Self::NothingFailed => {
                "no selected test failed in its last run, so there is nothing to rerun"
            }
            Self::PassesAlone => {
                "a test failed after others and passes alone; `--isolate test` gives each its own \
                 process"
            }
            Self::Diagnose => {
                "a failed test shared its process; `--diagnose` shows whether it passes alone, and \
                 which earlier test breaks it"
            }
            Self::OutOfFocus => {
                "`only` or `matching` in a suite left tests out; --forbid-only names each `only`"
            }
            Self::Overlap => {
                "if tests share a port, file or lock, `--isolate binary` keeps a package's \
                 processes apart"
            }
            Self::Arguments => {
                "if the code under test reads its process's arguments, `--isolate none` starts the \
                 binary without ztrial's"
            }
            Self::SetUpOnce => {
                "if a set-up must happen only once, `--isolate none` runs the whole binary in one \
                 process"
            }
            Self::CompiledInPath => {
                "a path from `env!` still leads to where the tests were built; `--extract-to .` in \
                 a checkout at that path puts the files there"
            }
        };
        text.to_owned()
    }
}

/// `alike` are not empty.
fn leak_line(alike: &[LeakedProgram]) -> String {
    let (suite, program) = (plain(&alike[0].suite), plain(&alike[0].program));
    let mut text = format!("{suite} leaked a running `{program}`");
    if alike.len() > 1 {
        text += &format!(" ({} of them)", alike.len());
    }
    text += ", which was killed";

    let mut tests: Vec<&str> = alike.iter().filter_map(|leak| leak.test.as_deref()).collect();
    tests.dedup();
    if let Some(first) = tests.first() {
        text += &format!("; from {}", plain(first));
    }
    if tests.len() > 1 {
        text += &format!(" and {} more", tests.len() - 1);
    }
    headed(WARY, "LEAK", &text)
}

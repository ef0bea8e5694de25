//! Follows one rustdoc process through its text.
//!
//! rustdoc runs each doctest in a process of its own and holds its output back, so the lines
//! `test NAME ... ok` can be trusted here, unlike in a batch. Behind a target runner, the doctests
//! that it merges do share a process. If one ends that, the rest run again.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ztrial_schema::{Location, TestError};

use super::filters::{filter_args, rustdoc_args};
use crate::harness::capture::Capture;
use crate::harness::doctest::counting;
use crate::harness::job::{Job, Launch};
use crate::harness::lines::Lines;
use crate::harness::transcript::announced_count;
use crate::model::{Attempt, Ending, FIRST_MERGED_EDITION, TestId};
use crate::process::Watch;

pub(super) struct Rustdoc<'a> {
    job: &'a Job<'a>,
    threads: usize,
    longest_limit: Duration,
    /// The wanted tests without a verdict. Macros can give several the same name.
    waiting: BTreeMap<&'a str, VecDeque<TestId>>,
    /// How many verdicts the current harness still owes. rustdoc may run several in turn.
    owed: usize,
    /// When each busy thread was last seen to take a test.
    starts: VecDeque<Instant>,
    /// On one thread, a test is named before it runs, and its own output may follow.
    awaiting_word: Option<String>,
    has_any_failed: bool,
    has_run_unwanted: bool,
    /// Failures wait for their text, which comes when their harness is done.
    failures: Vec<Failure>,
    /// The position in `failures` whose text is being read.
    open_section: Option<usize>,
}

struct Failure {
    test: TestId,
    duration: Duration,
    text: Option<Capture>,
}

impl<'a> Rustdoc<'a> {
    /// Runs `tests`, and returns those that must run again.
    pub(super) fn run(job: &'a Job<'a>, tests: &[TestId], threads: usize) -> Vec<TestId> {
        let mut rustdoc = Self::new(job, tests, threads);
        let mut lines = Lines::default();
        let mut output = Capture::default();
        let ending = job.supervise(rustdoc.launch(), |bytes, watch| {
            output.push(bytes);
            if watch.is_overdue {
                return ControlFlow::Continue(());
            }
            for line in lines.push(bytes) {
                rustdoc.read_line(&line, watch);
            }
            ControlFlow::Continue(())
        });
        rustdoc.conclude(&ending, &lines.take_unfinished(), output.into_text())
    }

    fn new(job: &'a Job<'a>, tests: &[TestId], threads: usize) -> Self {
        let mut waiting: BTreeMap<&str, VecDeque<TestId>> = BTreeMap::new();
        for &test in tests {
            waiting.entry(job.name(test)).or_default().push_back(test);
        }
        let limits = tests.iter().map(|&test| job.plan[test].settings.timeout);
        Self {
            job,
            threads,
            longest_limit: limits.max().unwrap_or_default(),
            waiting,
            owed: 0,
            starts: VecDeque::new(),
            awaiting_word: None,
            has_any_failed: false,
            has_run_unwanted: false,
            failures: Vec::new(),
            open_section: None,
        }
    }

    fn launch(&self) -> Launch<'static> {
        let job = self.job;
        let (wanted, unwanted): (Vec<&str>, Vec<&str>) =
            job.plan.listed_names(job.suite).partition(|name| self.waiting.contains_key(name));
        let mut invocation = job.suite.target.invocation.clone();
        counting::count(&mut invocation, &job.suite.target);
        let mut command = job.command_for(&invocation);
        // libtest refuses a flag twice, and the user's flags for rustdoc may hold these.
        let users_args = &job.suite.target.invocation.args;
        let is_given =
            |flag: &str| users_args.iter().any(|arg| arg.to_string_lossy().contains(flag));
        for (flag, value) in [("--test-threads", &*self.threads.to_string()), ("--color", "never")]
        {
            if !is_given(flag) {
                command.args(rustdoc_args([format!("{flag}={value}")]));
            }
        }
        command.args(rustdoc_args(job.policy().batch_args()));
        command.args(rustdoc_args(filter_args(&wanted, &unwanted)));
        command.env_remove("RUST_TEST_NOCAPTURE");
        let limit = job.policy().compile_timeout();
        Launch { ends_at_bail: true, ..Launch::new(command, limit, "compile and run the tests") }
    }

    fn read_line(&mut self, whole_line: &str, watch: &mut Watch) {
        let line = whole_line.trim_end_matches('\n');
        let has_progressed = match self.owed {
            0 => self.read_between_runs(line, whole_line),
            _ => self.read_verdict(line),
        };
        if !has_progressed {
            return;
        }
        let compiling = self.job.policy().compile_timeout();
        watch.restart(if self.owed > 0 { self.longest_limit } else { compiling });
        // Tests start in the order of their names, so the first that is left is running.
        if let Some(&first) = self.waiting.values().next().and_then(VecDeque::front) {
            self.job.running(first);
        }
    }

    /// Returns whether the line starts a harness's run.
    fn read_between_runs(&mut self, line: &str, whole_line: &str) -> bool {
        let heading = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if let Some(name) = heading {
            let lacks_its_text =
                |failure: &Failure| self.job.name(failure.test) == name && failure.text.is_none();
            self.open_section = self.failures.iter().position(lacks_its_text);
        } else if line == "failures:" || line.starts_with("test result: ") {
            // A doctest's own text can hold these lines too. It is then cut short, and no more.
            self.open_section = None;
        } else if let Some(at) = self.open_section {
            self.failures[at].text.get_or_insert_default().push(whole_line.as_bytes());
        } else if let Some(count) = announced_count(line) {
            self.owed = count;
            self.starts = vec![Instant::now(); self.threads.min(count)].into();
            return true;
        }
        false
    }

    /// Returns whether the line holds a verdict.
    fn read_verdict(&mut self, line: &str) -> bool {
        let (name, text) = match (split_verdict(line), self.awaiting_word.take()) {
            (Some((name, text)), _) => (name.to_owned(), text),
            (None, Some(name)) => (name, line),
            (None, None) => return false,
        };
        let trailing_word = ["ok", "FAILED"].into_iter().find(|word| text.ends_with(word));
        let Some(word) = text.starts_with("ignored").then_some(text).or(trailing_word) else {
            self.awaiting_word = Some(name);
            return false;
        };
        let name = name.as_str();
        self.owed -= 1;
        self.has_any_failed |= word == "FAILED";
        let duration = self.starts.pop_front().map(|start| start.elapsed()).unwrap_or_default();
        self.starts.push_back(Instant::now());
        let Some(test) = self.take_waiting(name) else {
            self.has_run_unwanted = true;
            if word == "FAILED" {
                self.report_if_unlisted(name);
            }
            return true;
        };
        match word {
            "ok" if self.job.plan[test].is_ignored && self.merges_doctests() => {
                self.job.attempted(test, Attempt::passed_unrun(name));
            }
            "ok" => {
                self.job.attempted(test, Attempt::passed(name, String::new()).lasting(duration))
            }
            "FAILED" => {
                self.job.failing(test);
                self.failures.push(Failure { test, duration, text: None });
            }
            _ => {
                let reason = word.strip_prefix("ignored, ").map(str::to_owned);
                self.job.attempted(test, Attempt::ignored(name, reason));
            }
        }
        true
    }

    /// It then passes an ignored doctest that was asked for, without even compiling it.
    fn merges_doctests(&self) -> bool {
        let mut args = self.job.suite.target.invocation.args.iter();
        let edition = args.find_map(|arg| arg.to_str()?.strip_prefix("--edition=")?.parse().ok());
        edition >= Some(FIRST_MERGED_EDITION)
    }

    fn report_if_unlisted(&self, name: &str) {
        if self.job.plan.listed_names(self.job.suite).all(|listed| listed != name) {
            let message =
                format!("`{name}` failed, and was not there when the doctests were listed");
            self.job.process_fault(Attempt::protocol_fault(message, String::new()));
        }
    }

    fn take_waiting(&mut self, name: &str) -> Option<TestId> {
        let namesakes = self.waiting.get_mut(name)?;
        let test = namesakes.pop_front();
        if namesakes.is_empty() {
            self.waiting.remove(name);
        }
        test
    }

    /// Accounts for rustdoc's end, and returns the tests to run again.
    fn conclude(mut self, ending: &Ending, unfinished_line: &str, output: String) -> Vec<TestId> {
        let job = self.job;
        let last_marker = split_verdict(unfinished_line).map(|(name, _)| name.to_owned());
        let named =
            last_marker.or(self.awaiting_word.take()).and_then(|name| self.take_waiting(&name));
        let mut left: Vec<TestId> = self.waiting.values().flatten().copied().collect();
        left.sort();
        self.report_failures();
        if *ending == Ending::Stopped {
            return Vec::new();
        }

        let was_cut_short = self.owed > 0;
        let were_all_running = left.len() == self.owed
            && self.owed <= self.threads
            && !self.has_run_unwanted
            && job.suite.is_wholly_selected();
        if let Some(test) = named {
            self.blame(test, ending);
        } else if was_cut_short && were_all_running {
            for test in left.drain(..) {
                self.blame(test, ending);
            }
        }

        let can_go_on = was_cut_short && (named.is_some() || self.threads > 1 || left.is_empty());
        let is_explained = ending.is_success() || (ending.is_exit() && self.has_any_failed);
        if can_go_on {
            return left;
        }
        if !left.is_empty() {
            let ending = job.launcher.or_scratch_trouble(ending.clone());
            let fault = Attempt::process_fault(&ending, "before its doctests had run", output);
            job.give_up(fault, &left);
        } else if !is_explained {
            job.process_fault(Attempt::process_fault(ending, "after its last doctest", output));
        }
        Vec::new()
    }

    fn report_failures(&mut self) {
        for Failure { test, duration, text } in std::mem::take(&mut self.failures) {
            self.job.attempted(test, failure(self.job.name(test), text).lasting(duration));
        }
    }

    fn blame(&self, test: TestId, ending: &Ending) {
        let name = self.job.name(test);
        let duration = self.starts.front().map(Instant::elapsed).unwrap_or_default();
        let died = Attempt::died(name, ending, String::new()).lasting(duration);
        self.job.attempted(test, died.map(|result| result.with_location(location(name))));
    }
}

/// Splits `test NAME - compile fail ... WORD` into the listed name and the word.
fn split_verdict(line: &str) -> Option<(&str, &str)> {
    let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let modes = [" - compile fail", " - compile", " - should panic"];
    Some((modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name), word))
}

fn failure(name: &str, text: Option<Capture>) -> Attempt {
    let text = text.map(Capture::into_text).unwrap_or_default().trim().to_owned();
    let without_text = "the doctest failed, and rustdoc ended before it said why; rerun it alone";
    let headline = TestError::new("Doctest", text.lines().next().unwrap_or(without_text));
    Attempt::failed(name, None, text).map(|result| {
        let has_panicked = result.location().is_some();
        let result = if has_panicked { result } else { result.with_error(headline) };
        // A panic's own location lies in the code that rustdoc generated.
        result.with_location(location(name))
    })
}

/// Reads `FILE - ITEM (line N)`.
fn location(name: &str) -> Option<Location> {
    let line = name.strip_suffix(')')?.rsplit_once("(line ")?.1.parse().ok()?;
    Some(Location::new(name.split_once(" - ")?.0, line, None))
}

//! Runs a package's doctests through rustdoc, on several threads.
//!
//! rustdoc runs each doctest in a process of its own and holds its output back, so the lines
//! `test NAME ... ok` can be trusted here, unlike in a batch.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ztrial_schema::{Location, TestError, TestResult};

use super::doctest_selection::{filter_args, rustdoc_args};
use super::supervise::Watch;
use super::transcript::announced_count;
use super::worker::Worker;
use super::{Capture, Ending, verdict};
use crate::plan::TestId;

/// A longer line is taken in pieces.
const MAX_LINE: usize = 64 << 10;

pub(super) fn run(worker: &Worker<'_>, tests: &[TestId], mut threads: usize) {
    let mut waiting = tests.to_vec();
    while !waiting.is_empty() && !worker.context.stop.is_requested() {
        let mut run = Rustdoc::new(worker, &waiting, threads);
        let ending = run.supervise();
        waiting = run.conclude(&ending);
        // Whatever is left is there because of a doctest that only a run on one thread can name.
        threads = 1;
    }
}

struct Rustdoc<'a> {
    worker: &'a Worker<'a>,
    threads: usize,
    /// The wanted tests without a verdict. Macros can give several the same name.
    waiting: HashMap<&'a str, VecDeque<TestId>>,
    limit: Duration,
    /// How many verdicts the current harness still owes. rustdoc may run several in turn.
    owed: usize,
    /// When each busy thread was last seen to take a test.
    starts: VecDeque<Instant>,
    any_failed: bool,
    any_unwanted: bool,
    /// Failures wait for their text, which comes when their harness is done.
    failures: Vec<(TestId, Duration, Option<Capture>)>,
    /// The position in `failures` whose text is being read.
    section: Option<usize>,
    line: Vec<u8>,
    everything: Capture,
}

impl<'a> Rustdoc<'a> {
    fn new(worker: &'a Worker<'a>, tests: &[TestId], threads: usize) -> Self {
        let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
        for &test in tests {
            waiting.entry(&*worker.plan[test].name).or_default().push_back(test);
        }
        let limit = tests.iter().map(|&test| worker.plan[test].settings.timeout).max();
        Self {
            worker,
            threads,
            waiting,
            limit: limit.unwrap_or_default(),
            owed: 0,
            starts: VecDeque::new(),
            any_failed: false,
            any_unwanted: false,
            failures: Vec::new(),
            section: None,
            line: Vec::new(),
            everything: Capture::default(),
        }
    }

    fn supervise(&mut self) -> Ending {
        let Worker { suite, plan, context, .. } = *self.worker;
        let selected = suite.tests.iter().map(|&test| &*plan[test].name);
        let listed = selected.chain(suite.unselected.iter().map(String::as_str));
        let (wanted, unwanted): (Vec<_>, Vec<_>) =
            listed.partition(|name| self.waiting.contains_key(name));
        let mut command = self.worker.command();
        command
            .args(rustdoc_args([
                format!("--test-threads={}", self.threads),
                "--color=never".into(),
            ]))
            .args(rustdoc_args(&context.harness_args))
            .args(rustdoc_args(filter_args(&wanted, &unwanted)))
            .env_remove("RUST_TEST_NOCAPTURE");
        let worker = self.worker;
        worker.supervise(command, context.policy.compile_timeout(), |output, watch| {
            self.everything.push(output);
            for piece in output.split_inclusive(|&byte| byte == b'\n') {
                self.line.extend_from_slice(piece);
                if piece.ends_with(b"\n") || self.line.len() > MAX_LINE {
                    let line = std::mem::take(&mut self.line);
                    self.read_line(&String::from_utf8_lossy(&line), watch);
                }
            }
            ControlFlow::Continue(())
        })
    }

    fn read_line(&mut self, whole: &str, watch: &mut Watch) {
        let line = whole.trim_end_matches('\n');
        if self.owed > 0 {
            let Some((name, word)) = split_verdict(line) else { return };
            if !self.take_verdict(name, word) {
                return;
            }
            self.owed -= 1;
        } else if let Some(name) =
            line.strip_prefix("---- ").and_then(|l| l.strip_suffix(" stdout ----"))
        {
            let plan = self.worker.plan;
            self.section = self
                .failures
                .iter()
                .position(|(t, _, text)| plan[*t].name == name && text.is_none());
            return;
        } else if let Some(count) = announced_count(line).filter(|_| self.section.is_none()) {
            self.owed = count;
            self.starts = vec![Instant::now(); self.threads.min(count)].into();
        } else {
            // A doctest's own text can hold these lines too; then it is cut short, and no more.
            if line == "failures:" || line.starts_with("test result: ") {
                self.section = None;
            } else if let Some(at) = self.section {
                self.failures[at].2.get_or_insert_default().push(whole.as_bytes());
            }
            return;
        }
        let compiling = self.worker.context.policy.compile_timeout();
        watch.restart(if self.owed > 0 { self.limit } else { compiling });
        // Tests start in the order of their names, so the first that is left is running.
        let first =
            self.waiting.iter().min_by_key(|&(name, _)| name).and_then(|(_, tests)| tests.front());
        first.into_iter().for_each(|&test| self.worker.running(test));
    }

    /// Returns whether `word` is a verdict.
    fn take_verdict(&mut self, name: &str, word: &str) -> bool {
        let row = match word {
            "ok" => Some(verdict::passed(name, String::new())),
            "FAILED" => None,
            _ => match word.strip_prefix("ignored") {
                Some(rest) => {
                    Some(verdict::ignored(name, rest.strip_prefix(", ").map(str::to_owned)))
                }
                None => return false,
            },
        };
        let duration = self.starts.pop_front().map(|start| start.elapsed()).unwrap_or_default();
        self.starts.push_back(Instant::now());
        self.any_failed |= row.is_none();
        match (self.take_waiting(name), row) {
            (Some(test), Some(row)) if row.attempts() == 0 => {
                self.worker.attempted(test, row, None)
            }
            (Some(test), Some(row)) => {
                self.worker.attempted(test, row.with_duration(duration), None)
            }
            (Some(test), None) => self.failures.push((test, duration, None)),
            (None, _) => self.any_unwanted = true,
        }
        true
    }

    fn take_waiting(&mut self, name: &str) -> Option<TestId> {
        let tests = self.waiting.get_mut(name)?;
        let test = tests.pop_front();
        if tests.is_empty() {
            self.waiting.remove(name);
        }
        test
    }

    /// Accounts for rustdoc's end, and returns the tests to run again.
    fn conclude(mut self, ending: &Ending) -> Vec<TestId> {
        let worker = self.worker;
        let cut_short = self.owed > 0;
        let unfinished = String::from_utf8_lossy(&self.line).into_owned();
        let named = split_verdict(&unfinished).and_then(|(name, _)| self.take_waiting(name));
        let mut left: Vec<TestId> = self.waiting.into_values().flatten().collect();
        left.sort();

        let mut blamed = Vec::from_iter(named);
        let output = self.everything.into_text();
        let all_were_running =
            left.len() == self.owed && self.owed <= self.threads && !self.any_unwanted;
        if matches!(ending, Ending::Stopped) {
            (blamed, left) = (Vec::new(), Vec::new());
        } else if named.is_none()
            && all_were_running
            && cut_short
            && worker.suite.unselected.is_empty()
        {
            blamed = std::mem::take(&mut left);
        } else if cut_short && (named.is_some() || self.threads > 1 || left.is_empty()) {
            // What is left runs again.
        } else if !left.is_empty() {
            worker.give_up(
                verdict::process_fault(ending, "before its doctests had run", output),
                &left,
            );
            left.clear();
        } else if !matches!(ending, Ending::Exited(status) if status.success() || self.any_failed) {
            worker.process_fault(verdict::process_fault(ending, "after its last doctest", output));
        }

        for (test, duration, text) in self.failures {
            worker.attempted(
                test,
                failure(&worker.plan[test].name, text).with_duration(duration),
                None,
            );
        }
        for test in blamed {
            let name = &worker.plan[test].name;
            let row = verdict::died(name, ending, String::new()).with_location(location(name));
            let duration = self.starts.front().map(Instant::elapsed).unwrap_or_default();
            worker.attempted(test, row.with_duration(duration), None);
        }
        left
    }
}

/// Splits `test NAME - compile fail ... WORD` into the listed name and the word.
fn split_verdict(line: &str) -> Option<(&str, &str)> {
    let (name, word) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let modes = [" - compile fail", " - compile", " - should panic"];
    Some((modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name), word))
}

fn failure(name: &str, text: Option<Capture>) -> TestResult {
    let text = text.map(Capture::into_text).unwrap_or_default().trim().to_owned();
    let headline = text
        .lines()
        .next()
        .unwrap_or("the doctest failed, and rustdoc ended before it said why; rerun it alone");
    let error = TestError::new("Doctest", headline);
    let row = verdict::failed(name, None, text);
    let panicked = row.location().is_some();
    // A panic's own location lies in the code that rustdoc generated.
    if panicked { row } else { row.with_error(error) }.with_location(location(name))
}

/// Reads `FILE - ITEM (line N)`.
fn location(name: &str) -> Option<Location> {
    let line = name.strip_suffix(')')?.rsplit_once("(line ")?.1.parse().ok()?;
    Some(Location::new(name.split_once(" - ")?.0, line, None))
}

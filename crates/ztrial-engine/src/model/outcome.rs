//! What a run gave.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ztrial_schema::{Millis, RunInfo, RunSummary, Shard, Span, Status, TestResult};

use super::attempt::Attempt;
use super::ending::Cause;
use super::event::Event;
use super::handling::Timing;
use super::leak::Leak;
use super::plan::{Plan, SuiteId, TestId};
use super::run_options::HarnessKind;
use super::target::Target;
use super::testimony::Testimony;

/// A run that took place, if only in part.
#[derive(Debug)]
pub struct Outcome {
    pub(crate) plan: Plan,
    pub(crate) rows: Vec<Row>,
    pub(crate) leaks: Vec<Leak>,
    pub(crate) failed_setups: Vec<TestResult>,
    pub(crate) began: SystemTime,
    pub(crate) duration: Duration,
    pub(crate) timeline: Vec<Span>,
    pub(crate) was_cancelled: bool,
}

/// A result, and what a person needs to look into it.
#[derive(Debug)]
pub struct Row {
    pub(crate) result: TestResult,
    pub(crate) cause: Cause,
    /// `None` for a row that stands for the run or a teardown.
    pub(crate) suite: Option<SuiteId>,
    /// `None` for a row that stands for a process or the run.
    pub(crate) test: Option<TestId>,
    /// All the tests of its process, if any ran before it there.
    pub(crate) batch: Option<Arc<[TestId]>>,
    pub(crate) timing: Timing,
    pub(crate) overlapped: bool,
    pub(crate) lost_counts: bool,
    pub(crate) diagnosis: Option<Diagnosis>,
    /// It comes from the result cache. Only a pass says so in its result.
    pub(crate) is_reused: bool,
    /// That of its first attempt, if that was traced or is reused.
    pub(crate) testimony: Option<Testimony>,
}

/// What was found of a test that failed in its batch and passes alone.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Diagnosis {
    /// It fails whenever the test of this name runs before it.
    Culprit(String),
    /// This many earlier tests break it together, and neither half of them does.
    Several(usize),
    /// No earlier test breaks it every time.
    NotReproduced,
    /// The search ran out of time.
    OutOfTime,
    /// The search was cancelled.
    Cancelled,
}

impl Outcome {
    /// The outcome of a run that was cancelled before it had a plan. Its one row is unavailable.
    pub fn cancelled(shard: Option<Shard>) -> Self {
        Self {
            plan: Plan { shard, ..Plan::default() },
            rows: vec![Row::new(Attempt::cancelled_run())],
            leaks: Vec::new(),
            failed_setups: Vec::new(),
            began: SystemTime::now(),
            duration: Duration::ZERO,
            timeline: Vec::new(),
            was_cancelled: true,
        }
    }

    /// The results, as the other ztrial crates take them.
    pub fn summary(&self) -> RunSummary {
        let results = self.rows.iter().map(|row| row.result.clone()).collect();
        RunSummary::new(results, Millis::rounded(self.duration)).with_shard(self.plan.shard)
    }

    /// The project, the date and what the workers did, for [`RunSummary::with_runs`].
    pub fn info(&self) -> RunInfo {
        RunInfo::new(self.began)
            .with_project(self.plan.workspace.name().map(str::to_owned))
            .with_shard(self.plan.shard)
            .with_timeline(self.timeline.clone())
    }

    /// Whether every test passed, or was skipped on purpose.
    pub fn is_green(&self) -> bool {
        self.rows.iter().all(Row::is_green)
    }

    /// A row for each selected test in the plan's order, and one for each fault of a process.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The processes that tests left running, in order of suite and name.
    pub fn leaks(&self) -> &[Leak] {
        &self.leaks
    }

    /// The set-up scripts that failed. They have no rows, since those of their tests say so.
    pub fn failed_setups(&self) -> &[TestResult] {
        &self.failed_setups
    }

    /// Whether an attempt of the row's test took longer than its settings call slow.
    pub fn was_slow(&self, row: &Row) -> bool {
        let each_attempt = row.duration() / row.result.attempts().max(1);
        let test = row.test.and_then(|test| self.plan.listed.get(test.0));
        test.is_some_and(|test| each_attempt >= test.settings.handling.slow_after())
    }

    /// How long listing and running took.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// The shard that this run is, with a hash of the whole selection.
    pub fn shard(&self) -> Option<Shard> {
        self.plan.shard
    }

    /// Whether the run was cancelled.
    pub fn was_cancelled(&self) -> bool {
        self.was_cancelled
    }

    /// The target of one of these rows. A row that stands for the run or a teardown has none.
    pub fn target_of(&self, row: &Row) -> Option<&Target> {
        Some(&self.plan.suites.get(row.suite?.0)?.target)
    }

    /// The harness that ran one of these rows.
    pub fn harness_of(&self, row: &Row) -> Option<HarnessKind> {
        Some(self.plan.suites.get(row.suite?.0)?.protocol.harness)
    }

    /// Whether the row's executable was given only the user's arguments, as Cargo would run it.
    pub fn ran_as_under_cargo(&self, row: &Row) -> bool {
        let suite = row.suite.and_then(|suite| self.plan.suites.get(suite.0));
        suite.is_some_and(|suite| {
            suite.is_unisolated() || suite.protocol.harness == HarnessKind::Plain
        })
    }

    /// The names of all the tests that the row's process was given, if any ran before it there.
    pub fn batch_of<'a>(&'a self, row: &'a Row) -> Option<impl Iterator<Item = &'a str> + Clone> {
        let tests = row.batch.as_deref()?.iter();
        Some(tests.filter_map(|test| Some(self.plan.listed.get(test.0)?.name.as_ref())))
    }
}

impl Row {
    pub(crate) fn new(attempt: Attempt) -> Self {
        Self {
            result: attempt.result,
            cause: attempt.cause,
            suite: None,
            test: None,
            batch: None,
            timing: Timing::Immediate,
            overlapped: false,
            lost_counts: false,
            diagnosis: None,
            is_reused: false,
            testimony: None,
        }
    }

    /// The result.
    pub fn result(&self) -> &TestResult {
        &self.result
    }

    /// Why it has its status.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Whether it is the row of a test, and not of a process or the run.
    pub fn is_test(&self) -> bool {
        self.test.is_some()
    }

    /// Whether another process of its package ran at the same time.
    pub fn overlapped(&self) -> bool {
        self.overlapped
    }

    /// Whether its process was killed, and so wrote no counts for coverage.
    pub fn lost_counts(&self) -> bool {
        self.lost_counts
    }

    /// The last failed attempt of a test that then passed.
    pub fn earlier_failure(&self) -> Option<&TestResult> {
        self.result.failed_attempts().last().filter(|_| self.is_green())
    }

    /// What [`RunOptions::diagnose`](crate::RunOptions::diagnose) found, if the test passes alone.
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.diagnosis.as_ref()
    }

    /// When its output and its error are to be shown.
    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// Whether it has any output or error to show. A test that never started has none.
    pub fn has_details(&self) -> bool {
        let has_started = self.result.attempts() > 0 || !self.duration().is_zero();
        if self.is_green() { self.result.output().is_some() } else { has_started }
    }

    /// Tells an observer that it is settled.
    pub(crate) fn announce(&self, observer: &mut dyn FnMut(Event)) {
        if self.timing.is_immediate() && self.has_details() {
            observer(Event::Showing(Box::new(self.result.clone())));
        }
        observer(Event::Finished(Box::new(self.result.clone()), self.cause));
    }

    pub(crate) fn status(&self) -> Status {
        self.result.status()
    }

    pub(crate) fn is_green(&self) -> bool {
        self.result.status().is_green()
    }

    pub(crate) fn duration(&self) -> Duration {
        self.result.duration().to_duration()
    }

    /// Whether a bail or a cancellation kept the test from its end.
    pub(crate) fn was_stopped(&self) -> bool {
        matches!(self.cause, Cause::Bail | Cause::Cancelled)
    }

    /// Whether the test was skipped without being started.
    pub(crate) fn was_left_out(&self) -> bool {
        self.result.attempts() == 0 && self.status() == Status::Skipped
    }
}

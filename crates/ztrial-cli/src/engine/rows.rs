//! Folds attempts into each test's one row.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use ztrial_schema::{Counts, Millis, Status, TestResult};

use super::worker::Next;
use super::{Capture, Progress, Stop, verdict};
use crate::plan::{Plan, Policy, SuiteId, TestId};

/// Once a run has kept this much output, later tests keep only [`SPARING_END`] at each end.
const OUTPUT_BUDGET: usize = 32 << 20;
const SPARING_END: usize = 1 << 10;

/// A result, and what a person needs to look into it.
pub(crate) struct Row {
    pub(crate) result: TestResult,
    pub(crate) suite: Option<SuiteId>,
    /// `None` for a row that stands for a process or the run.
    pub(crate) test: Option<TestId>,
    /// All the tests of its process, if any ran before it there.
    pub(crate) company: Option<Arc<[TestId]>>,
    /// Another process of its package ran at the same time.
    pub(crate) overlapped: bool,
    /// Its process was killed, and so wrote no coverage counts.
    pub(crate) lost_counts: bool,
    /// The last failed attempt of a flaky test.
    pub(crate) earlier_failure: Option<Box<TestResult>>,
}

impl Row {
    pub(crate) fn new(result: TestResult) -> Self {
        Self {
            result,
            suite: None,
            test: None,
            company: None,
            overlapped: false,
            lost_counts: false,
            earlier_failure: None,
        }
    }

    /// Whether a bail or an interrupt kept the test from its end.
    pub(crate) fn was_stopped(&self) -> bool {
        match self.result.reason() {
            Some(verdict::BAIL) => self.result.status() == Status::Skipped,
            Some(verdict::CANCELLED) => self.result.attempts() == 0,
            _ => false,
        }
    }
}

/// What became of an attempt.
#[derive(PartialEq, Eq)]
pub(super) enum Fate {
    Green,
    Red,
    Retry,
}

pub(super) struct Rows<'a> {
    plan: &'a Plan,
    policy: Policy<'a>,
    finished: BTreeMap<TestId, Box<Row>>,
    /// Failed attempts whose retry has not ended yet.
    retrying: HashMap<TestId, Row>,
    /// A binary that is broken is so in every batch; one row of each name says it.
    faults: HashMap<SuiteId, Vec<Row>>,
    counts: BTreeMap<SuiteId, Counts>,
    lost_counts: HashSet<TestId>,
    kept_output: usize,
}

impl<'a> Rows<'a> {
    pub(super) fn new(plan: &'a Plan, policy: Policy<'a>) -> Self {
        let (finished, retrying, faults, counts, lost_counts) = Default::default();
        Self { plan, policy, finished, retrying, faults, counts, lost_counts, kept_output: 0 }
    }

    pub(super) fn lose_counts(&mut self, tests: Vec<TestId>) {
        self.lost_counts.extend(tests);
    }

    pub(super) fn add_fault(
        &mut self,
        suite: SuiteId,
        fault: TestResult,
        observer: &mut dyn FnMut(Progress<'_>),
    ) {
        if !self.faults_of(suite).iter().any(|known| known.result.name() == fault.name()) {
            let result = self.complete(fault, suite);
            observer(Progress::Finished(&result));
            self.counts.entry(suite).or_default().add(result.status());
            self.faults
                .entry(suite)
                .or_default()
                .push(Row { suite: Some(suite), ..Row::new(result) });
        }
    }

    fn faults_of(&self, suite: SuiteId) -> &[Row] {
        self.faults.get(&suite).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_attempt(
        &mut self,
        test: TestId,
        mut row: Row,
        next: Next,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Fate {
        let planned = &self.plan[test];
        if let Some(earlier) = self.retrying.remove(&test) {
            row = self.after_failure(earlier, row);
        }
        row.result = self.complete(row.result, planned.suite);
        (row.suite, row.test) = (Some(planned.suite), Some(test));
        let result = &row.result;
        let failed = result.status() == Status::Failed && !result.is_flaky();
        let allowed = failed && (1..=planned.settings.retries).contains(&result.attempts());
        if next == Next::Retry || (next == Next::ByPolicy && allowed) {
            observer(Progress::Retrying(result));
            self.retrying.insert(test, row);
            return Fate::Retry;
        }
        self.settle(test, row, observer)
    }

    /// Joins a retry with the failure before it.
    fn after_failure(&self, earlier: Row, retry: Row) -> Row {
        let duration =
            earlier.result.duration().to_duration() + retry.result.duration().to_duration();
        let attempts = earlier.result.attempts() + 1;
        let mut row = match retry.result.status() {
            Status::Failed => Row { company: None, ..retry },
            // A retry that did not run to its end does not undo the failure.
            Status::Unavailable | Status::Skipped => earlier,
            _ if self.policy.fail_flaky() => {
                let result = earlier.result.with_flaky(true).with_reason("flaky".to_owned());
                Row { result, ..earlier }
            }
            _ => Row {
                result: retry.result.with_flaky(true),
                earlier_failure: Some(Box::new(earlier.result)),
                ..earlier
            },
        };
        row.result = row.result.with_attempts(attempts).with_duration(duration);
        row
    }

    /// Names the suite, rounds the time, and keeps only output that someone will want.
    fn complete(&mut self, result: TestResult, suite: SuiteId) -> TestResult {
        let wanted = !result.status().is_green() || self.policy.flags.harness.show_output;
        let output = result.output().filter(|_| wanted).map(|text| {
            if self.kept_output < OUTPUT_BUDGET {
                return text.to_owned();
            }
            let mut sparing = Capture::keeping(SPARING_END);
            sparing.push(text.as_bytes());
            sparing.into_text()
        });
        self.kept_output += output.as_ref().map_or(0, String::len);
        let duration = Millis::rounded(result.duration().to_duration());
        result
            .with_suite(self.plan[suite].target.suite.clone())
            .with_duration(duration)
            .with_output(output)
    }

    fn settle(&mut self, test: TestId, row: Row, observer: &mut dyn FnMut(Progress<'_>)) -> Fate {
        let (id, status) = (self.plan[test].suite, row.result.status());
        observer(Progress::Finished(&row.result));
        self.finished.insert(test, Box::new(row));
        let counts = self.counts.entry(id).or_default();
        counts.add(status);
        let counts = *counts;
        if counts.total() == self.plan[id].tests.len() + self.faults_of(id).len() {
            observer(Progress::SuiteFinished { suite: &self.plan[id].target.suite, counts });
        }
        if status.is_green() { Fate::Green } else { Fate::Red }
    }

    /// Gives every test that has no row yet one that is not a pass, and puts all in order.
    pub(super) fn close(mut self, stop: &Stop, observer: &mut dyn FnMut(Progress<'_>)) -> Vec<Row> {
        let (plan, mut rows) = (self.plan, Vec::with_capacity(self.plan.test_count()));
        for (id, suite) in plan.suites() {
            for &test in &suite.tests {
                if !self.finished.contains_key(&test) {
                    let row = self.retrying.remove(&test).unwrap_or_else(|| {
                        let name = &plan[test].name;
                        let result = if stop.has_bailed() {
                            verdict::ignored(name, Some(verdict::BAIL.into()))
                        } else {
                            verdict::not_run(name, verdict::CANCELLED)
                        };
                        Row {
                            suite: Some(id),
                            test: Some(test),
                            ..Row::new(self.complete(result, id))
                        }
                    });
                    self.settle(test, row, observer);
                }
                let lost_counts = self.lost_counts.contains(&test);
                rows.extend(self.finished.remove(&test).map(|row| Row { lost_counts, ..*row }));
            }
            rows.extend(self.faults.remove(&id).unwrap_or_default());
        }
        rows
    }
}

//! Folds attempts into each test's one row. It starts no process and reads no clock.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ztrial_schema::{Counts, Location, Millis, Status, TestResult};

use crate::harness::{Capture, Next};
use crate::model::{Attempt, Cause, Event, Plan, Row, SuiteId, TestId, Testimony};
use crate::store::HistoryWriter;

/// Once a run has kept this much output, later tests keep only [`SPARING_END`] at each end.
const OUTPUT_BUDGET: usize = 32 << 20;
const SPARING_END: usize = 1 << 10;

/// Who is told of a pass over a plan.
pub(super) struct Audience<'a, 'plan> {
    pub(super) observer: &'a mut dyn FnMut(Event),
    /// `None` for a pass whose failures are not the run's.
    pub(super) history: Option<&'a mut HistoryWriter<'plan>>,
}

impl Audience<'_, '_> {
    pub(super) fn tell(&mut self, event: Event) {
        (self.observer)(event);
    }

    /// The history comes first, so that it holds a failure that somebody has seen.
    fn announce(&mut self, row: &Row) {
        if let Some(history) = &mut self.history {
            history.note(row);
        }
        row.announce(self.observer);
    }
}

/// What became of an attempt.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Green,
    Red,
    /// It has had this many attempts, and gets another.
    Retry(u32),
}

pub(super) struct Ledger<'a> {
    plan: &'a Plan,
    /// By the test's place in the plan.
    settled: Vec<Option<Box<Row>>>,
    /// Failed attempts whose retry has not ended yet.
    retrying: HashMap<TestId, Row>,
    suites: Vec<SuiteAccount>,
    lost_counts: HashSet<TestId>,
    /// Of the attempts that tracing has spoilt. The next one is not traced, and has none.
    spoilt: HashMap<TestId, Testimony>,
    kept_output: usize,
}

#[derive(Default)]
struct SuiteAccount {
    counts: Counts,
    /// A binary that is broken is so in every batch, so there is one row of each name.
    faults: Vec<Row>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            settled: plan.listed.iter().map(|_| None).collect(),
            retrying: HashMap::new(),
            suites: plan.suites.iter().map(|_| SuiteAccount::default()).collect(),
            lost_counts: HashSet::new(),
            spoilt: HashMap::new(),
            kept_output: 0,
        }
    }

    pub(super) fn lose_counts(&mut self, tests: Vec<TestId>) {
        self.lost_counts.extend(tests);
    }

    pub(super) fn is_retrying(&self, test: TestId) -> bool {
        self.retrying.contains_key(&test)
    }

    pub(super) fn add_spoilt(&mut self, test: TestId, testimony: Testimony) {
        self.spoilt.insert(test, testimony);
    }

    /// Returns whether it got a row.
    pub(super) fn add_fault(
        &mut self,
        suite: SuiteId,
        fault: Attempt,
        audience: &mut Audience,
    ) -> bool {
        let is_the_same = |known: &Row| known.result.name() == fault.result.name();
        if self.suites[suite.0].faults.iter().any(is_the_same) {
            return false;
        }
        let row = self.complete(Row::new(fault), suite, None);
        audience.announce(&row);
        let account = &mut self.suites[suite.0];
        account.counts.add(row.status());
        account.faults.push(row);
        true
    }

    pub(super) fn add_attempt(
        &mut self,
        test: TestId,
        mut row: Row,
        next: Next,
        audience: &mut Audience,
    ) -> Fate {
        let planned = &self.plan[test];
        let has_failed = row.status() == Status::Failed;
        row.testimony = row.testimony.or_else(|| self.spoilt.remove(&test));
        let mut row = self.complete(row, planned.suite, Some(test));
        if let Some(earlier) = self.retrying.remove(&test) {
            row = after_failure(earlier, row, planned.settings.fails_flaky);
            row.timing = planned.settings.handling.timing(row.is_green());
        }
        let may_retry =
            has_failed && (1..=planned.settings.retries).contains(&row.result.attempts());
        if next == Next::Retry || (next == Next::ByPolicy && may_retry) {
            audience.tell(Event::Retrying(Box::new(row.result.clone())));
            let attempts = row.result.attempts();
            self.retrying.insert(test, row);
            return Fate::Retry(attempts);
        }
        self.settle(test, row, audience)
    }

    /// Gives each test that has no row yet one that is not a pass, and puts all in order.
    pub(super) fn close(mut self, cause: Cause, audience: &mut Audience) -> Vec<Row> {
        let plan = self.plan;
        let mut rows = Vec::with_capacity(plan.test_count());
        for (id, suite) in plan.suites() {
            for &test in &suite.selected {
                if self.settled[test.0].is_none() {
                    let row = match self.retrying.remove(&test) {
                        Some(failure) => without_its_retry(failure),
                        None => {
                            let not_run = Row::new(Attempt::not_run(&plan[test].name, cause));
                            self.complete(not_run, id, Some(test))
                        }
                    };
                    self.settle(test, row, audience);
                }
                let lost_counts = self.lost_counts.contains(&test);
                rows.extend(self.settled[test.0].take().map(|row| Row { lost_counts, ..*row }));
            }
            rows.append(&mut self.suites[id.0].faults);
        }
        rows
    }

    /// Names the suite and its file, rounds the time, and keeps only output that someone will want.
    fn complete(&mut self, row: Row, suite: SuiteId, test: Option<TestId>) -> Row {
        let plan = self.plan;
        let settings = test.map(|test| &plan[test].settings);
        let is_wanted = !row.is_green() || settings.is_some_and(|settings| settings.keeps_output);
        let output = row.result.output().filter(|_| is_wanted).map(|text| self.keep(text));
        let handling = settings.map_or(plan.policy.options.handling, |settings| settings.handling);
        let timing = handling.timing(row.is_green());

        let duration = Millis::rounded(row.duration());
        let target = &plan[suite].target;
        let mut result = row.result.with_duration(duration).with_output(output);
        result = result.with_suite(target.suite.clone()).with_file(target.file.clone());
        // A crash, an early exit or a returned error says nothing of where it happened.
        if result.status() == Status::Failed && result.location().is_none() {
            result = result.with_location(Location::new(&target.file, 1, None));
        }
        Row { result, suite: Some(suite), test, timing, ..row }
    }

    fn keep(&mut self, text: &str) -> String {
        let kept = if self.kept_output < OUTPUT_BUDGET {
            text.to_owned()
        } else {
            let mut sparing = Capture::keeping(SPARING_END);
            sparing.push(text.as_bytes());
            sparing.into_text()
        };
        self.kept_output += kept.len();
        kept
    }

    fn settle(&mut self, test: TestId, row: Row, audience: &mut Audience) -> Fate {
        let id = self.plan[test].suite;
        let fate = if row.is_green() { Fate::Green } else { Fate::Red };
        audience.announce(&row);
        let account = &mut self.suites[id.0];
        account.counts.add(row.status());
        self.settled[test.0] = Some(Box::new(row));

        let suite = &self.plan[id];
        if account.counts.total() == suite.selected.len() + account.faults.len() {
            let name = suite.target.suite.clone();
            audience.tell(Event::SuiteFinished { suite: name, counts: account.counts });
        }
        fate
    }
}

fn without_its_retry(row: Row) -> Row {
    let attempt = Attempt { result: row.result, cause: row.cause }.denied_its_retry();
    Row { result: attempt.result, ..row }
}

/// Joins a retry with the failure before it.
fn after_failure(earlier: Row, retry: Row, fails_flaky: bool) -> Row {
    let duration = Millis::rounded(earlier.duration() + retry.duration());
    let attempts = earlier.result.attempts() + 1;
    let row = match retry.status() {
        Status::Failed => Row {
            result: retry.result.with_failed_attempts(failures_of(&earlier.result)),
            batch: None,
            testimony: earlier.testimony,
            ..retry
        },
        Status::Passed if fails_flaky => {
            let result = earlier.result.with_flaky(true).with_reason("flaky".to_owned());
            Row { result, ..earlier }
        }
        Status::Passed => Row {
            result: retry
                .result
                .with_flaky(true)
                .with_failed_attempts(failures_of(&earlier.result)),
            cause: retry.cause,
            ..earlier
        },
        // A retry that did not run to its end does not undo the failure.
        _ => earlier,
    };
    Row { result: row.result.with_attempts(attempts).with_duration(duration), ..row }
}

/// Each attempt of a row that has only failed so far.
fn failures_of(row: &TestResult) -> Vec<TestResult> {
    let mut failures = row.failed_attempts().to_vec();
    let of_others: Duration = failures.iter().map(|other| other.duration().to_duration()).sum();
    let own_duration = Millis::rounded(row.duration().to_duration().saturating_sub(of_others));
    failures.push(row.clone().with_attempts(1).with_duration(own_duration).with_coverage(None));
    failures
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Policy, RunOptions, Selection, Settings, samples};

    /// The rows of `a`, which may be retried twice and has these attempts, and of `b`, which has none.
    fn rows_after(letters: &str, options: &RunOptions, unfinished: Cause) -> Vec<String> {
        let mut plan = Plan::of_everything(&samples::catalog(&[("app", &["a", "b"])]));
        plan.policy = Arc::new(Policy::new(&Selection::default(), options));
        let settings =
            Settings { retries: 2, fails_flaky: options.fail_flaky, ..Settings::default() };
        Arc::make_mut(&mut plan.listed)[0].settings = Arc::new(settings);
        let mut ledger = Ledger::new(&plan);
        let mut audience = Audience { observer: &mut drop, history: None };
        let mut fate = Fate::Retry(0);
        for letter in letters.chars() {
            assert!(matches!(fate, Fate::Retry(_)), "{letters} has an attempt too many");
            let attempt = match letter {
                'p' => Attempt::passed("a", String::new()),
                'f' => Attempt::failed("a", None, String::new()),
                _ => Attempt::ignored("a", None),
            };
            fate = ledger.add_attempt(TestId(0), Row::new(attempt), Next::ByPolicy, &mut audience);
        }
        let describe = |row: &Row| {
            let flaky = if row.result.is_flaky() { ", flaky" } else { "" };
            format!("{} after {}{flaky}", row.status(), row.result.attempts())
        };
        ledger.close(unfinished, &mut audience).iter().map(describe).collect()
    }

    fn row_after(letters: &str, options: &RunOptions) -> String {
        rows_after(letters, options, Cause::Cancelled).remove(0)
    }

    #[test]
    fn only_a_pass_undoes_a_failure_and_it_is_then_flaky() {
        let usual = RunOptions::default();
        assert_eq!(row_after("p", &usual), "passed after 1");
        assert_eq!(row_after("ffp", &usual), "passed after 3, flaky");
        assert_eq!(row_after("fff", &usual), "failed after 3");
        assert_eq!(row_after("fi", &usual), "failed after 2");
        assert_eq!(row_after("f", &usual), "failed after 1");
        let strict = RunOptions { fail_flaky: true, ..usual };
        assert_eq!(row_after("fp", &strict), "failed after 2, flaky");
    }

    #[test]
    fn a_test_without_an_attempt_is_never_a_pass() {
        let row_of_b = |cause| rows_after("p", &RunOptions::default(), cause).remove(1);
        assert_eq!(row_of_b(Cause::Cancelled), "environment-unavailable after 0");
        assert_eq!(row_of_b(Cause::Bail), "skipped after 0");
    }
}

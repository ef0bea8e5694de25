//! Holds the reused tests back until all others have run, since some may have to run after all.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Course, Plan, Row, Sharing, SuiteId, TestId};
use crate::store::Stock;

pub(super) struct Reserve<'a> {
    plan: &'a Plan,
    stock: &'a Stock<'a>,
    reused: BTreeSet<TestId>,
    /// Suspects that have passed without the tests before them.
    doubted: BTreeMap<SuiteId, Vec<TestId>>,
}

impl<'a> Reserve<'a> {
    pub(super) fn new(plan: &'a Plan, stock: &'a Stock<'a>) -> Self {
        let reused = plan.selected().filter(|&test| plan[test].course == Course::Reused).collect();
        Self { plan, stock, reused, doubted: BTreeMap::new() }
    }

    /// Whether the test's pass does not count, and the test is to run again in company.
    pub(super) fn doubts_pass_of(&mut self, test: TestId) -> bool {
        let planned = &self.plan[test];
        let is_doubted =
            planned.course == Course::Suspect && self.company_of(test).next().is_some();
        if is_doubted {
            self.doubted.entry(planned.suite).or_default().push(test);
        }
        is_doubted
    }

    /// By suite, the doubted tests and their company, which is no longer reused.
    pub(super) fn take_doubted(&mut self) -> BTreeMap<SuiteId, Vec<TestId>> {
        let mut doubted = std::mem::take(&mut self.doubted);
        for tests in doubted.values_mut() {
            let company: Vec<TestId> =
                tests.iter().max().into_iter().flat_map(|&last| self.company_of(last)).collect();
            for test in company {
                self.reused.remove(&test);
                tests.push(test);
            }
            tests.sort();
        }
        doubted
    }

    /// By suite, the tests whose inputs have changed since the run began. A test may have done that.
    pub(super) fn take_stale(&mut self) -> BTreeMap<SuiteId, Vec<TestId>> {
        let checker = &mut self.stock.checker();
        let stale: BTreeSet<TestId> = self
            .reused
            .iter()
            .copied()
            .filter(|&test| !self.stock.is_current(test, checker))
            .collect();
        let must_run = |&test: &TestId| {
            let suite = self.plan.suite_of(test);
            let mut stale_in_suite =
                stale.range(TestId(suite.listed.start)..TestId(suite.listed.end));
            stale.contains(&test) || (suite.is_unisolated() && stale_in_suite.next().is_some())
        };
        let mut by_suite: BTreeMap<SuiteId, Vec<TestId>> = BTreeMap::new();
        for test in self.reused.extract_if(.., must_run) {
            by_suite.entry(self.plan[test].suite).or_default().push(test);
        }
        by_suite
    }

    pub(super) fn into_rows(self) -> impl Iterator<Item = (TestId, Row)> {
        self.reused.into_iter().filter_map(|test| Some((test, self.stock.row_of(test)?)))
    }

    /// The reused tests that could have broken this one, had they run.
    fn company_of(&self, test: TestId) -> impl Iterator<Item = TestId> {
        let suite = self.plan.suite_of(test);
        // A ztrial suite runs its tests side by side, and its hooks after all of them.
        let is_in_order = suite.protocol.sharing == Sharing::Batches;
        let end = if is_in_order { test } else { TestId(suite.listed.end) };
        let has_company = !self.plan[test].settings.needs_own_process;
        self.reused.range(TestId(suite.listed.start)..end).copied().filter(move |_| has_company)
    }
}

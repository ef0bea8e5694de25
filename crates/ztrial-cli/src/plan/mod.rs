//! Decides which tests run, and under which settings.

mod filter;
mod listing;
mod policy;
mod shard;

use std::ops::Index;
use std::time::Duration;

use ztrial_schema::TestResult;

pub(crate) use filter::Filter;
pub(crate) use listing::{Listing, list_all};
pub(crate) use policy::{GroupId, Policy, Settings};
pub(crate) use shard::parse_shard;

use crate::cargo::Target;
use crate::history::History;

/// The selected tests of a run. It does not change once made.
#[derive(Default)]
pub(crate) struct Plan {
    suites: Vec<Suite>,
    tests: Vec<Test>,
}

/// A target, and what listing it showed.
#[derive(Clone)]
pub(crate) struct Suite {
    pub(crate) target: Target,
    pub(crate) protocol: Protocol,
    /// The selected tests, in the order in which the harness runs them.
    pub(crate) tests: Vec<TestId>,
    /// The names that the filter left out.
    pub(crate) unselected: Vec<String>,
    /// No test of the target was left out.
    pub(crate) is_whole: bool,
    /// The `(process)` row, if listing went wrong.
    pub(crate) fault: Option<TestResult>,
}

/// How a target's tests are run and judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// Many tests in a process, judged by libtest's log.
    Batch,
    /// One test in a process, judged by the exit status and the harness's closing line.
    Single,
    /// Many tests in a process that times and retries them itself, judged by its events.
    Suite,
    /// The process is the test.
    ExitStatus,
    Doctests,
}

#[derive(Clone)]
pub(crate) struct Test {
    pub(crate) suite: SuiteId,
    pub(crate) name: String,
    pub(crate) settings: Settings,
    pub(crate) past: Past,
}

/// How a test's last run went.
#[derive(Clone, Copy, Default)]
pub(crate) struct Past {
    /// `None` if its suite has never run. Zero if it was quick, or is new.
    pub(crate) duration: Option<Duration>,
    pub(crate) red: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SuiteId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TestId(usize);

impl Plan {
    pub(crate) fn new(
        listed: Vec<(Target, Listing)>,
        filter: &Filter,
        policy: &Policy<'_>,
        history: &History,
    ) -> Self {
        let mut plan = Self::default();
        for (target, Listing { names, protocol, fault, .. }) in listed {
            let id = SuiteId(plan.suites.len());
            let mut suite = Suite {
                target,
                protocol,
                tests: vec![],
                unselected: vec![],
                is_whole: !filter.is_by_attribute(),
                fault,
            };
            for name in names {
                if filter.selects(&name) {
                    suite.tests.push(TestId(plan.tests.len()));
                    let settings = policy.settings(&suite.target, &name);
                    let past = history.past(&suite.target, &name);
                    plan.tests.push(Test { suite: id, name, settings, past });
                } else {
                    suite.is_whole = false;
                    suite.unselected.push(name);
                }
            }
            plan.suites.push(suite);
        }
        plan
    }

    /// The same plan with fewer tests, which keep their IDs.
    pub(crate) fn narrowed(&self, keep: impl Fn(TestId) -> bool) -> Self {
        let narrow = |suite: &Suite| {
            let (tests, dropped): (Vec<_>, Vec<_>) =
                suite.tests.iter().partition(|&&test| keep(test));
            let mut suite =
                Suite { tests, is_whole: suite.is_whole && dropped.is_empty(), ..suite.clone() };
            suite.unselected.extend(dropped.into_iter().map(|test| self[test].name.clone()));
            suite
        };
        Self { suites: self.suites.iter().map(narrow).collect(), tests: self.tests.clone() }
    }

    /// The same plan without the rows of listings that failed, for a run that follows the real one.
    pub(crate) fn without_faults(mut self) -> Self {
        self.suites.iter_mut().for_each(|suite| suite.fault = None);
        self
    }

    /// A plan that runs `tests`, which are in order, one after another, once, for at most `limit` each.
    pub(crate) fn in_one_process(&self, tests: &[TestId], limit: Duration) -> Self {
        let mut plan = self.narrowed(|test| tests.binary_search(&test).is_ok()).without_faults();
        for &TestId(at) in tests {
            let settings = &mut plan.tests[at].settings;
            (settings.retries, settings.overridden.retries) = (0, Some(0));
            (settings.own_process, settings.exclusive, settings.group) = (false, true, None);
            settings.timeout = settings.timeout.min(limit);
            plan.tests[at].past = Past::default();
        }
        plan
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = (SuiteId, &Suite)> {
        self.suites.iter().enumerate().map(|(index, suite)| (SuiteId(index), suite))
    }

    pub(crate) fn test_count(&self) -> usize {
        self.suites.iter().map(|suite| suite.tests.len()).sum()
    }

    /// Whether a run of this plan would have no rows.
    pub(crate) fn is_empty(&self) -> bool {
        self.suites.iter().all(|suite| suite.tests.is_empty() && suite.fault.is_none())
    }
}

impl Index<SuiteId> for Plan {
    type Output = Suite;

    fn index(&self, id: SuiteId) -> &Suite {
        &self.suites[id.0]
    }
}

impl Index<TestId> for Plan {
    type Output = Test;

    fn index(&self, id: TestId) -> &Test {
        &self.tests[id.0]
    }
}

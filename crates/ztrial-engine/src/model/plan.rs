//! The selected tests of a run, each with its settings.

use std::ops::{Index, Range};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ztrial_schema::{Shard, TestResult};

use super::attempt::Attempt;
use super::catalog::{Catalog, Protocol, Sharing};
use super::doctest::Extracted;
use super::evidence::Basis;
use super::handling::Handling;
use super::ignored::Ignored;
use super::leak::Leak;
use super::policy::Policy;
use super::run_options::{HarnessKind, Isolation};
use super::settings::Settings;
use super::target::Target;
use super::workspace::Workspace;

/// The tests that a run will report, and how it will run them.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) policy: Arc<Policy>,
    pub(crate) suites: Vec<Suite>,
    /// Every listed test, so that a narrower plan keeps their IDs.
    pub(crate) listed: Arc<Vec<Test>>,
    pub(crate) shard: Option<Shard>,
    /// Particular tests were asked for, so a run in which none of them runs is a mistake.
    pub(crate) must_run_a_test: bool,
    pub(crate) is_instrumented: bool,
    pub(crate) listing_leaks: Vec<Leak>,
    pub(crate) listing_time: Duration,
}

/// A test of a [`Plan`].
#[derive(Clone, Copy, Debug)]
pub struct PlannedTest<'a> {
    target: &'a Target,
    test: &'a Test,
}

#[derive(Clone, Debug)]
pub(crate) struct Suite {
    pub(crate) target: Arc<Target>,
    pub(crate) protocol: Protocol,
    /// The places of all its tests in [`Plan::listed`].
    pub(crate) listed: Range<usize>,
    /// In the order in which the harness runs them.
    pub(crate) selected: Vec<TestId>,
    /// Its doctests in the order of `listed`, if the engine is to compile them.
    pub(crate) extracted: Option<Arc<Extracted>>,
    /// The `(process)` row, if listing went wrong.
    pub(crate) fault: Option<Attempt>,
    /// The run in which its process last failed, as far as was known when this was planned.
    pub(crate) broken_in: Option<RunId>,
    /// What its listing rests on, if that is known.
    pub(crate) basis: Option<Basis>,
}

#[derive(Clone, Debug)]
pub(crate) struct Test {
    pub(crate) suite: SuiteId,
    pub(crate) name: Arc<str>,
    pub(crate) is_ignored: bool,
    pub(crate) settings: Arc<Settings>,
    pub(crate) past: Past,
    pub(crate) course: Course,
}

/// What the result cache makes of a test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Course {
    #[default]
    Untraced,
    Traced,
    /// It has kept the later tests of its batch from being kept, so it shares one only with its like.
    TracedApart,
    /// It was red, and nothing has changed since. If it passes now, that may be only because the
    /// tests before it were reused.
    Suspect,
    Reused,
}

/// How a test's last run went.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Past {
    /// `None` if its suite has never run. Zero if it was quick, or is new.
    pub(crate) duration: Option<Duration>,
    pub(crate) was_red: bool,
    /// It passed, and has been seen to print a great deal.
    pub(crate) is_talkative: bool,
    pub(crate) failed_in: Option<RunId>,
}

/// Tells runs apart in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SuiteId(pub(crate) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TestId(pub(crate) usize);

impl Plan {
    /// The selected tests, in the order in which they are reported.
    pub fn tests(&self) -> impl Iterator<Item = PlannedTest<'_>> {
        self.suites.iter().flat_map(move |suite| {
            let planned =
                move |&id: &TestId| PlannedTest { target: &suite.target, test: &self[id] };
            suite.selected.iter().map(planned)
        })
    }

    /// A failed row for each target that could not list its tests. A run reports these too.
    pub fn faults(&self) -> impl Iterator<Item = TestResult> {
        self.suites.iter().filter_map(|suite| {
            let fault = suite.fault.as_ref()?;
            Some(fault.result.clone().with_suite(suite.target.suite.clone()))
        })
    }

    /// Whether a run of this plan would have no rows.
    pub fn is_empty(&self) -> bool {
        self.suites.iter().all(|suite| suite.selected.is_empty() && suite.fault.is_none())
    }

    /// A plan that selects every test, as yet with no settings and no past.
    pub(crate) fn of_everything(catalog: &Catalog) -> Self {
        let no_settings = Arc::new(Settings::default());
        let mut suites = Vec::new();
        let mut tests =
            Vec::with_capacity(catalog.suites.iter().map(|suite| suite.tests.len()).sum());
        for (index, suite) in catalog.suites.iter().enumerate() {
            let listed = tests.len()..tests.len() + suite.tests.len();
            tests.extend(suite.tests.iter().map(|test| Test {
                suite: SuiteId(index),
                name: Arc::clone(&test.name),
                is_ignored: test.is_ignored,
                settings: Arc::clone(&no_settings),
                past: Past::default(),
                course: Course::default(),
            }));
            suites.push(Suite {
                target: Arc::clone(&suite.target),
                protocol: suite.protocol,
                selected: listed.clone().map(TestId).collect(),
                listed,
                extracted: suite.extracted.clone(),
                fault: suite.fault.clone(),
                broken_in: None,
                basis: suite.basis.clone(),
            });
        }
        Self {
            workspace: Arc::clone(&catalog.workspace),
            suites,
            listed: Arc::new(tests),
            is_instrumented: catalog.is_instrumented,
            listing_leaks: catalog.leaks.clone(),
            listing_time: catalog.listing_time,
            ..Self::default()
        }
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = (SuiteId, &Suite)> {
        self.suites.iter().enumerate().map(|(index, suite)| (SuiteId(index), suite))
    }

    pub(crate) fn selected(&self) -> impl Iterator<Item = TestId> {
        self.suites.iter().flat_map(|suite| suite.selected.iter().copied())
    }

    pub(crate) fn test_count(&self) -> usize {
        self.suites.iter().map(|suite| suite.selected.len()).sum()
    }

    pub(crate) fn suite_of(&self, test: TestId) -> &Suite {
        &self[self[test].suite]
    }

    /// The names of all the suite's tests, selected or not.
    pub(crate) fn listed_names(&self, suite: &Suite) -> impl Iterator<Item = &str> + use<'_> {
        self.listed[suite.listed.clone()].iter().map(|test| test.name.as_ref())
    }

    /// Whether the harness will report the test without running it.
    pub(crate) fn will_ignore(&self, test: TestId) -> bool {
        self[test].is_ignored && self.policy.ignored == Ignored::Skip
    }

    /// Whether libtest is to hold the test's output, if the test has a process to itself.
    pub(crate) fn holds_output_of(&self, test: TestId) -> bool {
        let is_wanted = self[test].settings.keeps_output || self.policy.options.no_capture;
        self[test].past.is_talkative && !is_wanted
    }

    /// The same plan with fewer tests.
    pub(crate) fn narrowed(&self, keep: impl Fn(TestId) -> bool) -> Self {
        let mut plan = self.clone();
        for suite in &mut plan.suites {
            suite.selected.retain(|&test| keep(test));
        }
        plan
    }

    /// The same plan without the rows of listings that failed, for a run beside the real one.
    pub(crate) fn without_faults(mut self) -> Self {
        for suite in &mut self.suites {
            suite.fault = None;
        }
        self
    }
}

impl Suite {
    pub(crate) fn is_wholly_selected(&self) -> bool {
        self.selected.len() == self.listed.len()
    }

    pub(crate) fn is_left_to_rustdoc(&self) -> bool {
        self.is_doctests() && self.extracted.is_none()
    }

    pub(crate) fn is_doctests(&self) -> bool {
        self.protocol.harness == HarnessKind::Rustdoc
    }

    /// Whether its executable runs as Cargo would run it.
    pub(crate) fn is_unisolated(&self) -> bool {
        self.protocol.sharing == Sharing::Whole && !self.is_doctests()
    }
}

impl<'a> PlannedTest<'a> {
    /// The target that holds it.
    pub fn target(&self) -> &'a Target {
        self.target
    }

    /// Its name, as its harness prints it.
    pub fn name(&self) -> &'a str {
        &self.test.name
    }

    /// Whether it is marked `#[ignore]`. Of other harnesses than libtest, this is known only with
    /// [`Selection::find_ignored`](crate::Selection::find_ignored).
    pub fn is_ignored(&self) -> bool {
        self.test.is_ignored
    }

    /// Its time limit, unless its own code in a ztrial suite has one.
    pub fn timeout(&self) -> Duration {
        self.test.settings.timeout
    }

    /// How often it is retried, unless its own code in a ztrial suite says so.
    pub fn retries(&self) -> u32 {
        self.test.settings.retries
    }

    /// Whether it fails if it passes only on a retry.
    pub fn fails_flaky(&self) -> bool {
        self.test.settings.fails_flaky
    }

    /// Whether its output is kept even if it passes.
    pub fn keeps_output(&self) -> bool {
        self.test.settings.keeps_output
    }

    /// What it shares a process with, if an override or the run's options say so.
    pub fn isolation(&self) -> Option<Isolation> {
        self.test.settings.isolation
    }

    /// Its other settings, from the overrides and the run's options.
    pub fn handling(&self) -> Handling {
        self.test.settings.handling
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
        &self.listed[id.0]
    }
}

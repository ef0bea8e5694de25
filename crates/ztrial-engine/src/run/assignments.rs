//! Turns tests into jobs, by what each needs of a process and of the machine.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::batching::{self, Item, Width};
use super::claims::{Claim, Room};
use super::pace::Pace;
use crate::harness::Step;
use crate::model::{Course, Plan, Sharing, SuiteId, TestId};

/// Tests for one worker, in the order in which their harness runs them.
pub(super) struct Assignment<'a> {
    pub(super) claim: Claim<'a>,
    pub(super) suite: SuiteId,
    pub(super) tests: Vec<TestId>,
    pub(super) step: Step,
    /// How many of them a harness with threads of its own may run at once.
    pub(super) threads: Option<usize>,
    pub(super) round: Round,
    pub(super) is_traced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Round {
    Retry,
    /// Tracing may have changed what the tests did.
    Untraced,
    /// In one process, since one of the tests may fail only after the others.
    Together,
    First,
}

/// Tests can share a process only if these are the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Needs<'a> {
    claim: Claim<'a>,
    own_process: bool,
    setups: &'a [usize],
    priority: i8,
    grace_period: Option<Duration>,
    /// Never [`Course::Suspect`] or [`Course::Reused`].
    course: Course,
}

pub(super) struct Assigner<'a> {
    pub(super) plan: &'a Plan,
    pub(super) pace: Pace,
}

impl<'a> Assigner<'a> {
    /// The jobs that take `tests` through `step`.
    pub(super) fn assign(
        &self,
        suite: SuiteId,
        tests: &[TestId],
        step: Step,
        round: Round,
    ) -> Vec<Assignment<'a>> {
        if tests.is_empty() {
            return Vec::new();
        }
        if !step.runs_tests() {
            let job = self.assignment(Claim::TO_COMPILE, suite, tests.to_vec(), round);
            return vec![Assignment { step, threads: Some(self.pace.base), ..job }];
        }
        let sharing = self.plan[suite].protocol.sharing;
        if sharing == Sharing::Whole {
            return vec![self.whole(suite, tests, round)];
        }

        let mut by_needs: BTreeMap<Needs<'a>, Vec<TestId>> = BTreeMap::new();
        for &test in tests {
            by_needs.entry(self.needs_of(test, round)).or_default().push(test);
        }
        let mut jobs = Vec::new();
        for (needs, tests) in by_needs {
            for batch in self.batches(tests, &needs, sharing, round) {
                jobs.push(Assignment { step, ..self.assignment(needs.claim, suite, batch, round) });
            }
        }
        jobs
    }

    fn needs_of(&self, test: TestId, round: Round) -> Needs<'a> {
        let plan = self.plan;
        let (suite, settings) = (plan.suite_of(test), &plan[test].settings);
        let handling = &settings.handling;
        // A second process would run a ztrial suite's `before_all` hooks a second time.
        let is_split_freely = suite.protocol.sharing != Sharing::OneProcess;
        // With one worker, the history must not change what shares a process.
        let is_talkative =
            plan.holds_output_of(test) && self.pace.most > 1 && round != Round::Together;
        let own_process = settings.needs_own_process
            || is_talkative
            || (is_split_freely && handling.fails_on_leak())
            || round == Round::Retry
            || suite.protocol.sharing == Sharing::ProcessForEach;
        Needs {
            claim: Claim::of(suite, settings),
            own_process,
            setups: &settings.setups,
            priority: if is_split_freely { handling.priority() } else { 0 },
            grace_period: handling.grace_period.filter(|_| is_split_freely),
            course: self.course_of(test, round),
        }
    }

    /// Such a process does not say when a test starts, so it cannot take turns within a group.
    fn whole(&self, id: SuiteId, tests: &[TestId], round: Round) -> Assignment<'a> {
        let plan = self.plan;
        let suite = &plan[id];
        let settings = || tests.iter().map(|&test| &plan[test].settings);
        let group_limit = settings().filter_map(|of| Some(of.group?.max_concurrent.get())).min();
        let weights = settings().map(|of| Claim::of(suite, of).weight);
        let weight = weights.max().unwrap_or(NonZeroUsize::MIN);
        let room = if group_limit.is_some() {
            Room::WholeRun
        } else if suite.is_unisolated() || settings().any(|of| of.needs_whole_package) {
            Room::WholePackage
        } else {
            Room::Shared
        };
        // Left alone, a binary chooses its threads as it does under Cargo.
        let has_given_jobs = plan.policy.given_jobs().is_some();
        let is_limited =
            suite.is_doctests() || has_given_jobs || group_limit.is_some() || weight.get() > 1;
        let places = self.pace.base.min(group_limit.unwrap_or(usize::MAX));
        let threads = is_limited.then(|| (places / weight).max(1));
        let claim = Claim { package: Some(&suite.target.package), room, group: None, weight };
        Assignment { threads, ..self.assignment(claim, id, tests.to_vec(), round) }
    }

    fn batches(
        &self,
        tests: Vec<TestId>,
        needs: &Needs<'_>,
        sharing: Sharing,
        round: Round,
    ) -> Vec<Vec<TestId>> {
        if needs.own_process {
            return tests.into_iter().map(|test| vec![test]).collect();
        }
        if sharing == Sharing::OneProcess {
            // Its `before_all` hooks then run once.
            return vec![tests];
        }
        let most_at_once =
            if round == Round::Together { 1 } else { needs.claim.most_at_once(self.pace.most) };
        // Tests that have never run may turn out to wait.
        let are_known = tests.iter().all(|&test| self.plan[test].past.duration.is_some());
        let for_quick = if are_known { self.pace.base } else { self.pace.most };
        let width =
            Width { slow: most_at_once, quick: for_quick.min(most_at_once).min(tests.len()) };
        let item = |&test: &TestId| {
            let planned = &self.plan[test];
            Item { test, expected: planned.past.duration.unwrap_or_default(), name: &planned.name }
        };
        batching::cut(&tests.iter().map(item).collect::<Vec<_>>(), width)
    }

    fn course_of(&self, test: TestId, round: Round) -> Course {
        match self.plan[test].course {
            _ if matches!(round, Round::Retry | Round::Untraced) => Course::Untraced,
            Course::Untraced => Course::Untraced,
            Course::TracedApart if self.pace.most > 1 => Course::TracedApart,
            _ => Course::Traced,
        }
    }

    fn assignment(
        &self,
        claim: Claim<'a>,
        suite: SuiteId,
        tests: Vec<TestId>,
        round: Round,
    ) -> Assignment<'a> {
        let is_traced = tests.iter().all(|&test| self.course_of(test, round) != Course::Untraced);
        Assignment { claim, suite, tests, step: Step::Run, threads: None, round, is_traced }
    }
}

//! Turns tests into jobs, and chooses which job starts next.
//!
//! It never starts a process or reads a clock.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::Pace;
use super::batching::{self, Item, Width};
use crate::plan::{GroupId, Plan, Protocol, SuiteId, TestId};

/// Tests for one worker, in the order in which their harness runs them.
pub(super) struct Job {
    pub(super) suite: SuiteId,
    pub(super) tests: Vec<TestId>,
    /// How many of them run at once.
    pub(super) threads: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JobId(usize);

/// What a job needs for itself while it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim<'a> {
    package: &'a str,
    /// Nothing else of its package runs meanwhile.
    exclusive: bool,
    /// Nothing else at all does.
    solitary: bool,
    group: Option<GroupId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Attempt {
    Retry,
    First,
}

/// The least starts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    attempt: Attempt,
    is_urgent: Reverse<bool>,
    expected: Reverse<Duration>,
    sequence: usize,
}

pub(super) struct Queue<'a> {
    plan: &'a Plan,
    pub(super) pace: Pace,
    /// Tests that were red in the last run go first.
    red_first: bool,
    /// Jobs with the same claim wait in one lane, so a blocked lane is passed over in one step.
    lanes: Vec<(Claim<'a>, BTreeMap<Rank, Job>)>,
    running: BTreeMap<JobId, Claim<'a>>,
    added: usize,
}

impl<'a> Queue<'a> {
    pub(super) fn new(plan: &'a Plan, pace: Pace, red_first: bool) -> Self {
        let mut queue =
            Self { plan, pace, red_first, lanes: Vec::new(), running: BTreeMap::new(), added: 0 };
        for (id, suite) in plan.suites() {
            queue.add(id, &suite.tests, Attempt::First);
        }
        queue
    }

    pub(super) fn add(&mut self, suite: SuiteId, tests: &[TestId], attempt: Attempt) {
        let plan = self.plan;
        let (package, protocol) = (&*plan[suite].target.package, plan[suite].protocol);
        if protocol == Protocol::Doctests && !tests.is_empty() {
            let settings = || tests.iter().map(|&test| plan[test].settings);
            let limits =
                settings().filter_map(|it| it.group).map(|group| group.max_concurrent.get());
            let threads = limits.fold(self.pace.base, usize::min);
            // rustdoc does not say when a doctest starts, so it cannot take turns within a group.
            let (exclusive, solitary) =
                (settings().any(|it| it.exclusive), settings().any(|it| it.group.is_some()));
            let claim = Claim { package, exclusive, solitary, group: None };
            return self.push(claim, Job { suite, tests: tests.to_vec(), threads }, attempt);
        }
        let mut kinds: BTreeMap<_, Vec<TestId>> = BTreeMap::new();
        for &test in tests {
            let settings = plan[test].settings;
            let shares = matches!(protocol, Protocol::Batch | Protocol::Suite);
            let alone = settings.own_process || attempt == Attempt::Retry || !shares;
            kinds.entry((settings.exclusive, settings.group, alone)).or_default().push(test);
        }
        for ((exclusive, group, alone), tests) in kinds {
            let batches = match protocol {
                _ if alone => tests.into_iter().map(|test| vec![test]).collect(),
                // One process, so that its `before_all` hooks run once.
                Protocol::Suite => vec![tests],
                _ if exclusive => self.cut(&tests, 1),
                _ => self.cut(&tests, group.map_or(usize::MAX, |group| group.max_concurrent.get())),
            };
            for tests in batches {
                let claim = Claim { package, exclusive, solitary: false, group };
                self.push(claim, Job { suite, tests, threads: 1 }, attempt);
            }
        }
    }

    fn cut(&self, tests: &[TestId], limit: usize) -> Vec<Vec<TestId>> {
        let item = |&test: &TestId| {
            let planned = &self.plan[test];
            Item { test, expected: planned.past.duration.unwrap_or_default(), name: &planned.name }
        };
        // Tests that have never run may turn out to wait.
        let are_known = tests.iter().all(|&test| self.plan[test].past.duration.is_some());
        let quick = if are_known { self.pace.base } else { self.pace.most };
        let width =
            Width { slow: self.pace.most.min(limit), quick: quick.min(limit).min(tests.len()) };
        batching::cut(&tests.iter().map(item).collect::<Vec<_>>(), width)
    }

    fn is_urgent(&self, test: TestId) -> bool {
        self.red_first && self.plan[test].past.red
    }

    fn push(&mut self, claim: Claim<'a>, job: Job, attempt: Attempt) {
        let times = job.tests.iter().map(|&test| self.plan[test].past.duration);
        let expected = match times.sum::<Option<Duration>>() {
            // With one worker no order is quicker, so Cargo's stays.
            _ if self.pace.most == 1 => Duration::ZERO,
            // Doctests must be compiled first, which their own times may not show.
            _ if self.plan[job.suite].protocol == Protocol::Doctests => Duration::MAX,
            known => known.unwrap_or(Duration::MAX / 2),
        };
        self.added += 1;
        let is_urgent = Reverse(job.tests.iter().any(|&test| self.is_urgent(test)));
        let rank = Rank { attempt, is_urgent, expected: Reverse(expected), sequence: self.added };
        match self.lanes.iter_mut().find(|(known, _)| *known == claim) {
            Some((_, lane)) => drop(lane.insert(rank, job)),
            None => self.lanes.push((claim, BTreeMap::from([(rank, job)]))),
        }
    }

    /// The most pressing job that may run beside those that are running.
    pub(super) fn start_next(&mut self) -> Option<(JobId, Job)> {
        let open = self.lanes.iter().enumerate().filter(|(_, (claim, _))| self.allows(claim));
        let (_, at) = open.filter_map(|(at, (_, lane))| Some((lane.keys().next()?, at))).min()?;
        let (claim, lane) = &mut self.lanes[at];
        let (rank, job) = lane.pop_first()?;
        self.running.insert(JobId(rank.sequence), *claim);
        Some((JobId(rank.sequence), job))
    }

    pub(super) fn finish(&mut self, job: JobId) {
        self.running.remove(&job);
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.lanes.iter().any(|(_, lane)| !lane.is_empty())
    }

    fn allows(&self, claim: &Claim<'_>) -> bool {
        let running = || self.running.values();
        let excludes = |other: &Claim| {
            other.solitary
                || claim.solitary
                || (other.package == claim.package && (other.exclusive || claim.exclusive))
        };
        self.running.len() < self.pace.now
            && !running().any(excludes)
            && claim.group.is_none_or(|group| {
                running().filter(|other| other.group == claim.group).count()
                    < group.max_concurrent.get()
            })
    }
}

//! Cuts tests into jobs, and chooses which job starts next.
//!
//! It never starts a process or reads a clock.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::plan::{GroupId, Plan, Protocol, SuiteId, TestId};

/// Keeps a batch's command line far below the system's limit.
const MAX_ARGUMENT_BYTES: usize = 128 << 10;

/// Tests for one worker, in the order in which their harness runs them.
pub(super) struct Job {
    pub(super) suite: SuiteId,
    pub(super) tests: Vec<TestId>,
    /// How many of them run at once.
    pub(super) threads: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct JobId(usize);

/// What a job needs for itself while it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim<'a> {
    package: &'a str,
    exclusive: bool,
    group: Option<GroupId>,
    slots: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    First,
    Retry,
}

pub(super) struct Queue<'a> {
    plan: &'a Plan,
    slots: usize,
    /// Jobs with the same claim wait in one lane, so a blocked lane is passed over in one step.
    lanes: Vec<(Claim<'a>, VecDeque<Job>)>,
    running: HashMap<JobId, Claim<'a>>,
    started: usize,
}

impl<'a> Queue<'a> {
    pub(super) fn new(plan: &'a Plan, slots: usize) -> Self {
        let mut queue =
            Self { plan, slots, lanes: Vec::new(), running: HashMap::new(), started: 0 };
        for (id, suite) in plan.suites() {
            queue.add(id, &suite.tests, Attempt::First);
        }
        queue
    }

    pub(super) fn add(&mut self, suite: SuiteId, tests: &[TestId], attempt: Attempt) {
        let plan = self.plan;
        let (package, protocol) = (&*plan[suite].target.package, plan[suite].protocol);
        if protocol == Protocol::Doctests && !tests.is_empty() {
            let limits = tests.iter().filter_map(|&test| plan[test].settings.group);
            let threads =
                limits.map(|group| group.max_concurrent.get()).fold(self.slots, usize::min);
            let claim = Claim { package, exclusive: false, group: None, slots: self.slots };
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
            let at_once =
                group.map_or(self.slots, |group| group.max_concurrent.get().min(self.slots));
            let processes = match (alone, exclusive) {
                (true, _) => tests.len(),
                (false, true) => 1,
                (false, false) => at_once,
            };
            // One process for a ztrial suite, so that its `before_all` hooks run once.
            let whole = protocol == Protocol::Suite && !alone;
            for tests in if whole { vec![tests] } else { self.deal(&tests, processes) } {
                let claim = Claim { package, exclusive, group, slots: 1 };
                self.push(claim, Job { suite, tests, threads: 1 }, attempt);
            }
        }
    }

    /// Deals tests out like cards, since neighbours tend to take alike times. More than
    /// `processes` hands are made only to keep command lines short.
    fn deal(&self, tests: &[TestId], processes: usize) -> Vec<Vec<TestId>> {
        // Each argument also costs a pointer and a terminator.
        let bytes: usize = tests.iter().map(|&test| self.plan[test].name.len() + 9).sum();
        let rounds = bytes.div_ceil(MAX_ARGUMENT_BYTES).div_ceil(processes);
        let hands = (processes * rounds).min(tests.len());
        (0..hands).map(|hand| tests[hand..].iter().step_by(hands).copied().collect()).collect()
    }

    fn push(&mut self, claim: Claim<'a>, job: Job, attempt: Attempt) {
        match self.lanes.iter_mut().find(|(known, _)| *known == claim) {
            Some((_, lane)) if attempt == Attempt::Retry => lane.push_front(job),
            Some((_, lane)) => lane.push_back(job),
            None => self.lanes.push((claim, VecDeque::from([job]))),
        }
    }

    /// The first job that may run beside those that are running.
    pub(super) fn start_next(&mut self) -> Option<(JobId, Job)> {
        let at =
            self.lanes.iter().position(|(claim, lane)| !lane.is_empty() && self.allows(claim))?;
        let (claim, lane) = &mut self.lanes[at];
        self.started += 1;
        self.running.insert(JobId(self.started), *claim);
        Some((JobId(self.started), lane.pop_front()?))
    }

    pub(super) fn finish(&mut self, job: JobId) {
        self.running.remove(&job);
    }

    fn allows(&self, claim: &Claim<'_>) -> bool {
        let running = || self.running.values();
        running().map(|other| other.slots).sum::<usize>() + claim.slots <= self.slots
            && !running()
                .any(|other| other.package == claim.package && (other.exclusive || claim.exclusive))
            && claim.group.is_none_or(|group| {
                running().filter(|other| other.group == claim.group).count()
                    < group.max_concurrent.get()
            })
    }
}

//! Turns tests into jobs, and chooses which job starts next.
//!
//! It never starts a process or reads a clock.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::batching::{self, Item, Width};
use super::claims::{Claim, Room};
use super::pace::Pace;
use crate::harness::Step;
use crate::model::{Course, Plan, Sharing, SuiteId, TestId};

const TO_COMPILE_A_DOCTEST: Duration = Duration::from_millis(100);

/// Tests for one worker, in the order in which their harness runs them.
pub(super) struct Assignment {
    pub(super) id: JobId,
    pub(super) suite: SuiteId,
    pub(super) tests: Vec<TestId>,
    pub(super) step: Step,
    /// How many of them a harness with threads of its own may run at once.
    pub(super) threads: Option<usize>,
    pub(super) round: Round,
    pub(super) is_traced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JobId(usize);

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

/// The least starts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    round: Round,
    is_urgent: Reverse<bool>,
    priority: Reverse<i8>,
    expected: Reverse<Duration>,
    id: JobId,
}

/// Jobs with the same claim wait together, so that all are passed over in one step.
struct Lane<'a> {
    claim: Claim<'a>,
    jobs: BTreeMap<Rank, Assignment>,
}

pub(super) struct Queue<'a> {
    plan: &'a Plan,
    pub(super) pace: Pace,
    lanes: Vec<Lane<'a>>,
    running: BTreeMap<JobId, Claim<'a>>,
    jobs_added: usize,
}

impl<'a> Queue<'a> {
    /// It leaves out the tests that are reused, or that `can_run` says no to.
    pub(super) fn new(plan: &'a Plan, pace: Pace, can_run: impl Fn(TestId) -> bool) -> Self {
        let mut queue =
            Self { plan, pace, lanes: Vec::new(), running: BTreeMap::new(), jobs_added: 0 };
        for (id, suite) in plan.suites() {
            let to_run = suite
                .selected
                .iter()
                .filter(|&&test| plan[test].course != Course::Reused && can_run(test));
            queue.add(id, to_run.copied().collect());
        }
        queue
    }

    /// Adds tests of which nothing has been done yet.
    pub(super) fn add(&mut self, suite: SuiteId, tests: Vec<TestId>) {
        let step = if self.plan[suite].extracted.is_some() { Step::Sort } else { Step::Run };
        self.add_step(suite, tests, step);
    }

    /// Adds tests that have not been tried yet.
    pub(super) fn add_step(&mut self, suite: SuiteId, tests: Vec<TestId>, step: Step) {
        if step.runs_tests() {
            self.add_to_run(suite, &tests, step, Round::First);
        } else if !tests.is_empty() {
            let job = self.assignment(suite, tests, Round::First);
            self.push(Claim::TO_COMPILE, Assignment { step, threads: Some(self.pace.base), ..job });
        }
    }

    pub(super) fn add_again(&mut self, suite: SuiteId, tests: &[TestId], round: Round) {
        self.add_to_run(suite, tests, Step::Run, round);
    }

    fn add_to_run(&mut self, suite: SuiteId, tests: &[TestId], step: Step, round: Round) {
        if tests.is_empty() {
            return;
        }
        let sharing = self.plan[suite].protocol.sharing;
        if sharing == Sharing::Whole {
            self.add_whole(suite, tests, round);
            return;
        }
        let mut by_needs: BTreeMap<Needs<'a>, Vec<TestId>> = BTreeMap::new();
        for &test in tests {
            by_needs.entry(self.needs_of(test, round)).or_default().push(test);
        }
        for (needs, tests) in by_needs {
            for batch in self.batches(tests, &needs, sharing, round) {
                let job = self.assignment(suite, batch, round);
                self.push(needs.claim, Assignment { step, ..job });
            }
        }
    }

    /// The most pressing job that may run beside those that are running.
    pub(super) fn start_next(&mut self) -> Option<Assignment> {
        let running: Vec<Claim<'a>> = self.running.values().copied().collect();
        let lanes = self.lanes.iter().enumerate();
        let fronts = lanes.filter_map(|(at, lane)| Some((*lane.jobs.keys().next()?, at)));
        let is_ready = |claim: &Claim<'a>| {
            claim.has_threads_beside(&running, self.pace.now) && claim.has_room_beside(&running)
        };
        let (rank, at) = fronts.clone().filter(|&(_, at)| is_ready(&self.lanes[at].claim)).min()?;

        // Lighter jobs would never leave a heavy one its threads, whatever its priority.
        let is_owed_threads = |(other, at): (Rank, usize)| {
            let claim = &self.lanes[at].claim;
            let is_heavy = claim.weight.get() > 1;
            is_heavy
                && other < rank
                && other.priority < rank.priority
                && (claim.room == Room::WholeRun || claim.has_room_beside(&running))
        };
        if fronts.into_iter().any(is_owed_threads) {
            return None;
        }

        let lane = &mut self.lanes[at];
        let (_, job) = lane.jobs.pop_first()?;
        self.running.insert(job.id, lane.claim);
        Some(job)
    }

    pub(super) fn finish(&mut self, job: JobId) {
        self.running.remove(&job);
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.lanes.iter().any(|lane| !lane.jobs.is_empty())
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
    fn add_whole(&mut self, id: SuiteId, tests: &[TestId], round: Round) {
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
        let job = self.assignment(id, tests.to_vec(), round);
        self.push(claim, Assignment { threads, ..job });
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

    fn assignment(&mut self, suite: SuiteId, tests: Vec<TestId>, round: Round) -> Assignment {
        self.jobs_added += 1;
        let id = JobId(self.jobs_added);
        let is_traced = tests.iter().all(|&test| self.course_of(test, round) != Course::Untraced);
        Assignment { id, suite, tests, step: Step::Run, threads: None, round, is_traced }
    }

    fn push(&mut self, claim: Claim<'a>, job: Assignment) {
        let was_red = job.tests.iter().any(|&test| self.plan[test].past.was_red);
        let priorities = job.tests.iter().map(|&test| self.plan[test].settings.handling.priority());
        let rank = Rank {
            round: job.round,
            is_urgent: Reverse(was_red && self.plan.policy.options.failures_first),
            priority: Reverse(priorities.max().unwrap_or_default()),
            expected: Reverse(self.expected_time(&job)),
            id: job.id,
        };
        match self.lanes.iter_mut().find(|lane| lane.claim == claim) {
            Some(lane) => drop(lane.jobs.insert(rank, job)),
            None => self.lanes.push(Lane { claim, jobs: BTreeMap::from([(rank, job)]) }),
        }
    }

    fn expected_time(&self, job: &Assignment) -> Duration {
        if self.pace.most == 1 {
            // With one worker no order is quicker, so Cargo's stays.
            return Duration::ZERO;
        }
        let suite = &self.plan[job.suite];
        let times = job.tests.iter().map(|&test| self.plan[test].past.duration);
        let to_run = times.sum::<Option<Duration>>().unwrap_or(Duration::MAX / 2);
        // The times of doctests do not show what it takes to compile them.
        match job.step {
            Step::Sort | Step::Bundle => Duration::MAX,
            Step::Run if suite.is_doctests() && suite.extracted.is_none() => Duration::MAX,
            Step::Alone => to_run + TO_COMPILE_A_DOCTEST,
            Step::Run => to_run,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{GroupId, Settings, Test, Threads, samples};

    fn plan(suites: &[(&str, &[&str])], adjust: impl Fn(&mut Test)) -> Plan {
        let mut plan = Plan::of_everything(&samples::catalog(suites));
        Arc::make_mut(&mut plan.listed).iter_mut().for_each(adjust);
        plan
    }

    fn settings(test: &mut Test) -> &mut Settings {
        Arc::make_mut(&mut test.settings)
    }

    /// The jobs that run together, round by round, if all of a round end at once.
    fn waves(plan: &Plan, jobs: usize) -> Vec<String> {
        let mut queue = Queue::new(plan, Pace::fixed(jobs), |_| true);
        let mut waves = Vec::new();
        while queue.has_waiting() {
            let wave: Vec<Assignment> = std::iter::from_fn(|| queue.start_next()).collect();
            assert!(!wave.is_empty(), "the queue is stuck after {waves:?}");
            let names =
                |job: &Assignment| job.tests.iter().map(|&test| &*plan[test].name).collect();
            waves.push(wave.iter().map(names).collect::<Vec<String>>().join(" "));
            wave.iter().for_each(|job| queue.finish(job.id));
        }
        waves
    }

    #[test]
    fn doctests_start_first_then_the_unknown_then_the_longest() {
        let suites: &[(&str, &[&str])] =
            &[("app", &["s"]), ("app::b", &["l"]), ("app::c", &["n"]), ("app::doc", &["d"])];
        let plan = plan(suites, |test| {
            let seconds = if &*test.name == "l" { 9 } else { 1 };
            test.past.duration = (&*test.name != "n").then(|| Duration::from_secs(seconds));
        });
        assert_eq!(waves(&plan, 2), ["d n", "l s"]);
        assert_eq!(waves(&plan, 1), ["s", "l", "n", "d"]);
    }

    #[test]
    fn a_package_that_is_needed_whole_keeps_only_its_own_jobs_apart() {
        let suites: &[(&str, &[&str])] =
            &[("app", &["a", "b"]), ("app::t", &["c"]), ("lib", &["d"])];
        let plan = plan(suites, |test| settings(test).needs_whole_package = true);
        assert_eq!(waves(&plan, 4), ["ab d", "c"]);
    }

    #[test]
    fn a_group_holds_across_packages_and_a_whole_process_in_one_runs_alone() {
        let suites: &[(&str, &[&str])] =
            &[("app", &["a", "b", "x"]), ("lib", &["c"]), ("lib::doc", &["d"])];
        let group = GroupId { index: 0, max_concurrent: NonZeroUsize::new(2).unwrap() };
        let plan =
            plan(suites, |test| settings(test).group = (&*test.name != "x").then_some(group));
        assert_eq!(waves(&plan, 4), ["d", "x a b", "c"]);
    }

    #[test]
    fn doctests_that_follow_cargo_run_beside_one_another_and_nothing_else_of_their_package() {
        let mut plan =
            plan(&[("app::doc", &["d", "e"]), ("app", &["a"]), ("lib", &["b"])], |test| {
                settings(test).needs_whole_package = true;
                settings(test).needs_whole_binary = true;
            });
        plan.suites[0].protocol.sharing = Sharing::ProcessForEach;
        assert_eq!(waves(&plan, 4), ["d e b", "a"]);
    }

    #[test]
    fn a_retry_goes_first_and_alone() {
        let plan = plan(&[("app", &["a", "b"]), ("app::t", &["c"])], |_| ());
        let mut queue = Queue::new(&plan, Pace::fixed(1), |_| true);
        let first = queue.start_next().unwrap();
        assert!(queue.start_next().is_none());
        queue.finish(first.id);
        queue.add_again(first.suite, &first.tests, Round::Retry);
        assert_eq!(queue.start_next().unwrap().tests, [TestId(0)]);
    }

    #[test]
    fn a_binary_that_runs_whole_is_one_job_that_has_its_package() {
        let mut plan = plan(&[("app", &["a", "b", "c"]), ("app::t", &["d"])], |_| ());
        plan.suites[0].protocol.sharing = Sharing::Whole;
        assert_eq!(waves(&plan, 4), ["abc", "d"]);
    }

    #[test]
    fn a_test_counts_as_its_threads_in_the_run_and_in_its_group() {
        let heavy = |threads: Threads, group: Option<GroupId>| {
            plan(&[("app", &["a", "b", "c", "x"])], |test| {
                let is_heavy = &*test.name != "x";
                settings(test).needs_own_process = true;
                settings(test).handling.threads = is_heavy.then_some(threads);
                settings(test).group = group.filter(|_| is_heavy);
            })
        };
        let count = |count| Threads::Count(NonZeroUsize::new(count).unwrap());
        let group = GroupId { index: 0, max_concurrent: NonZeroUsize::new(3).unwrap() };
        assert_eq!(waves(&heavy(count(2), None), 5), ["x a b", "c"]);
        assert_eq!(waves(&heavy(count(9), None), 5), ["x", "a", "b", "c"]);
        assert_eq!(waves(&heavy(Threads::All, None), 5), ["x", "a", "b", "c"]);
        assert_eq!(waves(&heavy(count(2), Some(group)), 9), ["x a", "b", "c"]);
    }

    #[test]
    fn priority_comes_before_length_and_light_jobs_do_not_overtake_it() {
        let plan = plan(&[("app", &["heavy", "last", "top", "usual"])], |test| {
            let (priority, threads) = match &*test.name {
                "top" => (9, None),
                "heavy" => (5, Some(Threads::All)),
                "last" => (-1, None),
                _ => (0, None),
            };
            test.past.duration = Some(Duration::from_secs(if priority < 0 { 9 } else { 1 }));
            settings(test).handling.priority = Some(priority);
            settings(test).handling.threads = threads;
        });
        assert_eq!(waves(&plan, 2), ["top", "heavy", "usual last"]);
        assert_eq!(waves(&plan, 1), ["top", "heavy", "usual", "last"]);
    }
}

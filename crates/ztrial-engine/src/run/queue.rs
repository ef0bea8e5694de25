//! Chooses which job starts next.
//!
//! It never starts a process or reads a clock.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::assignments::{Assigner, Assignment, Round};
use super::claims::{Claim, Room};
use super::pace::Pace;
use crate::harness::Step;
use crate::model::{Course, Plan, SuiteId, TestId};

const TO_COMPILE_A_DOCTEST: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JobId(usize);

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
    jobs: BTreeMap<Rank, Assignment<'a>>,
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
            queue.add(id, &to_run.copied().collect::<Vec<_>>());
        }
        queue
    }

    /// Adds tests of which nothing has been done yet.
    pub(super) fn add(&mut self, suite: SuiteId, tests: &[TestId]) {
        let step = if self.plan[suite].extracted.is_some() { Step::Sort } else { Step::Run };
        self.add_step(suite, tests, step);
    }

    /// Adds tests that have not been tried yet.
    pub(super) fn add_step(&mut self, suite: SuiteId, tests: &[TestId], step: Step) {
        self.add_jobs(suite, tests, step, Round::First);
    }

    pub(super) fn add_again(&mut self, suite: SuiteId, tests: &[TestId], round: Round) {
        self.add_jobs(suite, tests, Step::Run, round);
    }

    /// The most pressing job that may run beside those that are running.
    pub(super) fn start_next(&mut self) -> Option<(JobId, Assignment<'a>)> {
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
            let has_higher_priority = other.priority.0 > rank.priority.0;
            is_heavy
                && other < rank
                && has_higher_priority
                && (claim.room == Room::WholeRun || claim.has_room_beside(&running))
        };
        if fronts.into_iter().any(is_owed_threads) {
            return None;
        }

        let (_, job) = self.lanes[at].jobs.pop_first()?;
        self.running.insert(rank.id, job.claim);
        Some((rank.id, job))
    }

    pub(super) fn finish(&mut self, job: JobId) {
        self.running.remove(&job);
    }

    pub(super) fn has_waiting(&self) -> bool {
        self.lanes.iter().any(|lane| !lane.jobs.is_empty())
    }

    fn add_jobs(&mut self, suite: SuiteId, tests: &[TestId], step: Step, round: Round) {
        let assigner = Assigner { plan: self.plan, pace: self.pace };
        for job in assigner.assign(suite, tests, step, round) {
            self.push(job);
        }
    }

    fn push(&mut self, job: Assignment<'a>) {
        self.jobs_added += 1;
        let claim = job.claim;
        let was_red = job.tests.iter().any(|&test| self.plan[test].past.was_red);
        let priorities = job.tests.iter().map(|&test| self.plan[test].settings.handling.priority());
        let rank = Rank {
            round: job.round,
            is_urgent: Reverse(was_red && self.plan.policy.options.failures_first),
            priority: Reverse(priorities.max().unwrap_or_default()),
            expected: Reverse(self.expected_time(&job)),
            id: JobId(self.jobs_added),
        };
        match self.lanes.iter_mut().find(|lane| lane.claim == claim) {
            Some(lane) => drop(lane.jobs.insert(rank, job)),
            None => self.lanes.push(Lane { claim, jobs: BTreeMap::from([(rank, job)]) }),
        }
    }

    fn expected_time(&self, job: &Assignment<'_>) -> Duration {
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
            Step::Run if suite.is_left_to_rustdoc() => Duration::MAX,
            Step::Alone => to_run + TO_COMPILE_A_DOCTEST,
            Step::Run => to_run,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::Arc;

    use super::*;
    use crate::model::{GroupId, Settings, Sharing, Test, Threads, samples};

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
            let (ids, wave): (Vec<_>, Vec<_>) = std::iter::from_fn(|| queue.start_next()).unzip();
            assert!(!wave.is_empty(), "the queue is stuck after {waves:?}");
            let names =
                |job: &Assignment| job.tests.iter().map(|&test| &*plan[test].name).collect();
            waves.push(wave.iter().map(names).collect::<Vec<String>>().join(" "));
            ids.into_iter().for_each(|id| queue.finish(id));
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
        let (id, first) = queue.start_next().unwrap();
        assert!(queue.start_next().is_none());
        queue.finish(id);
        queue.add_again(first.suite, &first.tests, Round::Retry);
        assert_eq!(queue.start_next().unwrap().1.tests, [TestId(0)]);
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

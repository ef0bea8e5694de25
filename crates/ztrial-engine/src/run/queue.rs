//! Turns tests into jobs, and chooses which job starts next.
//!
//! It never starts a process or reads a clock.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::batching::{self, Item, Width};
use super::pace::Pace;
use crate::harness::Step;
use crate::model::{Course, GroupId, Plan, Settings, Sharing, Suite, SuiteId, TestId};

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

/// What a job needs for itself while it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Claim<'a> {
    /// `None` for a job that runs no test.
    package: Option<&'a str>,
    room: Room,
    group: Option<GroupId>,
}

/// What must not run beside a job.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Room {
    Shared,
    /// The rest of its package, apart from the other doctests.
    PackageForDoctests,
    WholePackage,
    WholeRun,
}

/// Tests can share a process only if these are the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Needs {
    room: Room,
    group: Option<GroupId>,
    own_process: bool,
    /// Never [`Course::Suspect`] or [`Course::Reused`].
    course: Course,
}

/// The least starts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    round: Round,
    is_urgent: Reverse<bool>,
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
    pub(super) fn new(plan: &'a Plan, pace: Pace) -> Self {
        let mut queue =
            Self { plan, pace, lanes: Vec::new(), running: BTreeMap::new(), jobs_added: 0 };
        for (id, suite) in plan.suites() {
            let to_run = suite.selected.iter().filter(|&&test| plan[test].course != Course::Reused);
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
            let claim = Claim { package: None, room: Room::Shared, group: None };
            let job = self.assignment(suite, tests, Round::First);
            self.push(claim, Assignment { step, threads: Some(self.pace.base), ..job });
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
        let mut by_needs: BTreeMap<Needs, Vec<TestId>> = BTreeMap::new();
        for &test in tests {
            let settings = &self.plan[test].settings;
            let room = room_for(&self.plan[suite], settings);
            let own_process = settings.needs_own_process
                // With one worker, the history must not change what shares a process.
                || (self.plan.holds_output_of(test) && self.pace.most > 1 && round != Round::Together)
                || round == Round::Retry
                || sharing == Sharing::ProcessForEach;
            by_needs
                .entry(Needs {
                    room,
                    group: settings.group,
                    own_process,
                    course: self.course_of(test, round),
                })
                .or_default()
                .push(test);
        }
        for (needs, tests) in by_needs {
            let package = Some(self.plan[suite].target.package.as_str());
            let claim = Claim { package, room: needs.room, group: needs.group };
            for batch in self.batches(tests, &needs, sharing, round) {
                let job = self.assignment(suite, batch, round);
                self.push(claim, Assignment { step, ..job });
            }
        }
    }

    /// The most pressing job that may run beside those that are running.
    pub(super) fn start_next(&mut self) -> Option<Assignment> {
        let open_lanes = self.lanes.iter().enumerate().filter(|(_, lane)| self.allows(&lane.claim));
        let fronts = open_lanes.filter_map(|(at, lane)| Some((lane.jobs.keys().next()?, at)));
        let (_, at) = fronts.min()?;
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

    /// Such a process does not say when a test starts, so it cannot take turns within a group.
    fn add_whole(&mut self, id: SuiteId, tests: &[TestId], round: Round) {
        let plan = self.plan;
        let suite = &plan[id];
        let settings = || tests.iter().map(|&test| &plan[test].settings);
        let group_limit = settings().filter_map(|of| Some(of.group?.max_concurrent.get())).min();
        let room = if group_limit.is_some() {
            Room::WholeRun
        } else if suite.is_unisolated() || settings().any(|of| of.needs_whole_package) {
            Room::WholePackage
        } else {
            Room::Shared
        };
        // Left alone, a binary chooses its threads as it does under Cargo.
        let has_given_jobs = plan.policy.given_jobs().is_some();
        let is_limited = suite.is_doctests() || has_given_jobs || group_limit.is_some();
        let threads = is_limited.then(|| self.pace.base.min(group_limit.unwrap_or(usize::MAX)));
        let claim = Claim { package: Some(&suite.target.package), room, group: None };
        let job = self.assignment(id, tests.to_vec(), round);
        self.push(claim, Assignment { threads, ..job });
    }

    fn batches(
        &self,
        tests: Vec<TestId>,
        needs: &Needs,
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
        let most_at_once = match (needs.room, needs.group) {
            _ if round == Round::Together => 1,
            (Room::Shared, Some(group)) => group.max_concurrent.get(),
            (Room::Shared, None) => usize::MAX,
            _ => 1,
        };
        // Tests that have never run may turn out to wait.
        let are_known = tests.iter().all(|&test| self.plan[test].past.duration.is_some());
        let for_quick = if are_known { self.pace.base } else { self.pace.most };
        let width = Width {
            slow: self.pace.most.min(most_at_once),
            quick: for_quick.min(most_at_once).min(tests.len()),
        };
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
        let rank = Rank {
            round: job.round,
            is_urgent: Reverse(was_red && self.plan.policy.options.failures_first),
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

    fn allows(&self, claim: &Claim<'_>) -> bool {
        let clashes_with = |other: &Claim<'_>| match claim.room.max(other.room) {
            Room::Shared => false,
            Room::PackageForDoctests => other.package == claim.package && other.room != claim.room,
            Room::WholePackage => other.package == claim.package,
            Room::WholeRun => true,
        };
        let has_room_in = |group: GroupId| {
            let members = self.running.values().filter(|other| other.group == Some(group));
            members.count() < group.max_concurrent.get()
        };
        self.running.len() < self.pace.now
            && !self.running.values().any(clashes_with)
            && claim.group.is_none_or(has_room_in)
    }
}

fn room_for(suite: &Suite, settings: &Settings) -> Room {
    // Those two ask only for what Cargo does, and that runs doctests side by side.
    let follows_cargo = settings.needs_whole_binary || suite.target.has_static_locks;
    if !settings.needs_whole_package {
        Room::Shared
    } else if suite.is_doctests() && follows_cargo {
        Room::PackageForDoctests
    } else {
        Room::WholePackage
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;
    use std::sync::Arc;

    use super::*;
    use crate::model::{Test, samples};

    fn plan(suites: &[(&str, &[&str])], adjust: impl Fn(&mut Test)) -> Plan {
        let mut plan = Plan::of_everything(&samples::catalog(suites));
        Arc::make_mut(&mut plan.listed).iter_mut().for_each(adjust);
        plan
    }

    /// The jobs that run together, round by round, if all of a round end at once.
    fn waves(plan: &Plan, jobs: usize) -> Vec<String> {
        let mut queue = Queue::new(plan, Pace::fixed(jobs));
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
        let plan = plan(suites, |test| test.settings.needs_whole_package = true);
        assert_eq!(waves(&plan, 4), ["ab d", "c"]);
    }

    #[test]
    fn a_group_holds_across_packages_and_a_whole_process_in_one_runs_alone() {
        let suites: &[(&str, &[&str])] =
            &[("app", &["a", "b", "x"]), ("lib", &["c"]), ("lib::doc", &["d"])];
        let group = GroupId { index: 0, max_concurrent: NonZeroUsize::new(2).unwrap() };
        let plan = plan(suites, |test| test.settings.group = (&*test.name != "x").then_some(group));
        assert_eq!(waves(&plan, 4), ["d", "x a b", "c"]);
    }

    #[test]
    fn doctests_that_follow_cargo_run_beside_one_another_and_nothing_else_of_their_package() {
        let mut plan =
            plan(&[("app::doc", &["d", "e"]), ("app", &["a"]), ("lib", &["b"])], |test| {
                test.settings.needs_whole_package = true;
                test.settings.needs_whole_binary = true;
            });
        plan.suites[0].protocol.sharing = Sharing::ProcessForEach;
        assert_eq!(waves(&plan, 4), ["d e b", "a"]);
    }

    #[test]
    fn a_retry_goes_first_and_alone() {
        let plan = plan(&[("app", &["a", "b"]), ("app::t", &["c"])], |_| ());
        let mut queue = Queue::new(&plan, Pace::fixed(1));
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
}

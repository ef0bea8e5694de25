//! The interface of a harness: the tests that it is given, and what it reports of them.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ztrial_schema::{Deadline, Status};

use super::launch::Launcher;
use super::listing::{Lister, Listing};
use super::transcript::LOG_WARNING;
use super::witness::Witness;
use crate::model::{
    Attempt, Cause, Ending, Handling, Invocation, Obstacle, Plan, Policy, Sharing, Stretch, Suite,
    TestId, Testimony, WHOLE_PROCESS,
};
use crate::process::{Order, OutputRoute, Parting, Watch};

pub(super) trait Harness: Sync {
    fn list(&self, lister: &Lister<'_>) -> Listing;

    /// Reports an attempt for each of the job's tests or hands it on, unless the run stops first.
    fn run(&self, job: &Job<'_>);
}

/// Some tests of one suite, in the order in which their harness runs them.
pub(crate) struct Job<'a> {
    pub(crate) launcher: Launcher<'a>,
    pub(crate) plan: &'a Plan,
    pub(crate) suite: &'a Suite,
    pub(crate) tests: &'a [TestId],
    pub(crate) step: Step,
    /// How many of them a harness with threads of its own may run at once. `None` leaves it to that.
    pub(crate) threads: Option<usize>,
    /// Its slot, and what set-up scripts have written for its tests.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) listener: &'a dyn Fn(Report),
    pub(super) witness: Witness,
    /// What its latest process left running, if that fails a test.
    leaks: RefCell<Vec<String>>,
}

/// What a job does with its tests. Only doctests go through the steps before the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Decides which of them are compiled together.
    Sort,
    /// Compiles them into one program.
    Bundle,
    /// Compiles one into a program of its own, and runs that.
    Alone,
    Run,
}

impl Step {
    pub(crate) fn runs_tests(self) -> bool {
        matches!(self, Self::Alone | Self::Run)
    }
}

/// What a harness tells the run.
pub(crate) enum Report {
    /// The attempts that follow are those of a new process.
    ProcessStarts,
    /// That process was killed, and so ran no exit handler.
    ProcessKilled,
    Running(TestId),
    /// The test seems to have failed, and its attempt must wait for the end of the process.
    Failing(TestId),
    /// The test has printed so much that it would be quicker if libtest held its output.
    Talkative(TestId),
    Output(Vec<u8>),
    Attempted {
        test: TestId,
        attempt: Box<Attempt>,
        /// All that its process was given, if other tests ran before it there.
        batch: Option<Arc<[TestId]>>,
        next: Next,
        /// `None` if it was not traced.
        testimony: Option<Testimony>,
    },
    /// Tracing may have changed what the test did, so it must run again without.
    Disturbed(TestId, Testimony),
    ProcessFault(Box<Attempt>),
    /// These of its tests are left to further jobs.
    HandedOn(Step, Vec<TestId>),
    /// The job waits until this is dropped, and so until its earlier reports have been acted on.
    Waiting(Sender<()>),
}

/// What follows an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// A retry in a new job, if the attempt failed and the test's settings allow one.
    ByPolicy,
    /// A retry by the same harness.
    Retry,
    Settle,
}

/// A process for a job to run.
pub(super) struct Launch<'a> {
    pub(super) command: Command,
    pub(super) limit: Duration,
    /// Completes "to ...", for the log.
    pub(super) purpose: &'a str,
    pub(super) route: OutputRoute,
    /// libtest's log, if several tests run one after another.
    pub(super) log: Option<PathBuf>,
    /// It would go on with further tests, and there is no other way to keep it from that.
    pub(super) ends_at_bail: bool,
}

/// Where in its process a test ran.
pub(super) struct Position {
    /// All that the process was given, if other tests ran before it there.
    pub(super) batch: Option<Arc<[TestId]>>,
    pub(super) stretch: Stretch,
}

impl Position {
    /// For a test that is alone, or cannot be told from the others.
    const ANYWHERE: Self = Self { batch: None, stretch: WHOLE_PROCESS };
}

impl<'a> Launch<'a> {
    pub(super) fn new(command: Command, limit: Duration, purpose: &'a str) -> Self {
        Self { command, limit, purpose, route: OutputRoute::Pipe, log: None, ends_at_bail: false }
    }
}

impl<'a> Job<'a> {
    /// A job that runs `tests`, which are all of `suite`.
    pub(crate) fn new(
        launcher: Launcher<'a>,
        plan: &'a Plan,
        suite: &'a Suite,
        tests: &'a [TestId],
        listener: &'a dyn Fn(Report),
    ) -> Self {
        Self {
            launcher,
            plan,
            suite,
            tests,
            step: Step::Run,
            threads: None,
            variables: Vec::new(),
            listener,
            witness: Witness::default(),
            leaks: RefCell::default(),
        }
    }

    pub(super) fn policy(&self) -> &'a Policy {
        self.launcher.policy
    }

    pub(super) fn name(&self, test: TestId) -> &'a str {
        &self.plan[test].name
    }

    pub(super) fn command(&self) -> Command {
        self.command_for(&self.suite.target.invocation)
    }

    /// A command that runs some of its tests.
    pub(super) fn command_for(&self, invocation: &Invocation) -> Command {
        let mut command = self.launcher.command_for(invocation);
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        if let Some(limit) = self.chosen_limit() {
            command.env(Deadline::LIMIT_VARIABLE, limit.as_millis().to_string());
        }
        command
    }

    /// The longest time limit that the user has chosen for any of its tests.
    fn chosen_limit(&self) -> Option<Duration> {
        let for_all = self.policy().options.timeout;
        let limit_of = |&test: &TestId| self.plan[test].settings.overridden_timeout.or(for_all);
        self.tests.iter().filter_map(limit_of).max()
    }

    /// Waits for the run to learn of all that the job has reported, which may make it bail.
    pub(super) fn catch_up(&self) {
        if self.policy().options.failure_limit().is_none() {
            return;
        }
        let (sender, receiver) = mpsc::channel();
        self.send(Report::Waiting(sender));
        let _ = receiver.recv();
    }

    pub(super) fn should_stop(&self) -> bool {
        self.launcher.stop.is_requested()
    }

    /// Runs a process, and reports what concerns it as a whole.
    pub(super) fn supervise(
        &self,
        launch: Launch<'_>,
        mut watcher: impl FnMut(&[u8], &mut Watch) -> ControlFlow<()>,
    ) -> Ending {
        let target = &self.suite.target;
        let Launch { command, limit, purpose, route, log, ends_at_bail } = launch;
        let purpose = format!("{purpose} of {}{}", target.suite, self.launcher.occasion);
        let trace = self.launcher.trace(target, log.as_deref());
        self.witness.follow(trace.clone());
        let parting = self.parting();
        let order = Order { command, purpose, suite: &target.suite, limit, route, trace, parting };
        self.leaks.take();
        self.send(Report::ProcessStarts);
        let ending = self.launcher.supervise(target, order, |output, watch| {
            watch.outlasts_bail = !ends_at_bail;
            if self.policy().options.no_capture && !output.is_empty() {
                let shown = output.strip_prefix(LOG_WARNING.as_bytes()).unwrap_or(output);
                self.send(Report::Output(shown.to_vec()));
            }
            watcher(output, watch)
        });
        if !ending.is_exit() {
            self.send(Report::ProcessKilled);
        }
        let has_many = matches!(self.suite.protocol.sharing, Sharing::OneProcess | Sharing::Whole);
        if has_many && !self.leaks.borrow().is_empty() {
            let fault = Attempt::protocol_fault(String::new(), String::new());
            self.process_fault(fault.leaky(&self.leaks.take()));
        }
        if self.launcher.was_rebuilt_meanwhile(target) {
            self.process_fault(Attempt::process_fault(&Ending::Rebuilt, "", String::new()));
        }
        ending
    }

    /// The process whose events count. Behind a target runner its ID is not known.
    pub(super) fn event_source(&self, watch: &Watch) -> Option<u32> {
        (!self.suite.target.has_runner).then_some(watch.pid)
    }

    pub(super) fn running(&self, test: TestId) {
        self.send(Report::Running(test));
    }

    pub(super) fn failing(&self, test: TestId) {
        self.send(Report::Failing(test));
    }

    pub(super) fn talkative(&self, test: TestId) {
        self.send(Report::Talkative(test));
    }

    pub(super) fn attempted(&self, test: TestId, attempt: Attempt) {
        self.attempted_at(Position::ANYWHERE, test, attempt);
    }

    pub(super) fn attempted_at(&self, position: Position, test: TestId, attempt: Attempt) {
        // A test that a bail cut short counts as never started, and the run gives it its row.
        if attempt.cause != Cause::Cancelled || self.launcher.stop.is_cancelled() {
            self.send_attempt(position, test, attempt, Next::ByPolicy);
        }
    }

    /// Reports an attempt of a harness that decides on retries itself.
    pub(super) fn decided(&self, test: TestId, attempt: Attempt, next: Next) {
        self.send_attempt(Position::ANYWHERE, test, attempt, next);
    }

    pub(super) fn process_fault(&self, fault: Attempt) {
        self.send(Report::ProcessFault(Box::new(fault)));
    }

    pub(super) fn hand_on(&self, step: Step, tests: Vec<TestId>) {
        if !tests.is_empty() {
            self.send(Report::HandedOn(step, tests));
        }
    }

    /// Reports a fault of the process, and that `tests` could not run because of it.
    pub(super) fn give_up(&self, fault: Attempt, tests: &[TestId]) {
        let cause =
            if fault.cause.is_outside_the_test() { fault.cause } else { Cause::ProcessFailed };
        self.process_fault(fault);
        for &test in tests {
            self.attempted(test, Attempt::not_run(self.name(test), cause));
        }
    }

    /// Where its tests differ, the most patient and the strictest settings hold.
    fn parting(&self) -> Parting<'_> {
        let handlings = || self.tests.iter().map(|&test| &self.plan[test].settings.handling);
        Parting {
            grace: handlings().filter_map(|handling| handling.grace_period).max(),
            leak_timeout: handlings().filter_map(|handling| handling.leak_timeout).max(),
            leaks: handlings().any(Handling::fails_on_leak).then_some(&self.leaks),
            only_test: match self.tests {
                [only] if !self.suite.is_unisolated() => Some(self.name(*only)),
                _ => None,
            },
        }
    }

    fn send_attempt(&self, position: Position, test: TestId, mut attempt: Attempt, next: Next) {
        let leaks = self.leaks.take();
        if !leaks.is_empty() && attempt.status() == Status::Passed {
            attempt = attempt.leaky(&leaks);
        }
        let Position { batch, stretch } = position;
        let disturbance = self.witness.disturbance(&stretch, &attempt);
        let testimony = self.launcher.tracer.map(|_| self.witness.testimony(stretch));
        self.send(match (disturbance, testimony) {
            (Some(disturbance), Some(testimony)) => {
                let obstacle = Some(Obstacle::Disturbed(disturbance));
                Report::Disturbed(test, Testimony { obstacle, ..testimony })
            }
            (_, testimony) => {
                Report::Attempted { test, attempt: Box::new(attempt), batch, next, testimony }
            }
        });
    }

    fn send(&self, report: Report) {
        (self.listener)(report);
    }
}

//! The loop that starts jobs and takes in what their workers report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use ztrial_schema::Status;

use super::ledger::{Audience, Fate, Ledger};
use super::pace::Pace;
use super::queue::{Assignment, JobId, Queue, Round};
use super::reserve::Reserve;
use crate::harness::{self, Job, Launcher, Next, Report, Step, Witness};
use crate::model::{Attempt, Cause, Ending, Event, Plan, Row, SuiteId, TestId};
use crate::process::{self, Stop};
use crate::store::Stock;

const TICK: Duration = Duration::from_millis(100);
/// How often an automatic pace counts the busy threads.
const COUNT_EVERY: Duration = Duration::from_millis(15);
/// A test that is still running gets a notice after this long, and again each time it has doubled.
const SLOW_AFTER: Duration = Duration::from_secs(30);

/// What every pass over a plan needs.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) launcher: Launcher<'a>,
    pub(crate) pace: Pace,
    /// `None` if no result is kept or reused.
    pub(crate) stock: Option<&'a Stock<'a>>,
}

enum Message {
    Report(JobId, Report),
    Done(JobId),
}

/// Runs every test of `plan` once, with its retries, and returns the rows in the plan's order.
pub(super) fn run(plan: &Plan, context: Context<'_>, audience: Audience<'_, '_>) -> Vec<Row> {
    let mut dispatcher = Dispatcher {
        plan,
        launcher: context.launcher,
        audience,
        queue: Queue::new(plan, context.pace),
        ledger: Ledger::new(plan),
        reserve: context.stock.map(|stock| Reserve::new(plan, stock)),
        running: BTreeMap::new(),
        next_tick: Instant::now() + TICK,
        next_count: Instant::now() + COUNT_EVERY,
    };
    for (id, suite) in plan.suites() {
        if let Some(fault) = &suite.fault {
            dispatcher.add_fault(id, fault.clone());
        }
    }
    thread::scope(|threads| {
        let _guard = BailOnPanic(context.launcher.stop);
        dispatcher.run(threads);
    });
    for (test, row) in dispatcher.reserve.into_iter().flat_map(Reserve::into_rows) {
        dispatcher.ledger.add_attempt(test, row, Next::Settle, &mut dispatcher.audience);
    }
    let has_bailed = context.launcher.stop.has_bailed();
    let cause = if has_bailed { Cause::Bail } else { Cause::Cancelled };
    dispatcher.ledger.close(cause, &mut dispatcher.audience)
}

/// The same for a pass beside the real one, of which nobody is told and which no bail concerns.
pub(super) fn run_unseen(plan: &Plan, context: Context<'_>, occasion: &'static str) -> Vec<Row> {
    let stop = context.launcher.stop.for_another_run();
    let context =
        Context { launcher: Launcher { stop: &stop, occasion, ..context.launcher }, ..context };
    run(plan, context, Audience { observer: &mut drop, history: None })
}

/// If the caller's observer panics, the workers must end for the panic to reach the caller.
struct BailOnPanic<'a>(&'a Stop);

impl Drop for BailOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.bail();
        }
    }
}

struct Dispatcher<'a, 'audience, 'history> {
    plan: &'a Plan,
    launcher: Launcher<'a>,
    audience: Audience<'audience, 'history>,
    queue: Queue<'a>,
    ledger: Ledger<'a>,
    reserve: Option<Reserve<'a>>,
    running: BTreeMap<JobId, RunningJob>,
    next_tick: Instant,
    next_count: Instant,
}

struct RunningJob {
    suite: SuiteId,
    step: Step,
    current: Option<RunningTest>,
    /// Another job of its package has run at the same time.
    has_overlapped: bool,
    to_retry: Vec<TestId>,
    to_run_untraced: BTreeSet<TestId>,
    /// One of its tests made the run bail, so those after it count as never started.
    has_bailed: bool,
    /// The tests that its current process has run, and whether that was killed.
    tests_of_process: Vec<TestId>,
    was_process_killed: bool,
}

struct RunningTest {
    test: TestId,
    since: Instant,
    next_notice: Duration,
}

/// Says that a job is done when it is dropped, so that even a panic does not leave the run waiting.
struct Worker {
    id: JobId,
    messages: SyncSender<Message>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // The dispatcher outlives its workers, unless it is unwinding.
        let _ = self.messages.send(Message::Done(self.id));
    }
}

impl<'a> Dispatcher<'a, '_, '_> {
    fn run<'scope>(&mut self, threads: &'scope Scope<'scope, '_>)
    where
        'a: 'scope,
    {
        // The bound makes output that is passed on wait for a slow terminal.
        let bound = if self.plan.policy.options.no_capture { 8 } else { 1024 };
        let (sender, messages) = mpsc::sync_channel(bound);
        let mut may_have_room = true;
        loop {
            while may_have_room
                && !self.launcher.stop.is_requested()
                && let Some(assignment) = self.queue.start_next()
            {
                self.start(assignment, threads, &sender);
            }
            if self.running.is_empty() {
                return;
            }
            let is_pacing = self.queue.pace.is_auto() && self.queue.has_waiting();
            let message = messages.recv_timeout(if is_pacing { COUNT_EVERY } else { TICK });
            may_have_room = matches!(message, Ok(Message::Done(_)));
            match message {
                Ok(Message::Report(job, report)) => self.receive(job, report),
                Ok(Message::Done(job)) => self.finish(job),
                Err(_) => {}
            }
            let now = Instant::now();
            if is_pacing && now >= self.next_count {
                self.adjust_pace();
                may_have_room = true;
            }
            if now >= self.next_tick {
                self.tick();
            }
        }
    }

    fn start<'scope>(
        &mut self,
        assignment: Assignment,
        threads: &'scope Scope<'scope, '_>,
        sender: &SyncSender<Message>,
    ) where
        'a: 'scope,
    {
        let Assignment { id, suite, tests, step, threads: own_threads, round, is_traced } =
            assignment;
        self.note_start(id, suite, step);
        let plan = self.plan;
        let occasion = match round {
            Round::First => self.launcher.occasion,
            Round::Retry => " as a retry",
            Round::Untraced => " again, without tracing",
            Round::Together => " again, with those that were to be reused",
        };
        let tracer = self.launcher.tracer.filter(|_| is_traced);
        let launcher = Launcher { occasion, tracer, ..self.launcher };
        let (messages, its_tests) = (sender.clone(), tests.clone());
        let started = thread::Builder::new().spawn_scoped(threads, move || {
            let worker = Worker { id, messages };
            let listener = &|report| drop(worker.messages.send(Message::Report(id, report)));
            let (suite, tests) = (&plan[suite], its_tests.as_slice());
            harness::run(&Job {
                launcher,
                plan,
                suite,
                tests,
                step,
                threads: own_threads,
                listener,
                witness: Witness::default(),
            });
        });
        if let Err(error) = started {
            let trouble = Ending::MachineTrouble(format!("no thread could be started: {error}"));
            for test in tests {
                let attempt = Attempt::died(&plan[test].name, &trouble, String::new());
                self.add_attempt(id, test, Row::new(attempt), Next::Settle);
            }
            self.finish(id);
        }
    }

    fn note_start(&mut self, id: JobId, suite: SuiteId, step: Step) {
        let package = &self.plan[suite].target.package;
        let mut has_overlapped = false;
        for other in self.running.values_mut() {
            // Doctests overlap one another under Cargo too.
            let are_both_doctests = other.suite == suite && self.plan[suite].is_doctests();
            let run_tests = step.runs_tests() && other.step.runs_tests();
            if run_tests && !are_both_doctests && self.plan[other.suite].target.package == *package
            {
                other.has_overlapped = true;
                has_overlapped = true;
            }
        }
        let job = RunningJob {
            suite,
            step,
            current: None,
            has_overlapped,
            to_retry: Vec::new(),
            to_run_untraced: BTreeSet::new(),
            has_bailed: false,
            tests_of_process: Vec::new(),
            was_process_killed: false,
        };
        self.running.insert(id, job);
    }

    fn receive(&mut self, id: JobId, report: Report) {
        let Some(job) = self.running.get_mut(&id) else { return };
        match report {
            Report::ProcessStarts => self.close_process(id),
            Report::ProcessKilled => job.was_process_killed = true,
            Report::Failing(test) => {
                if let Some(history) = &mut self.audience.history {
                    history.suspect(test);
                }
            }
            Report::Talkative(test) => {
                if let Some(history) = &mut self.audience.history {
                    history.note_talkative(test);
                }
            }
            Report::HandedOn(step, tests) => self.queue.add_step(job.suite, tests, step),
            Report::Output(bytes) => self.audience.tell(Event::Output(bytes)),
            Report::Running(test) => {
                if job.current.as_ref().is_none_or(|current| current.test != test) {
                    let since = Instant::now();
                    job.current = Some(RunningTest { test, since, next_notice: SLOW_AFTER });
                }
            }
            Report::ProcessFault(_) | Report::Attempted { .. } if job.has_bailed => {}
            Report::ProcessFault(fault) => {
                let suite = job.suite;
                self.add_fault(suite, *fault);
            }
            Report::Disturbed(test, testimony) => {
                job.current = None;
                job.to_run_untraced.insert(test);
                self.ledger.add_spoilt(test, testimony);
            }
            // A ztrial suite may have retried it by itself.
            Report::Attempted { test, .. } if job.to_run_untraced.contains(&test) => {}
            Report::Attempted { test, attempt, batch, next, testimony } => {
                let overlapped = job.has_overlapped;
                let row = Row { batch, overlapped, testimony, ..Row::new(*attempt) };
                self.add_attempt(id, test, row, next);
            }
        }
    }

    fn add_attempt(&mut self, id: JobId, test: TestId, row: Row, next: Next) {
        let Some(job) = self.running.get_mut(&id) else { return };
        job.current.take_if(|current| current.test == test);
        if row.result.attempts() > 0 {
            job.tests_of_process.push(test);
        }
        let has_passed = row.status() == Status::Passed && !self.ledger.is_retrying(test);
        if has_passed && self.reserve.as_mut().is_some_and(|reserve| reserve.doubts_pass_of(test)) {
            return;
        }
        let is_ours_to_decide = next == Next::ByPolicy;
        match self.ledger.add_attempt(test, row, next, &mut self.audience) {
            Fate::Retry if is_ours_to_decide => job.to_retry.push(test),
            Fate::Retry | Fate::Green => {}
            Fate::Red => {
                // A process that runs whole has run its other tests too, and not after this one.
                let runs_in_order = !self.plan[job.suite].is_unisolated();
                job.has_bailed =
                    self.plan.policy.options.bail && is_ours_to_decide && runs_in_order;
                self.bail_if_asked();
            }
        }
    }

    fn add_fault(&mut self, suite: SuiteId, fault: Attempt) {
        self.ledger.add_fault(suite, fault, &mut self.audience);
        self.bail_if_asked();
    }

    fn bail_if_asked(&self) {
        if self.plan.policy.options.bail && !self.launcher.stop.is_cancelled() {
            self.launcher.stop.bail();
        }
    }

    /// A process writes its counts for coverage as it exits.
    fn close_process(&mut self, id: JobId) {
        let Some(job) = self.running.get_mut(&id) else { return };
        let tests = std::mem::take(&mut job.tests_of_process);
        if std::mem::take(&mut job.was_process_killed) && !self.plan[job.suite].is_doctests() {
            self.ledger.lose_counts(tests);
        }
    }

    fn finish(&mut self, id: JobId) {
        self.close_process(id);
        self.queue.finish(id);
        if let Some(mut job) = self.running.remove(&id) {
            if !job.step.runs_tests() {
                // Preparing doctests takes much memory for a moment, and each then needs a process.
                process::release_freed_memory();
            }
            job.to_retry.sort();
            self.queue.add_again(job.suite, &job.to_retry, Round::Retry);
            self.queue.add_again(job.suite, &Vec::from_iter(job.to_run_untraced), Round::Untraced);
        }
        let is_over = !self.queue.has_waiting() || self.launcher.stop.is_requested();
        if self.running.is_empty() && is_over {
            self.call_up_reserve();
        }
    }

    fn call_up_reserve(&mut self) {
        let Some(reserve) = &mut self.reserve else { return };
        for (suite, tests) in reserve.take_doubted() {
            self.queue.add_again(suite, &tests, Round::Together);
        }
        for (suite, tests) in reserve.take_stale() {
            self.queue.add(suite, tests);
        }
    }

    fn adjust_pace(&mut self) {
        let started = Instant::now();
        if let Some(busy) = self.launcher.supervisor.busy_threads() {
            self.queue.pace.adjust(busy, self.running.len());
        }
        // Counting must not itself become the load.
        self.next_count = started + (started.elapsed() * 10).clamp(COUNT_EVERY, TICK);
    }

    fn tick(&mut self) {
        self.next_tick = Instant::now() + TICK;
        if let Some(history) = &mut self.audience.history {
            history.save_failures();
        }
        let mut longest_first: Vec<&mut RunningTest> =
            self.running.values_mut().filter_map(|job| job.current.as_mut()).collect();
        longest_first.sort_by_key(|running| running.since);
        for (rank, running) in longest_first.into_iter().enumerate() {
            let name = || self.plan[running.test].name.to_string();
            let elapsed = running.since.elapsed();
            if rank == 0 {
                self.audience.tell(Event::Waiting { name: name(), elapsed });
            }
            if elapsed >= running.next_notice {
                let suite = self.plan.suite_of(running.test).target.suite.clone();
                self.audience.tell(Event::Slow { suite, name: name(), elapsed });
                running.next_notice *= 2;
            }
        }
    }
}

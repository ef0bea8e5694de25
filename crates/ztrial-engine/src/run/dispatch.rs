//! The loop that starts jobs and takes in what their workers report.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use ztrial_schema::{Activity, Status};

use super::assignments::{Assignment, Round};
use super::clock::Clock;
use super::delays::{Delays, Retry};
use super::ledger::{Audience, Fate, Ledger};
use super::pace::Pace;
use super::provisions::{Provision, lack_of, variables_for};
use super::queue::{JobId, Queue};
use super::reserve::Reserve;
use super::timeline::{Timeline, Work};
use crate::harness::{self, Job, Launcher, Next, Report, Step};
use crate::model::{Attempt, Cause, Ending, Event, Plan, Row, SuiteId, TestId, locked};
use crate::process::{self, Stop};
use crate::store::Stock;

const TICK: Duration = Duration::from_millis(100);
/// How often an automatic pace counts the busy threads.
const COUNT_EVERY: Duration = Duration::from_millis(15);
/// Names a number that no two jobs have at once, from which a test can derive a port.
const SLOT_VARIABLE: &str = "ZTRIAL_SLOT";

/// What every pass over a plan needs.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) launcher: Launcher<'a>,
    pub(crate) pace: Pace,
    /// `None` if no result is kept or reused.
    pub(crate) stock: Option<&'a Stock<'a>>,
    /// One for each set-up script.
    pub(crate) provisions: &'a [Provision],
    pub(crate) timeline: &'a Mutex<Timeline>,
}

enum Message {
    Report(JobId, Report),
    Done(JobId),
}

/// Runs every test of `plan` once, with its retries, and returns the rows in the plan's order.
pub(super) fn run(plan: &Plan, context: Context<'_>, audience: Audience<'_, '_>) -> Vec<Row> {
    let lack = |test| lack_of(context.provisions, plan, test);
    let mut dispatcher = Dispatcher {
        plan,
        launcher: context.launcher,
        audience,
        provisions: context.provisions,
        timeline: context.timeline,
        queue: Queue::new(plan, context.pace, |test| lack(test).is_none()),
        delays: Delays::default(),
        clock: Clock::new(plan),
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
    // These count towards no bail, since the other tests are still to run.
    for (test, fault) in plan.selected().filter_map(|test| Some((test, lack(test)?))) {
        let row = Row::new(fault.for_needy_test(&plan[test].name).lasting(Duration::ZERO));
        dispatcher.ledger.add_attempt(test, row, Next::Settle, &mut dispatcher.audience);
    }
    thread::scope(|threads| {
        let _guard = AbandonOnPanic(context.launcher.stop);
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
struct AbandonOnPanic<'a>(&'a Stop);

impl Drop for AbandonOnPanic<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.abandon();
        }
    }
}

struct Dispatcher<'a, 'audience, 'history> {
    plan: &'a Plan,
    launcher: Launcher<'a>,
    audience: Audience<'audience, 'history>,
    provisions: &'a [Provision],
    timeline: &'a Mutex<Timeline>,
    queue: Queue<'a>,
    delays: Delays,
    clock: Clock<'a>,
    ledger: Ledger<'a>,
    reserve: Option<Reserve<'a>>,
    running: BTreeMap<JobId, RunningJob>,
    next_tick: Instant,
    next_count: Instant,
}

struct RunningJob {
    suite: SuiteId,
    step: Step,
    slot: usize,
    since: Instant,
    /// Another job of its package has run at the same time.
    has_overlapped: bool,
    to_retry: Vec<Retry>,
    to_run_untraced: BTreeSet<TestId>,
    /// The tests that its current process has run, and whether that was killed.
    tests_of_process: Vec<TestId>,
    was_process_killed: bool,
}

impl RunningJob {
    /// All that it has done so far.
    fn work(&self) -> Work {
        let activity = if self.step.runs_tests() { Activity::Running } else { Activity::Compiling };
        let (start, end) = (self.since, Instant::now());
        Work { activity, worker: self.slot, suite: Some(self.suite), start, end }
    }

    /// The attempt that has just ended.
    fn work_on(&self, row: &Row) -> Work {
        let work = self.work();
        let activity = if row.is_green() { Activity::Attempt } else { Activity::FailedAttempt };
        let start = work.end - row.duration().min(work.end - work.start);
        Work { activity, start, ..work }
    }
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
            for (suite, tests) in self.delays.take_due() {
                self.queue.add_again(suite, &tests, Round::Retry);
                may_have_room = true;
            }
            while may_have_room
                && !self.launcher.stop.is_requested()
                && let Some((id, assignment)) = self.queue.start_next()
            {
                self.start(id, assignment, threads, &sender);
            }
            if self.running.is_empty()
                && (self.delays.is_empty() || self.launcher.stop.is_requested())
            {
                return;
            }
            let is_pacing = self.queue.pace.is_auto() && self.queue.has_waiting();
            let tick = if is_pacing { COUNT_EVERY } else { TICK };
            let message =
                messages.recv_timeout(self.delays.time_to_next().map_or(tick, |it| it.min(tick)));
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
        id: JobId,
        assignment: Assignment<'a>,
        threads: &'scope Scope<'scope, '_>,
        sender: &SyncSender<Message>,
    ) where
        'a: 'scope,
    {
        let Assignment { suite, tests, step, threads: own_threads, round, is_traced, .. } =
            assignment;
        let slot = self.note_start(id, suite, step);
        let plan = self.plan;
        let mut variables = variables_for(self.provisions, plan, &tests);
        variables.push((SLOT_VARIABLE.to_owned(), slot.to_string()));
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
            let mut job = Job::new(launcher, plan, &plan[suite], &its_tests, listener);
            (job.step, job.threads, job.variables) = (step, own_threads, variables);
            harness::run(&job);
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

    /// Returns its slot, which is the lowest that is free.
    fn note_start(&mut self, id: JobId, suite: SuiteId, step: Step) -> usize {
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
        let taken: BTreeSet<usize> = self.running.values().map(|job| job.slot).collect();
        let slot = (0..taken.len()).find(|slot| !taken.contains(slot)).unwrap_or(taken.len());
        let job = RunningJob {
            suite,
            step,
            slot,
            since: Instant::now(),
            has_overlapped,
            to_retry: Vec::new(),
            to_run_untraced: BTreeSet::new(),
            tests_of_process: Vec::new(),
            was_process_killed: false,
        };
        self.running.insert(id, job);
        slot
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
            Report::HandedOn(step, tests) => self.queue.add_step(job.suite, &tests, step),
            Report::Output(bytes) => self.audience.tell(Event::Output(bytes)),
            Report::Running(test) => self.clock.start(id, test),
            Report::Waiting(job_goes_on) => drop(job_goes_on),
            Report::ProcessFault(fault) => {
                let suite = job.suite;
                self.add_fault(suite, *fault);
            }
            Report::Disturbed(test, testimony) => {
                self.clock.end(test);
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
        self.clock.end(test);
        if row.result.attempts() > 0 {
            job.tests_of_process.push(test);
            locked(self.timeline).add_attempt(job.work_on(&row), test);
        }
        let has_passed = row.status() == Status::Passed && !self.ledger.is_retrying(test);
        if has_passed && self.reserve.as_mut().is_some_and(|reserve| reserve.doubts_pass_of(test)) {
            return;
        }
        match self.ledger.add_attempt(test, row, next, &mut self.audience) {
            Fate::Retry(attempts) if next == Next::ByPolicy => {
                job.to_retry.push(Retry { test, attempts });
            }
            Fate::Retry(_) | Fate::Green => {}
            Fate::Red => self.count_failure(),
        }
    }

    fn add_fault(&mut self, suite: SuiteId, fault: Attempt) {
        if self.ledger.add_fault(suite, fault, &mut self.audience) {
            self.count_failure();
        }
    }

    fn count_failure(&self) {
        let stop = self.launcher.stop;
        if let Some(limit) =
            self.plan.policy.options.failure_limit().filter(|_| !stop.is_cancelled())
        {
            stop.count_failure(limit.get());
        }
    }

    /// A process writes its counts for coverage as it exits.
    fn close_process(&mut self, id: JobId) {
        let Some(job) = self.running.get_mut(&id) else { return };
        let tests = std::mem::take(&mut job.tests_of_process);
        // Under rustdoc, each doctest's own process has written them already.
        let is_rustdoc = self.plan[job.suite].is_left_to_rustdoc();
        if std::mem::take(&mut job.was_process_killed) && !is_rustdoc {
            self.ledger.lose_counts(tests);
        }
    }

    fn finish(&mut self, id: JobId) {
        self.close_process(id);
        self.queue.finish(id);
        self.clock.end_job(id);
        if let Some(job) = self.running.remove(&id) {
            locked(self.timeline).add_job(job.work());
            if !job.step.runs_tests() {
                // Preparing doctests takes much memory for a moment, and each then needs a process.
                process::release_freed_memory();
            }
            self.delays.add(self.plan, job.suite, job.to_retry);
            self.queue.add_again(job.suite, &Vec::from_iter(job.to_run_untraced), Round::Untraced);
        }
        let has_more = self.queue.has_waiting() || !self.delays.is_empty();
        let is_over = !has_more || self.launcher.stop.is_requested();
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
            self.queue.add(suite, &tests);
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
        self.clock.tick(self.audience.observer);
    }
}

//! The loop that starts jobs and takes in what their workers report.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::queue::{Attempt, JobId, Queue};
use super::rows::{Fate, Rows};
use super::worker::{Message, Next, Worker};
use super::{Context, Progress, Row};
use crate::plan::{Plan, Protocol, SuiteId, TestId};

const TICK: Duration = Duration::from_millis(100);
/// How often `-j auto` counts the busy threads.
const COUNT_EVERY: Duration = Duration::from_millis(15);
/// A test that is still running gets a notice after this long, and again each time it has doubled.
const SLOW_AFTER: Duration = Duration::from_secs(30);

/// Runs every test of `plan`, and returns the rows in its order.
pub(crate) fn run(
    plan: &Plan,
    context: &Context<'_>,
    observer: &mut dyn FnMut(Progress<'_>),
) -> Vec<Row> {
    observer(Progress::Planned { plan, pace: context.pace });
    let queue = Queue::new(plan, context.pace, context.policy.flags.red_first);
    let rows = Rows::new(plan, context.policy);
    let mut dispatcher =
        Dispatcher { plan, context, observer, queue, rows, running: BTreeMap::new() };
    for (id, suite) in plan.suites() {
        if let Some(fault) = &suite.fault {
            dispatcher.rows.add_fault(id, fault.clone(), dispatcher.observer);
            dispatcher.went_red();
        }
    }

    std::thread::scope(|threads| {
        // Bounded, so that output under `--no-capture` waits for a slow terminal.
        let (sender, messages) =
            mpsc::sync_channel(if context.policy.flags.harness.no_capture { 8 } else { 1024 });
        let (mut last_tick, mut last_count) = (Instant::now(), Instant::now());
        let mut between_counts = COUNT_EVERY;
        let mut slot_freed = true;
        loop {
            while slot_freed
                && !context.stop.is_requested()
                && let Some((id, job)) = dispatcher.queue.start_next()
            {
                dispatcher.note_start(id, job.suite);
                let worker =
                    Worker { context, plan, suite: &plan[job.suite], id, messages: sender.clone() };
                threads.spawn(move || worker.work(&job));
            }
            if dispatcher.running.is_empty() {
                break;
            }
            let is_pacing = context.pace.is_auto() && dispatcher.queue.has_waiting();
            let received =
                messages.recv_timeout(if is_pacing { between_counts } else { TICK }).ok();
            slot_freed = matches!(received, Some((_, Message::Done)));
            if let Some((job, message)) = received {
                dispatcher.receive(job, message);
            }
            if is_pacing && last_count.elapsed() >= between_counts {
                last_count = Instant::now();
                if let Some(busy) = context.census.busy_threads() {
                    dispatcher.queue.pace.adjust(busy, dispatcher.running.len());
                }
                // Counting must not itself become the load.
                between_counts = (last_count.elapsed() * 10).clamp(COUNT_EVERY, TICK);
                slot_freed = true;
            }
            if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                dispatcher.tick();
            }
        }
    });
    dispatcher.rows.close(context.stop, dispatcher.observer)
}

struct Dispatcher<'a> {
    plan: &'a Plan,
    context: &'a Context<'a>,
    observer: &'a mut dyn FnMut(Progress<'_>),
    queue: Queue<'a>,
    rows: Rows<'a>,
    running: BTreeMap<JobId, RunningJob>,
}

struct RunningJob {
    suite: SuiteId,
    current: Option<RunningTest>,
    overlapped: bool,
    to_retry: Vec<TestId>,
    /// One of its tests made the run bail, so those after it count as never started.
    bailed: bool,
    /// The tests that its current process has run.
    in_process: Vec<TestId>,
    killed: bool,
}

struct RunningTest {
    test: TestId,
    since: Instant,
    next_notice: Duration,
}

impl Dispatcher<'_> {
    fn note_start(&mut self, id: JobId, suite: SuiteId) {
        let package = |suite: SuiteId| &self.plan[suite].target.package;
        let mut overlapped = false;
        for other in
            self.running.values_mut().filter(|other| package(other.suite) == package(suite))
        {
            (other.overlapped, overlapped) = (true, true);
        }
        self.running.insert(
            id,
            RunningJob {
                suite,
                current: None,
                overlapped,
                to_retry: vec![],
                bailed: false,
                in_process: vec![],
                killed: false,
            },
        );
    }

    fn receive(&mut self, id: JobId, message: Message) {
        let Some(job) = self.running.get_mut(&id) else { return };
        if matches!(message, Message::ProcessStarts | Message::Done) {
            let tests = std::mem::take(&mut job.in_process);
            if std::mem::take(&mut job.killed)
                && self.plan[job.suite].protocol != Protocol::Doctests
            {
                self.rows.lose_counts(tests);
            }
        }
        match message {
            Message::ProcessStarts => {}
            Message::ProcessKilled => job.killed = true,
            Message::Done => {
                job.to_retry.sort();
                self.queue.finish(id);
                self.queue.add(job.suite, &job.to_retry, Attempt::Retry);
                self.running.remove(&id);
            }
            Message::Output(bytes) => (self.observer)(Progress::Output(&bytes)),
            Message::Running(test) if job.current.as_ref().is_some_and(|now| now.test == test) => {}
            Message::Running(test) => {
                job.current =
                    Some(RunningTest { test, since: Instant::now(), next_notice: SLOW_AFTER });
            }
            _ if job.bailed => {}
            Message::ProcessFault(fault) => {
                self.rows.add_fault(job.suite, *fault, self.observer);
                self.went_red();
            }
            Message::Attempted { test, result, company, next } => {
                job.current.take_if(|now| now.test == test);
                job.in_process.extend((result.attempts() > 0).then_some(test));
                let row = Row { company, overlapped: job.overlapped, ..Row::new(*result) };
                match self.rows.add_attempt(test, row, next, self.observer) {
                    Fate::Green => {}
                    Fate::Retry => job.to_retry.extend((next == Next::ByPolicy).then_some(test)),
                    Fate::Red => {
                        job.bailed = self.context.policy.bail() && next == Next::ByPolicy;
                        self.went_red();
                    }
                }
            }
        }
    }

    fn went_red(&self) {
        if self.context.policy.bail() && !self.context.stop.is_interrupted() {
            self.context.stop.bail();
        }
    }

    fn tick(&mut self) {
        let mut current: Vec<_> =
            self.running.values_mut().filter_map(|job| job.current.as_mut()).collect();
        current.sort_by_key(|running| running.since);
        for (rank, running) in current.into_iter().enumerate() {
            let (test, elapsed) = (&self.plan[running.test], running.since.elapsed());
            if rank == 0 {
                (self.observer)(Progress::Waiting { name: &test.name, elapsed });
            }
            if elapsed >= running.next_notice {
                running.next_notice *= 2;
                let suite = &self.plan[test.suite].target.suite;
                (self.observer)(Progress::Slow { suite, name: &test.name, elapsed });
            }
        }
    }
}

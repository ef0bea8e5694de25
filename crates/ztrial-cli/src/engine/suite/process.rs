//! Follows one process of a ztrial suite through its events.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ztrial_schema::suite::{Request, RequestedTest};
use ztrial_schema::{Event, EventKind, TestResult};

use super::output::SplitOutput;
use super::{Pace, Pending, report};
use crate::engine::notes::{self, EventFile};
use crate::engine::supervise::Watch;
use crate::engine::worker::Worker;
use crate::engine::{Ending, verdict};
use crate::plan::TestId;

/// How long past a deadline the suite has to report the timeout itself.
const KILL_AFTER: Duration = Duration::from_secs(2);

/// An attempt that has started.
pub(super) struct Flight {
    pub(super) name: String,
    pub(super) test: Option<TestId>,
    pub(super) since: Instant,
    pub(super) retries_left: u32,
    pub(super) output: String,
    limit: Duration,
    /// Some of the suite's code ran for it, if only a hook.
    attempted: bool,
    notes: Vec<EventKind>,
}

/// What is left to explain once a process has ended.
pub(super) struct Remains {
    pub(super) ending: Ending,
    pub(super) flights: Vec<Flight>,
    /// What it printed outside its tests.
    pub(super) output: String,
    /// Some attempt came to its end.
    pub(super) progressed: bool,
}

pub(super) struct SuiteProcess<'a> {
    worker: &'a Worker<'a>,
    pending: &'a mut Pending,
    by_name: HashMap<&'a str, TestId>,
    output: SplitOutput,
    flights: Vec<Flight>,
    /// Attempts that have a row, and wait for the end of their output.
    landed: VecDeque<(Flight, TestResult, Option<u32>)>,
    progressed: bool,
}

impl<'a> SuiteProcess<'a> {
    pub(super) fn run(worker: &'a Worker<'a>, pending: &'a mut Pending, pace: Pace) -> Remains {
        let by_name = pending.keys().map(|&test| (&*worker.plan[test].name, test)).collect();
        let (output, flights, landed, progressed) = Default::default();
        let mut process = Self { worker, pending, by_name, output, flights, landed, progressed };
        let ending = match process.supervise(pace).unwrap_or_else(Ending::Failed) {
            // Name the test's own limit, and not what was left of the grace after it.
            Ending::TimedOut(limit) => {
                Ending::TimedOut(process.flights.iter().map(|it| it.limit).max().unwrap_or(limit))
            }
            ending => ending,
        };
        process.report_landed(false);
        let Self { mut output, mut flights, progressed, .. } = process;
        flights.iter_mut().for_each(|flight| flight.output = output.take_open(&flight.name));
        Remains { ending, flights, output: output.take_outside(), progressed }
    }

    fn supervise(&mut self, pace: Pace) -> io::Result<Ending> {
        let (worker, context) = (self.worker, self.worker.context);
        let mut request = context.scratch_file()?;
        let tests = self.pending.iter().map(|(&test, &retries)| {
            let test = &worker.plan[test];
            RequestedTest::new(&test.name, test.settings.overridden.timeout, retries)
        });
        request.write_all(&serde_json::to_vec(&Request::new(tests.collect()))?)?;

        let mut command = worker.command();
        command.args(context.policy.suite_args()).args(&context.harness_args);
        command.arg("--ztrial-request").arg(request.path());
        if pace == Pace::OneAtATime
            || self.pending.keys().any(|&test| worker.plan[test].settings.group.is_some())
        {
            command.arg("--test-threads=1");
        }
        let mut events = EventFile::attach(context.scratch_file()?, &mut command);
        let (mut request, mut unreadable) = (Some(request), None);
        let marked = !context.policy.flags.harness.no_capture;
        let ending = worker.supervise(command, context.policy.process_timeout(), |bytes, watch| {
            // A bail withdraws the request, so that the suite still runs its `after_all` hooks.
            watch.outlasts_bail = true;
            request.take_if(|_| context.stop.has_bailed());
            if marked {
                self.output.push(bytes);
            }
            match events.read(worker.event_source(watch)) {
                Err(error) => unreadable = Some(error.to_string()),
                Ok(events) => events.into_iter().for_each(|event| match event {
                    Ok(event) => self.take_in(event, watch),
                    Err(error) => unreadable = Some(error.to_string()),
                }),
            }
            self.report_landed(marked);
            ControlFlow::Continue(())
        });
        if let Some(cause) = unreadable {
            worker.process_fault(verdict::protocol_fault(notes::unreadable(&cause), String::new()));
        }
        Ok(ending)
    }

    fn take_in(&mut self, event: Event, watch: &mut Watch) {
        let is_subject = |flight: &Flight| event.test().is_none_or(|test| flight.name == test);
        let subject = self.flights.iter().rposition(is_subject);
        match event.into_kind() {
            EventKind::Started { name, retries_left, deadline_ms, .. } => {
                let mut flight = self.take_flight(&name);
                flight.attempted = true;
                (flight.retries_left, flight.limit) =
                    (retries_left, Duration::from_millis(deadline_ms));
                let others = if self.flights.is_empty() { Duration::ZERO } else { watch.left() };
                watch.restart(flight.limit.saturating_add(KILL_AFTER).max(others));
                flight.test.into_iter().for_each(|test| self.worker.running(test));
                self.flights.push(flight);
            }
            EventKind::Retrying { result } => self.land(*result, true, watch),
            EventKind::Finished { result } => self.land(*result, false, watch),
            // The suite's own row says whether its test was unavailable.
            EventKind::Unavailable { fatal: false, .. } => {}
            note => subject.into_iter().for_each(|at| self.flights[at].notes.push(note.clone())),
        }
    }

    fn take_flight(&mut self, name: &str) -> Flight {
        match self.flights.iter().position(|flight| flight.name == name) {
            Some(at) => self.flights.remove(at),
            None => Flight {
                name: name.to_owned(),
                test: self.by_name.get(name).copied(),
                since: Instant::now(),
                retries_left: 0,
                output: String::new(),
                limit: Duration::ZERO,
                attempted: false,
                notes: Vec::new(),
            },
        }
    }

    fn land(&mut self, row: TestResult, will_retry: bool, watch: &mut Watch) {
        let flight = self.take_flight(row.name());
        if !will_retry {
            self.by_name.remove(row.name());
        }
        if self.flights.is_empty() {
            watch.restart(self.worker.context.policy.process_timeout());
        }
        self.progressed |= flight.test.is_some();
        let retries_left = will_retry.then_some(flight.retries_left);
        self.landed.push_back((flight, row, retries_left));
    }

    /// An event can be read before the output that was printed ahead of it.
    fn report_landed(&mut self, await_output: bool) {
        while let Some((flight, ..)) = self.landed.front() {
            let output = self.output.take_ended(&flight.name);
            let Some((mut flight, row, retries_left)) =
                self.landed.pop_front_if(|_| output.is_some() || !await_output)
            else {
                break;
            };
            let row = flight.complete(row.with_output(output.filter(|text| !text.is_empty())));
            report(self.worker, self.pending, flight.test, row, retries_left);
        }
    }
}

impl Flight {
    /// Adds to `row` what the events said of this attempt.
    pub(super) fn complete(&mut self, row: TestResult) -> TestResult {
        self.notes.drain(..).fold(row.with_attempts(self.attempted.into()), notes::apply_one)
    }
}

//! Follows one process of a ztrial suite through its events.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ztrial_schema::{Event, EventKind, TestResult};

use super::output::SplitOutput;
use super::pending::Pending;
use crate::harness::job::{Job, Launch};
use crate::harness::notes::{self, EventFile};
use crate::model::{Attempt, Ending, TestId};
use crate::process::Watch;

/// How long past a deadline the suite has to report the timeout itself.
const KILL_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Concurrency {
    AsTheSuiteAsks,
    OneAtATime,
}

/// An attempt that has started.
pub(super) struct Flight {
    pub(super) name: String,
    pub(super) test: Option<TestId>,
    pub(super) since: Instant,
    pub(super) retries_left: u32,
    pub(super) output: String,
    limit: Duration,
    /// Some of the suite's code ran for it, if only a hook.
    was_attempted: bool,
    notes: Vec<EventKind>,
}

/// An attempt that has its result, and waits for the end of its output.
struct Landing {
    flight: Flight,
    result: TestResult,
    will_retry: bool,
}

/// What is left to explain once a process has ended.
pub(super) struct Remains {
    pub(super) ending: Ending,
    pub(super) flights: Vec<Flight>,
    /// What it printed outside its tests.
    pub(super) output: String,
    /// Some attempt came to its end.
    pub(super) has_progressed: bool,
}

pub(super) struct SuiteProcess<'a> {
    job: &'a Job<'a>,
    pending: &'a mut Pending,
    by_name: HashMap<&'a str, TestId>,
    output: SplitOutput,
    flights: Vec<Flight>,
    landings: VecDeque<Landing>,
    has_progressed: bool,
}

impl<'a> SuiteProcess<'a> {
    pub(super) fn run(
        job: &'a Job<'a>,
        pending: &'a mut Pending,
        concurrency: Concurrency,
    ) -> Remains {
        let mut process = Self {
            job,
            by_name: pending.tests().map(|test| (job.name(test), test)).collect(),
            pending,
            output: SplitOutput::default(),
            flights: Vec::new(),
            landings: VecDeque::new(),
            has_progressed: false,
        };
        let ending = match process.supervise(concurrency) {
            // Name the test's own limit, and not what was left of the grace after it.
            Ok(Ending::TimedOut(limit)) => {
                let own_limit = process.flights.iter().map(|flight| flight.limit).max();
                Ending::TimedOut(own_limit.unwrap_or(limit))
            }
            Ok(ending) => ending,
            Err(error) => job.launcher.scratch_trouble(&error),
        };
        process.report_landings(false);
        let Self { mut output, mut flights, has_progressed, .. } = process;
        for flight in &mut flights {
            flight.output = output.take_open(&flight.name);
        }
        Remains { ending, flights, output: output.take_outside(), has_progressed }
    }

    fn supervise(&mut self, concurrency: Concurrency) -> io::Result<Ending> {
        let job = self.job;
        let policy = job.policy();
        let scratch = job.launcher.scratch();
        let request = scratch.write("request", &serde_json::to_vec(&self.pending.request(job))?)?;

        let mut command = job.command();
        command.args(policy.suite_args()).args(policy.batch_args());
        command.arg("--ztrial-request").arg(request.path());
        let is_in_a_group =
            self.pending.tests().any(|test| job.plan[test].settings.group.is_some());
        if concurrency == Concurrency::OneAtATime || is_in_a_group {
            command.arg("--test-threads=1");
        }
        let mut events = EventFile::attach(scratch, &mut command)?;

        let mut request = Some(request);
        let has_marks = !policy.options.no_capture;
        let launch = Launch::new(command, policy.process_timeout(), "run the tests");
        let ending = job.supervise(launch, |bytes, watch| {
            // A bail withdraws the request, so that the suite still runs its `after_all` hooks.
            request.take_if(|_| job.launcher.stop.has_bailed() || watch.is_overdue);
            if has_marks {
                self.output.push(bytes);
            }
            if watch.is_overdue {
                return ControlFlow::Continue(());
            }
            for event in events.read(job.event_source(watch)) {
                self.take_in(event, watch);
            }
            self.report_landings(has_marks);
            ControlFlow::Continue(())
        });
        if let Some(fault) = events.fault() {
            job.process_fault(fault);
        }
        Ok(ending)
    }

    fn take_in(&mut self, event: Event, watch: &mut Watch) {
        let is_subject = |flight: &Flight| event.test().is_none_or(|test| flight.name == test);
        let subject = self.flights.iter().rposition(is_subject);
        match event.into_kind() {
            EventKind::Started { name, retries_left, deadline_ms, .. } => {
                self.start(&name, retries_left, Duration::from_millis(deadline_ms), watch);
            }
            EventKind::Retrying { result } => self.land(*result, true, watch),
            EventKind::Finished { result } => self.land(*result, false, watch),
            // The suite's own row says whether its test was unavailable.
            EventKind::Unavailable { fatal: false, .. } => {}
            note => {
                if let Some(at) = subject {
                    self.flights[at].notes.push(note);
                }
            }
        }
    }

    fn start(&mut self, name: &str, retries_left: u32, limit: Duration, watch: &mut Watch) {
        let flight = Flight { retries_left, limit, was_attempted: true, ..self.take_flight(name) };
        let left_to_others =
            if self.flights.is_empty() { Duration::ZERO } else { watch.time_left() };
        watch.restart(limit.saturating_add(KILL_AFTER).max(left_to_others));
        if let Some(test) = flight.test {
            self.job.running(test);
        }
        self.flights.push(flight);
    }

    fn land(&mut self, result: TestResult, will_retry: bool, watch: &mut Watch) {
        let flight = self.take_flight(result.name());
        if !will_retry {
            self.by_name.remove(result.name());
        }
        if self.flights.is_empty() {
            watch.restart(self.job.policy().process_timeout());
        }
        self.has_progressed |= flight.test.is_some();
        self.landings.push_back(Landing { flight, result, will_retry });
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
                was_attempted: false,
                notes: Vec::new(),
            },
        }
    }

    /// An event can be read before the output that was printed ahead of it.
    fn report_landings(&mut self, awaits_output: bool) {
        while let Some(landing) = self.landings.front() {
            let output = self.output.take_ended(&landing.flight.name);
            let is_ready = output.is_some() || !awaits_output;
            let Some(Landing { mut flight, result, will_retry }) =
                self.landings.pop_front_if(|_| is_ready)
            else {
                break;
            };
            let result = result
                .with_output(output.filter(|text| !text.is_empty()))
                .with_attempts(flight.was_attempted.into());
            let may_bail = self.job.policy().options.failure_limit().is_some();
            let attempt = flight.complete(Attempt::of_suite(result, may_bail));
            let retries_left = will_retry.then_some(flight.retries_left);
            self.pending.report(self.job, flight.test, attempt, retries_left);
        }
    }
}

impl Flight {
    /// Adds to `attempt` what the events said of it.
    pub(super) fn complete(&mut self, attempt: Attempt) -> Attempt {
        self.notes.drain(..).fold(attempt, notes::apply)
    }
}

//! Follows one libtest process that runs its tests one at a time.
//!
//! Verdicts and the clock follow the log. If the process ends early, the first test without a
//! record is blamed, whatever the exit code.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ztrial_schema::{Event, EventWriter};

use super::choking;
use super::filters::Filters;
use super::halt::Halt;
use super::log::{Log, Record};
use super::log_watch::LogWatch;
use super::talkative;
use crate::harness::capture::Capture;
use crate::harness::job::{Job, Launch, Position};
use crate::harness::lost_log;
use crate::harness::notes::{EventFile, Notes};
use crate::harness::transcript::{
    LOG_WARNING, Occurrence, Transcript, announced_count, without_verdict,
};
use crate::model::{Attempt, Ending, Mark, TestId};
use crate::process::{GatedLog, OutputRoute, Watch};

/// This is the older spelling, which crates that rerun the test binary know.
const NO_CAPTURE: &str = "--nocapture";
pub(in crate::harness) const ONE_AT_A_TIME: [&str; 3] =
    ["--test-threads=1", NO_CAPTURE, "--color=never"];

/// What a process left unreported.
#[derive(Default)]
pub(super) struct Remains {
    /// Tests that may have failed only because their output was refused.
    pub(super) choked: Vec<TestId>,
    pub(super) interruption: Option<Interruption>,
}

pub(super) enum Interruption {
    Death(Box<Death>),
    /// From the test at this position on, the log is not what libtest writes.
    Garbled(usize),
    /// For the sake of a bail, the process was ended before the test at this position.
    Halted(usize),
}

/// The process ended while the test at `position` had no record.
pub(super) struct Death {
    pub(super) position: usize,
    pub(super) attempt: Attempt,
    pub(super) ending: Ending,
    pub(super) batch: Option<Arc<[TestId]>>,
    /// libtest itself may have failed, on a write to a pipe that was full.
    pub(super) may_have_choked: bool,
    /// The test may have finished, and libtest then found its log gone.
    pub(super) may_have_lost_log: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Verdicts,
    /// Only how the process ends is wanted, so no attempt is reported.
    Trial,
}

struct Logged {
    record: Record,
    /// The length of the log while the test ran, which its events give.
    offset: u64,
    duration: Duration,
}

pub(super) struct Batch<'a> {
    job: &'a Job<'a>,
    tests: Arc<[TestId]>,
    route: OutputRoute,
    purpose: Purpose,
    /// libtest holds the output of its one test, and prints it only after a failure.
    is_held: bool,
    log_file: GatedLog,
    log: Log,
    is_garbled: bool,
    log_watch: LogWatch,
    halt: Halt,
    notes: Notes<Option<u64>>,
    transcript: Transcript,
    may_have_refused_output: bool,
    /// What came before the first test, once that has started.
    preamble: Option<String>,
    logged: Vec<Logged>,
    /// How many tests have been passed on. A logged test waits for the end of its output.
    reported: usize,
    /// The position of the test whose time limit is running, and since when.
    timed: Option<usize>,
    timed_since: Instant,
    remains: Remains,
}

impl<'a> Batch<'a> {
    /// Runs `tests`, and reports those that get a verdict.
    pub(super) fn run(
        job: &'a Job<'a>,
        filters: &Filters<'_>,
        tests: &[TestId],
        route: OutputRoute,
    ) -> Remains {
        Self::try_run(job, filters, tests, route, Purpose::Verdicts).unwrap_or_else(|error| {
            let trouble = job.launcher.scratch_trouble(&error);
            job.give_up(Attempt::process_fault(&trouble, "", String::new()), tests);
            Remains::default()
        })
    }

    /// Runs a test only to see whether it leaves the log without its record.
    pub(super) fn loses_log(job: &Job<'_>, filters: &Filters<'_>, test: TestId) -> bool {
        let remains = Batch::try_run(job, filters, &[test], OutputRoute::Pipe, Purpose::Trial);
        let interruption = remains.ok().and_then(|remains| remains.interruption);
        matches!(interruption, Some(Interruption::Death(death)) if death.may_have_lost_log)
    }

    fn try_run(
        job: &'a Job<'a>,
        filters: &Filters<'_>,
        tests: &[TestId],
        route: OutputRoute,
        purpose: Purpose,
    ) -> io::Result<Remains> {
        let scratch = job.launcher.scratch();
        let log_file = GatedLog::new(scratch)?;
        let mut command = job.command();
        let is_held = matches!(tests, [only] if job.plan.holds_output_of(*only));
        let mut flags = ONE_AT_A_TIME.to_vec();
        if is_held {
            flags.retain(|&flag| flag != NO_CAPTURE);
        }
        command.args(flags);
        command.arg("--logfile").arg(log_file.door());
        command.args(job.policy().batch_args()).args(filters.args_for(tests));
        command.env(EventWriter::LOG_VARIABLE, log_file.path());
        let notes = Notes::new(EventFile::attach(scratch, &mut command)?, Event::log_length);
        let mut batch = Self {
            job,
            tests: tests.into(),
            route,
            purpose,
            is_held,
            log_file,
            log: Log::default(),
            is_garbled: false,
            log_watch: LogWatch::default(),
            halt: Halt::new(job, tests.len()),
            notes,
            transcript: Transcript::default(),
            may_have_refused_output: false,
            preamble: None,
            logged: Vec::new(),
            reported: 0,
            timed: None,
            timed_since: Instant::now(),
            remains: Remains::default(),
        };
        let why = match (purpose, route) {
            (Purpose::Trial, _) => "see whether the log is lost again by one of the tests".into(),
            (_, OutputRoute::File) => "run, with its output in a file, one of the tests".into(),
            _ => format!("run {} of the tests", tests.len()),
        };
        let log = Some(batch.log_file.path().to_owned());
        let launch =
            Launch { route, log, ..Launch::new(command, job.policy().process_timeout(), &why) };
        let ending = job.supervise(launch, |output, watch| batch.observe(output, watch));
        batch.conclude(ending);
        Ok(batch.remains)
    }

    /// `output` was read before this call, so each marker in it has its records in the log by now.
    fn observe(&mut self, output: &[u8], watch: &mut Watch) -> ControlFlow<()> {
        self.transcript.push(output);
        if watch.is_overdue {
            return self.follow_overdue();
        }
        self.halt.fit(watch.pid, self.log_file.path(), self.job, &self.tests);
        self.may_have_refused_output = watch.may_have_refused_output;
        let logged_before_read = self.logged.len();
        self.is_garbled = !self.read_log();
        watch.is_awaited = self.log_file.is_awaited();
        self.notes.refresh(self.job.event_source(watch));

        // A file may hold more output than one read returns, so its markers can come much later.
        let is_behind = self.route == OutputRoute::File && !output.is_empty();
        let overdue_markers = if is_behind { 0 } else { logged_before_read };
        self.report_finished(overdue_markers);
        let next_marker = self.reported + usize::from(self.preamble.is_some());
        if next_marker < self.tests.len() {
            if self.transcript.has_start_of(self.name(next_marker)) {
                self.log_watch.note_overtaken(self.reported);
            }
            self.transcript.settle_before(self.name(next_marker));
        } else {
            self.transcript.settle_before_trailer();
        }
        self.restart_clock(watch);
        let current = self.logged.len();
        self.log_watch.set_blind(self.reported < current && current < self.tests.len());
        let is_unlogged = self.log_watch.is_lost(current, &self.log_file);
        let has_bailed = self.job.launcher.stop.has_bailed();
        if self.is_garbled
            || is_unlogged
            || (has_bailed && self.halt.is_due(current, self.tests.len()))
        {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// A test that has timed out may survive being asked to end. The tests after it must not run.
    fn follow_overdue(&mut self) -> ControlFlow<()> {
        let mut logged_since = Vec::new();
        match self.log_file.read(&mut logged_since) {
            Ok(()) if logged_since.is_empty() => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    }

    /// Returns whether the log is as it should be.
    fn read_log(&mut self) -> bool {
        if self.log_file.read(&mut self.log.bytes).is_err() {
            return false;
        }
        while self.logged.len() < self.tests.len() {
            let position = self.logged.len();
            let offset = self.log.offset();
            let Ok(record) = self.log.next(self.name(position)) else { return false };
            let Some(record) = record else { break };
            // A test that began and ended between two reads took too little time to measure.
            let was_timed = self.timed == Some(position);
            let duration = if was_timed { self.timed_since.elapsed() } else { Duration::ZERO };
            self.logged.push(Logged { record, offset, duration });
        }
        true
    }

    fn restart_clock(&mut self, watch: &mut Watch) {
        let current = self.logged.len();
        let has_begun = self.preamble.is_some() || current > 0;
        if !has_begun || self.timed == Some(current) {
            return;
        }
        self.timed = Some(current);
        self.timed_since = Instant::now();
        match self.tests.get(current) {
            Some(&test) => {
                self.job.running(test);
                watch.restart(self.job.plan[test].settings.timeout);
            }
            None => watch.restart(self.job.policy().process_timeout()),
        }
    }

    /// Passes on each logged test whose output has ended, apart from the last of the batch.
    /// The first `overdue` tests' markers would have come by now, unless stdout was closed.
    fn report_finished(&mut self, overdue: usize) {
        if self.preamble.is_none() {
            let before = self.transcript.cut_at_start_of(self.name(0), Occurrence::First);
            self.preamble = before.map(Capture::into_text).or((overdue > 0).then(String::new));
        }
        let reportable = self.logged.len().min(self.tests.len() - 1);
        while self.preamble.is_some() && self.reported < reportable {
            let has_failed = matches!(self.logged[self.reported].record, Record::Failed(_));
            // A forged marker must not cut a failure's message off.
            let occurrence = if has_failed { Occurrence::AfterFailure } else { Occurrence::First };
            let next = self.reported + 1;
            let output = match self.transcript.cut_at_start_of(self.name(next), occurrence) {
                Some(output) => output,
                None if overdue <= next => break,
                None if has_failed => self.transcript.take_rest(),
                None => Capture::default(),
            };
            self.report(self.next_attempt(output));
        }
    }

    /// The attempt of the first logged test that has not been passed on.
    fn next_attempt(&self, output: Capture) -> Attempt {
        let name = self.name(self.reported);
        let Logged { record, duration, .. } = &self.logged[self.reported];
        if talkative::is_worth_holding(&output) {
            self.job.talkative(self.tests[self.reported]);
        }
        let attempt = match record {
            Record::Passed => Attempt::passed(name, without_verdict(output)),
            Record::Failed(why) if self.is_held => {
                let text = talkative::without_heading(&output.into_text(), name);
                Attempt::failed(name, why.clone(), text)
            }
            Record::Failed(why) => Attempt::failed(name, why.clone(), without_verdict(output)),
            Record::Ignored => Attempt::ignored(name, None),
        };
        attempt.lasting(*duration)
    }

    fn report(&mut self, attempt: Attempt) {
        let test = self.tests[self.reported];
        let offset = self.logged[self.reported].offset;
        let attempt = self.notes.apply(&Some(offset), attempt);
        let is_piped = self.route == OutputRoute::Pipe;
        if is_piped && choking::may_explain(&attempt, self.may_have_refused_output) {
            self.remains.choked.push(test);
        } else if self.purpose == Purpose::Verdicts {
            // What the process does as it exits falls to its last test.
            let end = if self.reported + 1 == self.tests.len() { Mark::MAX } else { offset };
            self.job.attempted_at(
                Position { batch: self.company(), stretch: offset..=end },
                test,
                attempt,
            );
        }
        self.reported += 1;
    }

    /// Accounts for the end of the process.
    fn conclude(&mut self, ending: Ending) {
        if !self.logged.is_empty() {
            // No more markers will come.
            self.report_finished(self.tests.len());
        }
        if let Some(fault) = self.notes.fault() {
            self.job.process_fault(fault);
        }
        let has_begun = self.preamble.is_some();
        let preamble =
            self.preamble.take().unwrap_or_else(|| self.transcript.take_rest().into_text());
        let preamble = preamble.replacen(LOG_WARNING, "", 1);
        let announced = preamble.lines().rev().find_map(announced_count);
        let asked = self.tests.len();

        if let Some(count) = announced.filter(|&count| count != asked) {
            let message = format!("the binary was asked for {asked} of its tests, but ran {count}");
            let fault = Attempt::protocol_fault(message, preamble);
            self.job.give_up(fault, &self.tests[self.reported..]);
        } else if self.is_garbled {
            self.remains.interruption = Some(Interruption::Garbled(self.reported));
        } else if self.logged.len() == asked {
            self.conclude_complete(&ending);
        } else if self.halt.has_ended_process() {
            self.remains.interruption = Some(Interruption::Halted(self.reported));
        } else if has_begun || announced.is_some() {
            self.conclude_death(ending);
        } else if ending != Ending::Stopped {
            let ending = self.job.launcher.or_scratch_trouble(ending);
            let fault = Attempt::process_fault(&ending, "before its first test", preamble);
            self.job.give_up(fault, &self.tests);
        }
    }

    /// Every test has a record, so the exit code must be the one that they call for.
    fn conclude_complete(&mut self, ending: &Ending) {
        let has_failure = self.logged.iter().any(|test| matches!(test.record, Record::Failed(_)));
        let output = if has_failure && self.is_held {
            self.transcript.take_before_failed_names()
        } else {
            self.transcript.take_before_trailer(has_failure.then_some("failures"))
        };
        let trailer = self.transcript.take_rest().into_text();
        let attempt = self.next_attempt(output);
        let expected = if has_failure { Ending::PANIC } else { Ending::SUCCESS };
        // libtest gives up when a full pipe refuses its closing text. The log is whole by then.
        let has_choked = self.may_have_refused_output
            && *ending == Ending::PANIC
            && !trailer.contains("finished in");
        let has_runner = self.job.suite.target.has_runner;

        if *ending == expected || *ending == Ending::Stopped || has_choked {
            self.report(attempt);
        } else if has_runner && has_failure {
            // A runner may have an exit code of its own for a failure.
            self.report(attempt);
        } else if has_runner {
            // A runner such as Valgrind has found fault with the one test of the process.
            let output = attempt.result.output().unwrap_or_default().to_owned() + &trailer;
            let fault = Attempt::process_fault(ending, "after the test", output);
            self.report(fault.named(self.name(self.reported)).lasting(self.timed_since.elapsed()));
        } else {
            self.job.process_fault(Attempt::process_fault(ending, "after its last test", trailer));
            self.report(attempt);
        }
    }

    fn conclude_death(&mut self, ending: Ending) {
        let position = self.reported;
        let mut output = self.transcript.take_rest().into_text();
        if self.is_held {
            output.insert_str(0, talkative::OUTPUT_IS_LOST);
        }
        let has_gone_on =
            self.log_watch.may_have_gone_past(position) || output.contains("\ntest result: ");
        // A test that really hangs is not worth waiting for twice.
        let has_ended_later =
            has_gone_on && !matches!(ending, Ending::TimedOut(_) | Ending::Stopped);
        let attempt = if ending == Ending::Abandoned {
            let message = "the process went on without libtest's log, and so without a verdict";
            Attempt::protocol_fault(message.into(), output).named(self.name(position))
        } else {
            Attempt::died(self.name(position), &ending, output)
        };
        let attempt = attempt.lasting(self.timed_since.elapsed());
        self.remains.interruption = Some(Interruption::Death(Box::new(Death {
            position,
            attempt: self.notes.apply(&Some(self.log.offset()), attempt),
            batch: self.company(),
            may_have_choked: self.may_have_refused_output && ending == Ending::PANIC,
            may_have_lost_log: lost_log::may_explain(&ending) || has_ended_later,
            ending,
        })));
    }

    /// The whole batch, if tests ran before the one that is reported next.
    fn company(&self) -> Option<Arc<[TestId]>> {
        (self.reported > 0).then(|| Arc::clone(&self.tests))
    }

    fn name(&self, position: usize) -> &'a str {
        self.job.name(self.tests[position])
    }
}

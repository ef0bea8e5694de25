//! Runs many tests in one libtest process, one at a time.
//!
//! Verdicts and the clock follow libtest's log. If the process ends early, the first test without
//! a record is blamed, whatever the exit code, and a new process takes the tests after it.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ztrial_schema::{EventWriter, TestError, TestResult};

use super::batch_selection::filter_args;
use super::libtest_log::{Garbled, LibtestLog, Record};
use super::notes::{EventFile, Notes};
use super::supervise::Watch;
use super::transcript::{LOG_WARNING, Occurrence, Transcript, announced_count, without_verdict};
use super::worker::Worker;
use super::{Capture, Ending, single, verdict};
use crate::plan::TestId;

/// `--nocapture` is the older spelling, which crates that rerun the test binary know.
pub(super) const ONE_AT_A_TIME: [&str; 3] = ["--test-threads=1", "--nocapture", "--color=never"];

pub(super) fn run(worker: &Worker<'_>, mut tests: &[TestId]) {
    while !tests.is_empty() && !worker.context.stop.is_requested() {
        let judged = run_process(worker, tests).unwrap_or_else(|error| {
            worker
                .give_up(verdict::process_fault(&Ending::Failed(error), "", String::new()), tests);
            tests.len()
        });
        tests = &tests[judged..];
    }
}

/// Returns how many of `tests` are dealt with: at least one.
fn run_process(worker: &Worker<'_>, tests: &[TestId]) -> io::Result<usize> {
    let context = worker.context;
    let log = LibtestLog::new(context.scratch_file()?);
    let mut command = worker.command();
    command.args(ONE_AT_A_TIME).arg("--logfile").arg(log.path()).args(&context.harness_args);
    let name = |&test: &TestId| worker.plan[test].name.as_str();
    let others = || {
        let selected = worker.suite.tests.iter().filter(|test| tests.binary_search(test).is_err());
        selected.map(name).chain(worker.suite.unselected.iter().map(String::as_str)).collect()
    };
    command.args(filter_args(tests.iter().map(name).collect(), others));
    command.env(EventWriter::LOG_VARIABLE, log.path());
    let notes = Notes::new(EventFile::attach(context.scratch_file()?, &mut command));
    let mut batch = Batch {
        worker,
        tests: tests.into(),
        log,
        notes,
        transcript: Transcript::default(),
        preamble: None,
        logged: Vec::new(),
        reported: 0,
        timed: None,
        since: Instant::now(),
        garbled: false,
    };
    let limit = context.policy.process_timeout();
    let ending = worker.supervise(command, limit, |output, watch| batch.observe(output, watch));
    Ok(batch.conclude(&ending))
}

struct Logged {
    record: Record,
    offset: u64,
    duration: Duration,
}

struct Batch<'a> {
    worker: &'a Worker<'a>,
    tests: Arc<[TestId]>,
    log: LibtestLog,
    notes: Notes,
    transcript: Transcript,
    /// What came before the first test, once that has started.
    preamble: Option<String>,
    logged: Vec<Logged>,
    /// How many tests have been passed on. A logged test waits for the end of its output.
    reported: usize,
    /// The position in `tests` whose time limit is running.
    timed: Option<usize>,
    since: Instant,
    garbled: bool,
}

impl<'a> Batch<'a> {
    fn name(&self, position: usize) -> &'a str {
        &self.worker.plan[self.tests[position]].name
    }

    /// `output` was read before this call, so each marker in it has its records in the log by now.
    fn observe(&mut self, output: &[u8], watch: &mut Watch) -> ControlFlow<()> {
        self.transcript.push(output);
        let logged_before_read = self.logged.len();
        self.garbled = self.read_log().is_err();
        self.notes.refresh(self.worker.event_source(watch));
        self.report_finished(logged_before_read);
        match self.reported + usize::from(self.preamble.is_some()) {
            next if next < self.tests.len() => self.transcript.settle_before(self.name(next)),
            _ => self.transcript.settle_before_trailer(),
        }

        let current = self.logged.len();
        if (self.preamble.is_some() || current > 0) && self.timed != Some(current) {
            (self.timed, self.since) = (Some(current), Instant::now());
            let test = self.tests.get(current).inspect(|&&test| self.worker.running(test));
            let limit = test.map(|&test| self.worker.plan[test].settings.timeout);
            watch.restart(limit.unwrap_or(self.worker.context.policy.process_timeout()));
        }
        if self.garbled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn read_log(&mut self) -> Result<(), Garbled> {
        self.log.refresh().map_err(|_| Garbled)?;
        while self.logged.len() < self.tests.len() {
            let (position, offset) = (self.logged.len(), self.log.offset());
            let Some(record) = self.log.next(self.name(position))? else { break };
            // A test that began and ended between two reads took too little time to measure.
            let duration = (self.timed == Some(position)).then(|| self.since.elapsed());
            self.logged.push(Logged { record, offset, duration: duration.unwrap_or_default() });
        }
        Ok(())
    }

    /// Passes on each logged test whose output has ended, apart from the last of the batch.
    /// The first `overdue` tests' markers would have come by now, unless stdout was closed.
    fn report_finished(&mut self, overdue: usize) {
        if self.preamble.is_none() {
            let before = self.transcript.cut_at_start_of(self.name(0), Occurrence::First);
            self.preamble =
                before.or_else(|| (overdue > 0).then(Capture::default)).map(Capture::into_text);
        }
        while self.preamble.is_some() && self.reported < self.logged.len().min(self.tests.len() - 1)
        {
            let failed = matches!(self.logged[self.reported].record, Record::Failed(_));
            // A forged marker must not cut a failure's message off.
            let occurrence = if failed { Occurrence::AfterFailure } else { Occurrence::First };
            let next = self.reported + 1;
            let output = match self.transcript.cut_at_start_of(self.name(next), occurrence) {
                Some(output) => output,
                None if overdue <= next => break,
                None if failed => self.transcript.take_rest(),
                None => Capture::default(),
            };
            self.report_logged(output);
        }
    }

    fn report_logged(&mut self, output: Capture) {
        let (name, logged) = (self.name(self.reported), &self.logged[self.reported]);
        let row = match logged.record.clone() {
            Record::Passed => verdict::passed(name, without_verdict(output)),
            Record::Failed(why) => verdict::failed(name, why, without_verdict(output)),
            Record::Ignored(reason) => verdict::ignored(name, reason),
        };
        self.report(row.with_duration(logged.duration), logged.offset);
    }

    fn report(&mut self, row: TestResult, log_length: u64) {
        let company = (self.reported > 0).then(|| Arc::clone(&self.tests));
        let row = self.notes.apply(Some(log_length), row);
        self.worker.attempted(self.tests[self.reported], row, company);
        self.reported += 1;
    }

    /// Accounts for the process's end, and returns how many tests are dealt with.
    fn conclude(mut self, ending: &Ending) -> usize {
        let (worker, total) = (self.worker, self.tests.len());
        let intact = self.log.intact_length();
        if self.garbled || intact < self.log.offset() {
            self.conclude_without_log(intact);
            return total;
        }
        if !self.logged.is_empty() {
            self.report_finished(usize::MAX);
        }
        let stopped = matches!(ending, Ending::Stopped);
        if let Some(error) = self.notes.unreadable() {
            worker.process_fault(verdict::protocol_fault(error, String::new()));
        }
        let began = self.preamble.is_some();
        let preamble =
            self.preamble.take().unwrap_or_else(|| self.transcript.take_rest().into_text());
        let preamble = preamble.replacen(LOG_WARNING, "", 1);
        let announced = preamble.lines().rev().find_map(announced_count);

        if let Some(count) = announced.filter(|&count| count != total) {
            let message = format!("the binary was asked for {total} of its tests, but ran {count}");
            let fault = verdict::protocol_fault(TestError::new("Protocol", message), preamble);
            worker.give_up(fault, &self.tests[self.reported..]);
        } else if self.logged.len() == total {
            self.conclude_complete(ending);
        } else if stopped && !(began && worker.context.stop.is_interrupted()) {
            // The dispatcher gives the rest their rows.
        } else if !began && announced.is_none() {
            worker.give_up(
                verdict::process_fault(ending, "before its first test", preamble),
                &self.tests,
            );
        } else {
            let (name, output) =
                (self.name(self.reported), self.transcript.take_rest().into_text());
            let row = verdict::died(name, ending, output);
            self.report(row.with_duration(self.since.elapsed()), self.log.offset());
            return self.reported;
        }
        total
    }

    /// Something else wrote to the log, so the tests without a row run again without one.
    fn conclude_without_log(&self, intact: u64) {
        let relied_on = self.logged.get(self.reported).map_or(self.log.offset(), |it| it.offset);
        if intact < relied_on {
            let message = format!(
                "libtest's log was overwritten, so some verdicts of this suite may be wrong. If a \
                 test starts its binary with the same arguments, put `\"{}\" = \"libtest-mimic\"` \
                 under `[harnesses]` in ztrial.toml, which uses no log",
                self.worker.suite.target.suite
            );
            let error = TestError::new("Protocol", message);
            self.worker.process_fault(verdict::protocol_fault(error, String::new()));
        }
        self.tests[self.reported..].iter().for_each(|&test| single::run(self.worker, test));
    }

    /// Every test has a record, so the exit code must be the one that they call for.
    fn conclude_complete(&mut self, ending: &Ending) {
        let any_failed = self.logged.iter().any(|one| matches!(one.record, Record::Failed(_)));
        let output = self.transcript.take_before_trailer(any_failed);
        let explained = match ending {
            Ending::Exited(status) => status.code() == Some(if any_failed { 101 } else { 0 }),
            other => matches!(other, Ending::Stopped),
        };
        if !explained {
            let trailer = self.transcript.take_rest().into_text();
            self.worker.process_fault(verdict::process_fault(
                ending,
                "after its last test",
                trailer,
            ));
        }
        self.report_logged(output);
    }
}

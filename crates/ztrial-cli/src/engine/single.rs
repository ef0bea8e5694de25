//! Runs one test in a process that keeps no log.

use std::io;
use std::ops::ControlFlow;
use std::time::Instant;

use ztrial_schema::{Counts, TestError, TestResult};

use super::batch::ONE_AT_A_TIME;
use super::notes::{EventFile, Notes};
use super::transcript::{Occurrence, Transcript, without_verdict};
use super::worker::Worker;
use super::{Capture, Ending, verdict};
use crate::cargo::Harness;
use crate::plan::TestId;

pub(super) fn run(worker: &Worker<'_>, test: TestId) {
    let name = &worker.plan[test].name;
    worker.running(test);
    // libtest-mimic lists `[kind] name`. Before 0.8 it selects only by the bare name.
    let bare = name.strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.1));
    let mut filters = std::iter::once(&**name).chain(bare);
    let row = match filters.find_map(|filter| attempt(worker, test, filter).transpose()) {
        Some(Ok(row)) => row,
        Some(Err(error)) => verdict::died(name, &Ending::Failed(error), String::new()),
        None => {
            let error = TestError::new("Protocol", "the process ran no test of this name");
            verdict::protocol_fault(error, String::new()).with_name(name)
        }
    };
    if row.reason() != Some(verdict::CANCELLED) || worker.context.stop.is_interrupted() {
        worker.attempted(test, row, None);
    }
}

/// `None` if the harness found no test for `filter`.
fn attempt(worker: &Worker<'_>, test: TestId, filter: &str) -> io::Result<Option<TestResult>> {
    let (test, harness) = (&worker.plan[test], worker.suite.target.harness);
    let mut command = worker.command();
    if harness != Harness::Plain {
        command.args(if harness == Harness::Libtest {
            &ONE_AT_A_TIME[..]
        } else {
            &["--nocapture"]
        });
        if harness == Harness::Ztrial {
            // The run's retries are the dispatcher's, since the suite cannot report them from here.
            command.args(worker.context.policy.suite_args()).arg("--retries=0");
            let timeout = test.settings.overridden.timeout;
            command.args(timeout.map(|limit| format!("--timeout={}", limit.as_millis())));
        }
        command.args(&worker.context.harness_args).arg("--exact");
        command.args(filter.starts_with('-').then_some("--")).arg(filter);
    }
    let mut notes = Notes::new(EventFile::attach(worker.context.scratch_file()?, &mut command));
    let (mut capture, started) = (Capture::default(), Instant::now());
    let ending = worker.supervise(command, test.settings.timeout, |output, watch| {
        capture.push(output);
        notes.refresh(worker.event_source(watch));
        ControlFlow::Continue(())
    });
    if let Some(error) = notes.unreadable() {
        worker.process_fault(verdict::protocol_fault(error, String::new()));
    }
    let output = capture.into_text();
    let row = match harness {
        Harness::Plain if ending.is_success() => Some(verdict::passed(&test.name, output)),
        Harness::Plain => Some(verdict::exited_badly(&test.name, &ending, output)),
        _ => judge(&test.name, harness, &ending, output),
    };
    Ok(row.map(|row| notes.apply(None, row.with_duration(started.elapsed()))))
}

/// A pass needs both a successful exit and the harness's own word that a test passed.
fn judge(name: &str, harness: Harness, ending: &Ending, output: String) -> Option<TestResult> {
    let Some(counts) = closing_counts(&output).filter(|_| matches!(ending, Ending::Exited(_)))
    else {
        return Some(verdict::died(name, ending, output));
    };
    let own_output = || {
        if harness != Harness::Libtest {
            return output.clone();
        }
        let mut transcript = Transcript::default();
        transcript.push(output.as_bytes());
        transcript.cut_at_start_of(name, Occurrence::First);
        without_verdict(transcript.take_before_trailer(counts.failed > 0))
    };
    if counts.failed > 0 {
        Some(verdict::failed(name, explanation(name, harness, &output), own_output()))
    } else if !ending.is_success() {
        Some(verdict::process_fault(ending, "after the test", output).with_name(name))
    } else if counts.passed > 0 {
        Some(verdict::passed(name, own_output()))
    } else {
        (counts.skipped > 0).then(|| verdict::ignored(name, ignore_reason(&output)))
    }
}

/// Reads `test result: ok. 1 passed; 0 failed; 0 ignored; ...`.
fn closing_counts(output: &str) -> Option<Counts> {
    let line = output.rsplit_once("\ntest result: ")?.1.lines().next()?;
    let count = |word| {
        line.split(';').find_map(|part| part.strip_suffix(word)?.rsplit(' ').next()?.parse().ok())
    };
    let mut counts = Counts::default();
    (counts.passed, counts.failed, counts.skipped) =
        (count(" passed")?, count(" failed")?, count(" ignored")?);
    Some(counts)
}

/// What libtest says of a `should_panic` test in its closing text.
fn explanation(name: &str, harness: Harness, output: &str) -> Option<String> {
    let section = output.rsplit_once(&format!("\n---- {name} stdout ----\nnote: "))?.1;
    (harness == Harness::Libtest)
        .then(|| section.split("\n\nfailures:\n").next().unwrap_or(section).into())
}

/// libtest prints `ignored, REASON`, and libtest-mimic `ignored (REASON)`.
fn ignore_reason(output: &str) -> Option<String> {
    let rest = output.split_once("... ignored")?.1.rsplit_once("\n\ntest result: ")?.0;
    rest.strip_prefix(", ")
        .or_else(|| rest.strip_prefix(" (")?.strip_suffix(')'))
        .map(str::to_owned)
}

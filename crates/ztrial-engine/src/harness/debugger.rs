//! Runs one test under a debugger, which gets the terminal.
//!
//! A debugger's exit status says little of the test. So only a verdict that the test's own process
//! has written to a file can be a pass.

use std::fs;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use ztrial_schema::suite::{Request, RequestedTest};
use ztrial_schema::{Deadline, EventKind};

use super::doctest;
use super::job::{Job, Next};
use super::libtest::ONE_AT_A_TIME;
use super::notes::{EventFile, Notes};
use crate::model::{Attempt, Ending, HarnessKind, Invocation, TestId};

/// A ztrial suite always has a limit, and nobody sits at a breakpoint for this long.
const NO_LIMIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) fn run(job: &Job<'_>) {
    for &test in job.tests {
        let (name, started) = (job.name(test), Instant::now());
        let attempt = if job.plan.will_ignore(test) {
            Attempt::ignored(name, None)
        } else {
            let trouble =
                |error| Attempt::died(name, &job.launcher.scratch_trouble(&error), String::new());
            debug(job, test).unwrap_or_else(trouble).lasting(started.elapsed())
        };
        job.decided(test, attempt, Next::Settle);
    }
}

fn debug(job: &Job<'_>, test: TestId) -> io::Result<Attempt> {
    let (name, target) = (job.name(test), &job.suite.target);
    let under_debugger = |invocation: Invocation| {
        let mut command = job.command_for(&invocation.behind(&job.policy().options.debugger));
        command.env(Deadline::LIMIT_VARIABLE, NO_LIMIT.as_millis().to_string());
        command.env(Deadline::DEBUGGER_VARIABLE, "1");
        command
    };
    let Some(executable) = &target.files.executable else {
        return doctest::run_debugged(job, test, |program| attend(job, under_debugger(program)));
    };

    // The debugger takes the place of a target runner.
    let program = executable.path.clone().into();
    let mut command =
        under_debugger(Invocation { program, args: Vec::new(), ..target.invocation.clone() });
    match job.suite.protocol.harness {
        HarnessKind::Libtest if job.suite.protocol.has_log => return by_log(job, name, command),
        HarnessKind::Ztrial => return by_events(job, name, command),
        HarnessKind::Plain => command.args(job.policy().plain_args()),
        _ => command.arg("--nocapture").args(job.policy().batch_args()).args(["--exact", name]),
    };
    Ok(Attempt::seen_only_by_debugger(name, &attend(job, command)))
}

/// libtest starts its log anew each time that the debugger starts it.
fn by_log(job: &Job<'_>, name: &str, mut command: Command) -> io::Result<Attempt> {
    let scratch = job.launcher.scratch();
    let log = scratch.write("log", b"")?;
    command.args(ONE_AT_A_TIME).arg("--logfile").arg(log.path());
    command.args(job.policy().batch_args()).args(["--exact", name]);
    let mut notes = Notes::new(EventFile::attach(scratch, &mut command)?, |_| ());
    let ending = attend(job, command);

    let record = fs::read(log.path())?;
    let attempt = if record == format!("ok {name}\n").as_bytes() {
        Attempt::passed(name, String::new())
    } else if record.starts_with(b"failed") {
        Attempt::failed(name, None, String::new())
    } else {
        return Ok(Attempt::unfinished_in_debugger(name, &ending));
    };
    notes.refresh(None);
    Ok(notes.apply(&(), attempt))
}

fn by_events(job: &Job<'_>, name: &str, mut command: Command) -> io::Result<Attempt> {
    let scratch = job.launcher.scratch();
    let request = Request::new(vec![RequestedTest::new(name, Some(NO_LIMIT), Some(0))]);
    let request = scratch.write("request", &serde_json::to_vec(&request)?)?;
    command.arg("--no-capture").arg(format!("--timeout={}", NO_LIMIT.as_millis()));
    command.args(job.policy().batch_args()).arg("--ztrial-request").arg(request.path());
    let mut events = EventFile::attach(scratch, &mut command)?;
    let ending = attend(job, command);

    let last_row = events.read(None).into_iter().rev().find_map(|event| match event.into_kind() {
        EventKind::Finished { result } if result.name() == name => Some(*result),
        _ => None,
    });
    Ok(last_row.map_or_else(
        || Attempt::unfinished_in_debugger(name, &ending),
        |row| Attempt::of_suite(row, false),
    ))
}

fn attend(job: &Job<'_>, command: Command) -> Ending {
    job.launcher.supervisor.attend(command, &job.suite.target.suite, job.launcher.stop)
}

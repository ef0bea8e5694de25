//! libtest-mimic, and the harnesses that are built on it or like it.
//!
//! It takes only one filter, so each test gets a process. Under `--logfile` it prints all its own
//! text into that file, where no test can forge it.

use super::job::{Harness, Job};
use super::listing::{Lister, Listing, printed_names};
use super::lost_log;
use super::printed::bare;
use super::single::{self, Reading, Setup, Single};
use crate::model::{Attempt, HarnessKind, Protocol, Sharing, TestId};
use crate::process::OutputRoute;

pub(super) struct Mimic;

impl Harness for Mimic {
    fn list(&self, lister: &Lister<'_>) -> Listing {
        let command = || {
            let mut command = lister.command();
            command.args(["--format", "terse"]);
            command
        };
        let (mut reply, log) = lister.ask_with_log(command());
        let mut names = printed_names(&log);
        let has_log = !names.is_empty();
        if !has_log {
            // The names may have gone into a file on another machine.
            if reply.may_be_refusal() {
                reply = lister.ask(command());
            }
            names = printed_names(&reply.text);
        }
        let sharing = Sharing::ProcessForEach;
        let protocol = Protocol { harness: HarnessKind::LibtestMimic, sharing, has_log };
        reply.into_listing(Some(names), protocol)
    }

    fn run(&self, job: &Job<'_>) {
        for &test in job.tests {
            job.attempted(test, attempt(job, test));
        }
    }
}

fn attempt(job: &Job<'_>, test: TestId) -> Attempt {
    let has_log = job.suite.protocol.has_log;
    let first = run(job, test, has_log);
    if !(has_log && has_lost_log(&first)) {
        return first.attempt;
    }
    let without_log = || run(job, test, false);
    let loses_log_again = || has_lost_log(&run(job, test, true));
    lost_log::judge(job, first.attempt, &first.ending, without_log, loses_log_again)
}

fn has_lost_log(run: &Single) -> bool {
    // A debug build aborts when it drops a file that someone else has closed.
    let has_aborted =
        run.attempt.result.output().is_some_and(|text| text.contains("IO Safety violation"));
    run.reading == Reading::Unfinished && (lost_log::may_explain(&run.ending) || has_aborted)
}

fn run(job: &Job<'_>, test: TestId, with_log: bool) -> Single {
    let run_by = |filter| {
        let mut command = job.command();
        command.arg("--nocapture");
        single::run(job, test, Setup { command, filter, with_log, route: OutputRoute::Pipe })
    };
    let name = job.name(test);
    let by_listed_name = run_by(name);
    // Before 0.8 it lists `[kind] name`, but selects only by the bare name.
    if by_listed_name.reading == Reading::NoSuchTest && bare(name) != name {
        run_by(bare(name))
    } else {
        by_listed_name
    }
}

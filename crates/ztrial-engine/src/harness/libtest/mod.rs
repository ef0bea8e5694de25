//! Rust's own harness. Many tests run in one process, one at a time, and are judged by its log.

mod batch;
mod choking;
mod filters;
mod halt;
mod ignored;
mod log;
mod log_watch;
mod recovery;
mod talkative;

use std::sync::Arc;

pub(super) use self::batch::ONE_AT_A_TIME;
use self::batch::{Batch, Interruption};
use self::filters::Filters;
pub(crate) use self::filters::shared_length;
use super::job::{Harness, Job};
use super::listing::{Lister, Listing};
use crate::model::{HarnessKind, Protocol, Sharing, TestId};
use crate::process::OutputRoute;

/// After a crash or a halt, a process gets only this many tests, and then twice as many each time
/// that one ends well. To name all that are left after each of many would take quadratic time.
const AFTER_A_CRASH: usize = 200;

pub(super) struct Libtest;

impl Harness for Libtest {
    /// Lists into the log, where nothing that the binary prints can garble the names. That also
    /// shows whether there can be a log: libtest calls it deprecated, and a runner may hide it.
    fn list(&self, lister: &Lister<'_>) -> Listing {
        let (reply, log) = lister.ask_with_log(lister.command());
        let name_in = |line: &str| Some(Arc::from(line.split_once(' ')?.1));
        let names: Vec<Arc<str>> = log.lines().filter_map(name_in).collect();
        let is_complete = reply.stated_count() == Some(names.len());
        // A runner may do anything for each process, such as reset a device.
        let sharing =
            if lister.target.has_runner { Sharing::ProcessForEach } else { Sharing::Batches };
        let protocol = Protocol { harness: HarnessKind::Libtest, sharing, has_log: true };
        if is_complete || !reply.may_be_refusal() {
            return reply.into_listing(is_complete.then_some(names), protocol);
        }

        let reply = lister.ask(lister.command());
        let names = reply.counted_names();
        let protocol = Protocol { sharing: Sharing::ProcessForEach, has_log: false, ..protocol };
        reply.into_listing(names, protocol)
    }

    fn run(&self, job: &Job<'_>) {
        if !job.suite.protocol.has_log {
            recovery::run_each_without_log(job, job.tests);
            return;
        }
        // The reason of an ignored test is written to the log as it is, and so could pass for
        // the records of the tests after it. Those never share its process.
        let (ignored, to_run): (Vec<TestId>, Vec<TestId>) =
            job.tests.iter().partition(|&&test| job.plan.will_ignore(test));
        let filters = Filters::new(job);
        ignored::report(job, &filters, &ignored);
        run_in_batches(job, &filters, &to_run);
    }
}

fn run_in_batches(job: &Job<'_>, filters: &Filters<'_>, mut waiting: &[TestId]) {
    let mut batch_size = waiting.len();
    while !waiting.is_empty() && !job.should_stop() {
        let tests = &waiting[..batch_size.min(waiting.len())];
        let remains = Batch::run(job, filters, tests, OutputRoute::Pipe);
        let dealt_with = match &remains.interruption {
            Some(Interruption::Death(death)) => {
                batch_size = AFTER_A_CRASH;
                death.position + 1
            }
            Some(Interruption::Halted(position)) => {
                batch_size = AFTER_A_CRASH;
                *position
            }
            _ => {
                batch_size = batch_size.saturating_mul(2);
                tests.len()
            }
        };
        recovery::settle(job, filters, tests, remains);
        waiting = &waiting[dealt_with..];
        if !waiting.is_empty() {
            job.catch_up();
        }
    }
}

//! Leaves a package's doctests to one rustdoc process, which compiles and runs them on its threads.

mod filters;
mod process;

use self::filters::rustdoc_args;
use self::process::Rustdoc;
use crate::harness::job::Job;
use crate::harness::listing::{Lister, Listing};
use crate::model::{HarnessKind, Protocol, Sharing};

pub(super) fn list(lister: &Lister<'_>) -> Listing {
    let mut command = lister.launcher.command(lister.target);
    command.args(rustdoc_args(lister.args()));
    let reply = lister.ask_within(command, lister.launcher.policy.compile_timeout());
    let names = reply.counted_names();
    let sharing = Sharing::Whole;
    reply.into_listing(names, Protocol { harness: HarnessKind::Rustdoc, sharing, has_log: false })
}

pub(super) fn run(job: &Job<'_>) {
    let mut waiting = job.tests.to_vec();
    let mut threads = job.threads.unwrap_or(1);
    while !waiting.is_empty() && !job.should_stop() {
        waiting = Rustdoc::run(job, &waiting, threads);
        // Whatever is left is there because of a doctest that only a run on one thread can name.
        threads = 1;
    }
}

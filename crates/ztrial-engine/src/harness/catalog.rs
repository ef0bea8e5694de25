//! Gives each target to its harness.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::job::{Harness, Job};
use super::launch::Launcher;
use super::listing::{Lister, Listing, Scope};
use super::{detect, doctest, libtest, mimic, plain, suite, whole};
use crate::error::Error;
use crate::model::{HarnessKind, ListedSuite, ListedTest, Target};

/// Which harnesses are asked for their ignored tests. libtest always is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marks {
    OfLibtest,
    OfAll,
}

/// One call for a listing.
struct Request<'a> {
    target: &'a Target,
    kind: HarnessKind,
    scope: Scope,
    answer: OnceLock<Listing>,
}

fn harness(kind: HarnessKind) -> &'static dyn Harness {
    match kind {
        HarnessKind::Libtest => &libtest::Libtest,
        HarnessKind::LibtestMimic => &mimic::Mimic,
        HarnessKind::Ztrial => &suite::ZtrialSuite,
        HarnessKind::Plain => &plain::Plain,
        HarnessKind::Rustdoc => &doctest::Doctests,
    }
}

/// Runs a job's tests, and reports each through it.
pub(crate) fn run(job: &Job<'_>) {
    if job.suite.is_unisolated() {
        whole::run(job);
    } else {
        harness(job.suite.protocol.harness).run(job);
    }
}

/// Lists the targets, with up to `width` processes at once.
pub(crate) fn list(
    targets: &[Arc<Target>],
    marks: Marks,
    launcher: &Launcher<'_>,
    width: usize,
) -> Result<Vec<ListedSuite>, Error> {
    let mut requests = Vec::new();
    for target in targets {
        let kind = detect::harness_kind(target, &launcher.policy.options)?;
        let request = |scope| Request { target, kind, scope, answer: OnceLock::new() };
        let needs_marks = marks == Marks::OfAll || kind == HarnessKind::Libtest;
        requests.push((request(Scope::All), needs_marks.then(|| request(Scope::Ignored))));
    }
    let all_requests = requests.iter().flat_map(|(all, ignored)| [all].into_iter().chain(ignored));
    answer(all_requests.collect(), launcher, width);

    let mut suites = Vec::new();
    for (target, (all, ignored)) in targets.iter().zip(requests) {
        // Only a cancellation leaves a request without its answer.
        let listing = all.answer.into_inner().ok_or(Error::Cancelled)?;
        if let Some(message) = listing.refusal {
            return Err(Error::Suite { suite: target.suite.clone(), message });
        }
        let ignored = ignored.and_then(|request| request.answer.into_inner());
        let (ignored_names, ignored_fault) =
            ignored.map(|listing| (listing.names, listing.fault)).unwrap_or_default();
        let ignored_names: HashSet<Arc<str>> = ignored_names.into_iter().collect();
        let listed = |name| ListedTest { is_ignored: ignored_names.contains(&name), name };
        suites.push(ListedSuite {
            target: Arc::clone(target),
            protocol: listing.protocol,
            tests: listing.names.into_iter().map(listed).collect(),
            fault: listing.fault.or(ignored_fault),
        });
    }
    Ok(suites)
}

fn answer(requests: Vec<&Request<'_>>, launcher: &Launcher<'_>, width: usize) {
    let helpers = width.min(requests.len()).saturating_sub(1);
    let waiting = Mutex::new(requests.into_iter());
    let next = || waiting.lock().ok()?.next().filter(|_| !launcher.stop.is_cancelled());
    let work = || {
        while let Some(request) = next() {
            let lister = Lister { launcher, target: request.target, scope: request.scope };
            request.answer.get_or_init(|| harness(request.kind).list(&lister));
        }
    };
    thread::scope(|threads| {
        for _ in 0..helpers {
            // If the machine has no thread to spare, the others do the work.
            let _ = thread::Builder::new().spawn_scoped(threads, work);
        }
        work();
    });
}

//! Gives each target to its harness.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use super::job::{Harness, Job};
use super::launch::Launcher;
use super::listing::{Lister, Listing, Scope};
use super::{debugger, detect, doctest, libtest, mimic, plain, suite, whole};
use crate::error::Error;
use crate::model::{Attempt, Basis, HarnessKind, Ignored, ListedSuite, ListedTest, Policy, Target};
use crate::process::side_by_side;

/// Which harnesses are asked for their ignored tests. libtest always is, and so is rustdoc if
/// it is to run them.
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

/// What one target is asked.
struct Inquiry<'a> {
    all: Request<'a>,
    ignored: Option<Request<'a>>,
}

impl Request<'_> {
    fn ask(&self, launcher: &Launcher<'_>) -> Listing {
        let untraced = Launcher { tracer: None, ..*launcher };
        let lister = Lister::new(
            if self.target.has_runner { &untraced } else { launcher },
            self.target,
            self.scope,
        );
        let listing = harness(self.kind).list(&lister);
        if lister.was_disturbed() {
            return self.ask(&untraced);
        }
        Listing { basis: lister.basis(), ..listing }
    }
}

impl<'a> Inquiry<'a> {
    fn new(target: &'a Arc<Target>, marks: Marks, policy: &Policy) -> Result<Self, Error> {
        let kind = detect::harness_kind(target, &policy.options)?;
        let request = |scope| Request { target, kind, scope, answer: OnceLock::new() };
        let needs_marks = match kind {
            HarnessKind::Libtest => true,
            HarnessKind::Rustdoc if policy.ignored != Ignored::Skip => true,
            _ => marks == Marks::OfAll,
        };
        Ok(Self { all: request(Scope::All), ignored: needs_marks.then(|| request(Scope::Ignored)) })
    }

    /// Extracted doctests come with their marks, so rustdoc is not asked for those yet.
    fn first_requests(&self) -> impl Iterator<Item = &Request<'a>> {
        let ignored = self.ignored.iter().filter(|request| request.kind != HarnessKind::Rustdoc);
        [&self.all].into_iter().chain(ignored)
    }

    fn later_request(&self) -> Option<&Request<'a>> {
        let lacks_marks = self.all.answer.get()?.extracted.is_none();
        self.ignored.as_ref().filter(|request| lacks_marks && request.answer.get().is_none())
    }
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
    if job.policy().options.is_debugged() {
        debugger::run(job);
    } else if job.suite.is_unisolated() {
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
    let inquiry = |target| Inquiry::new(target, marks, launcher.policy);
    let inquiries: Vec<Inquiry<'_>> = targets.iter().map(inquiry).collect::<Result<_, _>>()?;
    answer(inquiries.iter().flat_map(Inquiry::first_requests).collect(), launcher, width);
    answer(inquiries.iter().filter_map(Inquiry::later_request).collect(), launcher, width);

    let mut suites = Vec::new();
    for (target, Inquiry { all, ignored }) in targets.iter().zip(inquiries) {
        // Only a cancellation leaves a request without its answer.
        let listing = all.answer.into_inner().ok_or(Error::Cancelled)?;
        if let Some(message) = listing.refusal {
            return Err(Error::Suite { suite: target.suite.clone(), message });
        }
        let ignored = ignored.and_then(|request| request.answer.into_inner());
        suites.push(listed_suite(target, listing, ignored));
    }
    Ok(suites)
}

fn listed_suite(target: &Arc<Target>, all: Listing, ignored: Option<Listing>) -> ListedSuite {
    let (ignored_names, ignored_fault, ignored_basis) = match ignored {
        Some(listing) => (listing.names, listing.fault, listing.basis),
        None => (Vec::new(), None, Some(Basis::default())),
    };
    let loss = loss_since_archiving(target, all.names.len());
    let ignored_names: HashSet<Arc<str>> = ignored_names.into_iter().collect();
    let listed = |(at, name): (usize, Arc<str>)| {
        let is_ignored = match &all.extracted {
            Some(extracted) => extracted.doctests[at].is_ignored,
            None => ignored_names.contains(&name),
        };
        ListedTest { name, is_ignored }
    };
    ListedSuite {
        target: Arc::clone(target),
        protocol: all.protocol,
        tests: all.names.into_iter().enumerate().map(listed).collect(),
        extracted: all.extracted,
        fault: all.fault.or(ignored_fault).or(loss),
        warning: all.warning,
        basis: all
            .basis
            .zip(ignored_basis)
            .map(|(all, ignored)| Basis([all.0, ignored.0].concat())),
    }
}

/// A harness may make its tests from files, which this machine may lack.
fn loss_since_archiving(target: &Target, listed: usize) -> Option<Attempt> {
    let before = target.archived.as_ref()?.listed;
    let message =
        format!("it lists {listed} of the {before} tests that it had when it was archived");
    (listed < before).then(|| Attempt::protocol_fault(message, String::new()))
}

fn answer(requests: Vec<&Request<'_>>, launcher: &Launcher<'_>, width: usize) {
    side_by_side(&requests, width, |request| {
        if !launcher.stop.is_cancelled() {
            request.answer.get_or_init(|| request.ask(launcher));
        }
    });
}

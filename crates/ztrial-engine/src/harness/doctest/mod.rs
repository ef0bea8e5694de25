//! A package's doctests.
//!
//! rustdoc extracts them, those that cannot affect one another are compiled into bundles, and each
//! runs in a process of its own. The verdict must be the one that a program of its own would get.
//! Where that cannot be arranged, rustdoc is left to do all of it.

mod ahead;
mod alone;
mod archived;
mod bundle;
mod counting;
mod debugged;
mod extract;
mod flags;
mod hindrance;
mod panic_lines;
mod program;
mod run;
mod rustc;
mod rustdoc;
mod sort;
mod survey;
mod toolchain;
mod workshop;

use std::sync::Arc;

pub(crate) use self::ahead::compile_ahead;
pub(super) use self::debugged::run_debugged;
use self::workshop::Workshop;
use super::job::{Harness, Job, Step};
use super::listing::{Lister, Listing, Scope};
use crate::model::{DoctestMode, Extracted, HarnessKind, Protocol, Sharing, Warning};

pub(super) struct Doctests;

impl Harness for Doctests {
    fn list(&self, lister: &Lister<'_>) -> Listing {
        if let Some(extracted) = lister.target.archived.as_ref().and_then(|it| it.doctests.clone())
        {
            return listing_of(extracted);
        }
        let mode = lister.launcher.policy.options.doctests.unwrap_or_default();
        if mode == DoctestMode::Rustdoc || lister.scope == Scope::Ignored {
            return rustdoc::list(lister);
        }
        extract::extract(lister).map(Arc::new).map(listing_of).unwrap_or_else(|hindrance| {
            let listing = rustdoc::list(lister);
            // With no doctest nothing is lost, and a listing that failed has its own explanation.
            let matters = !listing.names.is_empty();
            let warning = matters.then(|| Warning::DoctestsNotBundled(hindrance.to_string()));
            Listing { warning, ..listing }
        })
    }

    fn run(&self, job: &Job<'_>) {
        let Some(extracted) = &job.suite.extracted else { return rustdoc::run(job) };
        if job.suite.target.archived.is_some() {
            return archived::run(job, extracted);
        }
        let workshop = Workshop::new(job, extracted);
        match job.step {
            Step::Sort => sort::sort(&workshop),
            Step::Bundle => bundle::compile(&workshop),
            Step::Alone | Step::Run => job.tests.iter().for_each(|&test| run::run(&workshop, test)),
        }
    }
}

fn listing_of(extracted: Arc<Extracted>) -> Listing {
    let names = extracted.doctests.iter().map(|doctest| Arc::clone(&doctest.name)).collect();
    let sharing = Sharing::ProcessForEach;
    let protocol = Protocol { harness: HarnessKind::Rustdoc, sharing, has_log: false };
    Listing { extracted: Some(extracted), ..Listing::new(names, protocol) }
}

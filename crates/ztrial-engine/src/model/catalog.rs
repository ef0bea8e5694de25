//! The tests that a build holds.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::doctest::Extracted;
use super::event::Warning;
use super::evidence::Basis;
use super::leak::Leak;
use super::run_options::HarnessKind;
use super::target::Target;
use super::workspace::Workspace;

/// Every test of the listed targets, whether or not a filter selects it.
#[derive(Clone, Debug)]
pub struct Catalog {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) suites: Vec<ListedSuite>,
    /// How many targets the default expression has left out whole.
    pub(crate) unlisted_by_default: usize,
    pub(crate) is_instrumented: bool,
    /// Every harness was asked which of its tests are ignored.
    pub(crate) knows_ignored: bool,
    pub(crate) leaks: Vec<Leak>,
    pub(crate) listing_time: Duration,
}

impl Catalog {
    /// Each test's target and name.
    pub fn tests(&self) -> impl Iterator<Item = (&Target, &str)> {
        self.suites.iter().flat_map(|suite| {
            suite.tests.iter().map(|test| (suite.target.as_ref(), test.name.as_ref()))
        })
    }
}

/// A target, and what listing it showed.
#[derive(Clone, Debug)]
pub(crate) struct ListedSuite {
    pub(crate) target: Arc<Target>,
    pub(crate) protocol: Protocol,
    /// In the order in which the harness runs them.
    pub(crate) tests: Vec<ListedTest>,
    /// Its doctests in that same order, if the engine is to compile them.
    pub(crate) extracted: Option<Arc<Extracted>>,
    /// The `(process)` row, if listing went wrong.
    pub(crate) fault: Option<Attempt>,
    pub(crate) warning: Option<Warning>,
    /// What the listing rests on, if all of that is known.
    pub(crate) basis: Option<Basis>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListedTest {
    pub(crate) name: Arc<str>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_ignored: bool,
}

/// How a target's tests can be run and judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Protocol {
    pub(crate) harness: HarnessKind,
    pub(crate) sharing: Sharing,
    /// The harness can write its verdicts to a file, apart from what its tests print.
    pub(crate) has_log: bool,
}

/// How a target's tests are dealt out to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Sharing {
    /// Any of them can share a process, in which they run one at a time.
    Batches,
    /// They all go to one process, which times and retries them itself.
    OneProcess,
    /// No two share a process.
    ProcessForEach,
    /// One process runs them on its own threads, and perhaps more than were selected.
    Whole,
}

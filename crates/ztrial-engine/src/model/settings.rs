//! How one test is run, once all the sources of its settings are ranked.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::handling::Handling;
use super::run_options::Isolation;

/// The tests that fit the same overrides and scripts share one of these.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
    pub(crate) fails_flaky: bool,
    pub(crate) isolation: Option<Isolation>,
    /// No other test shares its process.
    pub(crate) needs_own_process: bool,
    /// No other process of its package runs meanwhile.
    pub(crate) needs_whole_package: bool,
    /// Its binary must run as Cargo runs it.
    pub(crate) needs_whole_binary: bool,
    pub(crate) group: Option<GroupId>,
    /// In a ztrial suite, only what an override sets ranks above the test's own code.
    pub(crate) overridden_timeout: Option<Duration>,
    pub(crate) overridden_retries: Option<u32>,
    pub(crate) is_never_kept: bool,
    /// Its output is kept even if it passes.
    pub(crate) keeps_output: bool,
    pub(crate) handling: Handling,
    /// The places of the overrides that declare inputs for it.
    pub(crate) declaring_overrides: Vec<usize>,
    /// The places of the set-up scripts that it needs.
    pub(crate) setups: Vec<usize>,
}

/// A group of tests that share a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupId {
    pub(crate) index: usize,
    pub(crate) max_concurrent: NonZeroUsize,
}

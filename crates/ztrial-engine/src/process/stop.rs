//! Says that work should end early.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// Ends an engine's work from another thread, or on a signal. Clones share one state.
///
/// A cancelled run still gives its outcome. Its processes get SIGTERM, and SIGKILL after their
/// grace period, and the tests that did not finish are unavailable. Teardown scripts still run. To
/// cancel once more ends those too.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<Requests>);

#[derive(Debug, Default)]
struct Requests {
    count: AtomicU32,
    /// A debugger is running, and takes SIGINT for itself.
    ignores_interrupts: AtomicBool,
}

impl Requests {
    fn add(&self, signal: i32) {
        if signal != SIGINT || !self.ignores_interrupts.load(Ordering::Relaxed) {
            self.count.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn count(&self) -> u32 {
        self.count.load(Ordering::Relaxed)
    }
}

impl Cancellation {
    /// One that only [`cancel`](Self::cancel) sets off.
    pub fn new() -> Self {
        Self::default()
    }

    /// One that SIGINT, SIGTERM, SIGQUIT and SIGHUP set off too. From now on, those signals no
    /// longer end this process.
    ///
    /// # Errors
    /// A handler cannot be installed.
    pub fn on_signals() -> io::Result<Self> {
        let cancellation = Self::new();
        // Under `nohup` a hang-up is ignored, and must stay so.
        let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up) {
            let requests = Arc::clone(&cancellation.0);
            // SAFETY: the handler only changes atomics.
            unsafe { signal_hook::low_level::register(signal, move || requests.add(signal)) }?;
        }
        Ok(cancellation)
    }

    /// Asks for the work to end. This cannot be undone.
    pub fn cancel(&self) {
        self.0.add(SIGTERM);
    }

    /// Whether that has been asked for.
    pub fn is_cancelled(&self) -> bool {
        self.0.count() > 0
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// The two ways in which one run can be told to end: a cancellation, or a bail of its own.
pub(crate) struct Stop {
    cancellation: Cancellation,
    /// This many requests to cancel do not concern it.
    tolerance: u32,
    is_abandoned: AtomicBool,
    failures: AtomicU32,
    has_bailed: AtomicBool,
}

impl Stop {
    pub(crate) fn new(cancellation: &Cancellation) -> Self {
        Self {
            cancellation: cancellation.clone(),
            tolerance: 0,
            is_abandoned: AtomicBool::new(false),
            failures: AtomicU32::new(0),
            has_bailed: AtomicBool::new(false),
        }
    }

    /// The stop for a further run, which this one's bail does not concern.
    pub(crate) fn for_another_run(&self) -> Self {
        Self::new(&self.cancellation)
    }

    /// The stop for work that must follow even a cancellation. Only a further one ends it.
    pub(crate) fn for_cleaning_up(&self) -> Self {
        Self { tolerance: self.cancellation.0.count().max(1), ..self.for_another_run() }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancellation.0.count() > self.tolerance || self.is_abandoned.load(Ordering::Relaxed)
    }

    /// Whether the user has asked twice, and so will not wait for a long grace period.
    pub(super) fn is_urgent(&self) -> bool {
        self.cancellation.0.count() > 1
    }

    /// Does `work`, during which SIGINT cancels nothing.
    pub(super) fn ignoring_interrupts<T>(&self, work: impl FnOnce() -> T) -> T {
        let is_ignoring = &self.cancellation.0.ignores_interrupts;
        is_ignoring.store(true, Ordering::Relaxed);
        let result = work();
        is_ignoring.store(false, Ordering::Relaxed);
        result
    }

    /// Cancels this run alone.
    pub(crate) fn abandon(&self) {
        self.is_abandoned.store(true, Ordering::Relaxed);
    }

    /// Bails once `limit` failures have been counted.
    pub(crate) fn count_failure(&self, limit: u32) {
        if self.failures.fetch_add(1, Ordering::Relaxed) + 1 >= limit {
            self.has_bailed.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn has_bailed(&self) -> bool {
        self.has_bailed.load(Ordering::Relaxed)
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.is_cancelled() || self.has_bailed()
    }
}

//! Says that work should end early.
#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// Ends an engine's work from another thread, or on a signal. Clones share one state.
///
/// A cancelled run still gives its outcome. Its processes get SIGTERM, and SIGKILL a second later,
/// and the tests that did not finish are unavailable.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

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
            signal_hook::flag::register(signal, Arc::clone(&cancellation.0))?;
        }
        Ok(cancellation)
    }

    /// Asks for the work to end. This cannot be undone.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether that has been asked for.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
    has_bailed: AtomicBool,
}

impl Stop {
    pub(crate) fn new(cancellation: &Cancellation) -> Self {
        Self { cancellation: cancellation.clone(), has_bailed: AtomicBool::new(false) }
    }

    /// The stop for a further run, which this one's bail does not concern.
    pub(crate) fn for_another_run(&self) -> Self {
        Self::new(&self.cancellation)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    pub(crate) fn bail(&self) {
        self.has_bailed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_bailed(&self) -> bool {
        self.has_bailed.load(Ordering::Relaxed)
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.is_cancelled() || self.has_bailed()
    }
}

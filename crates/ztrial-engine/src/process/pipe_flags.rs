//! Sees whether a process makes its output pipe non-blocking.
//!
//! Only a holder of the pipe's writing end can tell. But while anyone holds that, the reader does
//! not see the end of the output, so a thread lets go of it when the process ends.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::model::locked;

#[derive(Clone)]
pub(super) struct PipeFlags(Arc<Mutex<State>>);

struct State {
    writer: Option<OwnedFd>,
    has_been_non_blocking: bool,
}

impl PipeFlags {
    pub(super) fn watch(writer: OwnedFd, pid: Pid) -> Self {
        let state = State { writer: Some(writer), has_been_non_blocking: false };
        let flags = Self(Arc::new(Mutex::new(state)));
        let for_the_thread = flags.clone();
        let started = std::thread::Builder::new().spawn(move || {
            // This leaves the process's status for its owner to collect.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            for_the_thread.let_go();
        });
        if started.is_err() {
            flags.let_go();
        }
        flags
    }

    pub(super) fn has_been_non_blocking(&self) -> bool {
        self.look().has_been_non_blocking
    }

    fn let_go(&self) {
        self.look().writer = None;
    }

    fn look(&self) -> MutexGuard<'_, State> {
        let mut state = locked(&self.0);
        let flags = state.writer.as_ref().and_then(|writer| fcntl_getfl(writer).ok());
        state.has_been_non_blocking |= flags.is_some_and(|flags| flags.contains(OFlags::NONBLOCK));
        state
    }
}

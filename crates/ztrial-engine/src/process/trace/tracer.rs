//! Gives each traced process a filter, a journal, and a thread that joins the two.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::decode::deeds_of;
use super::filter::Filter;
use super::journal::Journal;
use super::listener::Listener;
use super::orphans;
use super::tracee::Tracee;
use crate::files::Reader;
use crate::model::{Disturbance, Ending, Evidence, Input, Mark, Obstacle, Stretch, locked};
use crate::process::scratch::Scratch;
use crate::process::trace_setting::{NoTracing, Subject, TraceSetting};

/// What the traces of one listing, or of one run, share.
pub(crate) struct Tracer {
    setting: Arc<TraceSetting>,
    filter: Arc<Filter>,
    /// Thousands of processes may have the same inputs.
    lists: Mutex<HashSet<Arc<[Input]>>>,
    /// Those whose leader has ended, while a descendant may not have.
    lingering: Mutex<Vec<Weak<Listener>>>,
}

/// The trace of one process and its descendants.
pub(crate) struct Trace {
    filter: Arc<Filter>,
    listener: Mutex<Weak<Listener>>,
    /// `None` once the process has ended.
    journal: Mutex<Option<Box<Journal>>>,
    /// Taken from the journal then.
    disturbance: OnceLock<Option<(Mark, Disturbance)>>,
    evidence: Arc<OnceLock<Evidence>>,
}

/// Ties a command to a trace.
pub(in crate::process) struct Hook {
    trace: Arc<Trace>,
    /// The descriptor through which the new process is to send its listener.
    channel: Arc<AtomicI32>,
}

impl Tracer {
    pub(crate) fn new(setting: TraceSetting) -> Result<Self, NoTracing> {
        let filter = Arc::new(Filter::new()?);
        // Some sandboxes forbid only this.
        let this_process = Tracee(std::process::id());
        this_process.word((&raw const setting).addr() as u64).map_err(NoTracing::Refused)?;
        this_process.behind(libc::AT_FDCWD).map_err(NoTracing::Refused)?;
        let setting = Arc::new(setting);
        Ok(Self { setting, filter, lists: Mutex::default(), lingering: Mutex::default() })
    }

    pub(crate) fn trace(&self, subject: Subject) -> Arc<Trace> {
        let journal =
            Journal::new(Arc::clone(&self.setting), subject, self.filter.forgoes_privileges);
        Arc::new(Trace {
            filter: Arc::clone(&self.filter),
            listener: Mutex::default(),
            journal: Mutex::new(Some(Box::new(journal))),
            disturbance: OnceLock::new(),
            evidence: Arc::default(),
        })
    }

    /// Call this as soon as the process has ended. What its descendants do later is let through.
    pub(crate) fn conclude(&self, trace: &Trace, ending: &Ending) {
        let Some(journal) = locked(&trace.journal).take() else { return };
        trace.disturbance.get_or_init(|| journal.disturbance);
        // A process that was stopped has not shown that it would have exited well.
        if *ending != Ending::Stopped {
            let evidence = journal.into_evidence();
            trace
                .evidence
                .get_or_init(|| Evidence { inputs: self.shared(evidence.inputs), ..evidence });
        }
        let mut lingering = locked(&self.lingering);
        lingering.retain(|listener| listener.strong_count() > 0);
        lingering.push(locked(&trace.listener).clone());
    }

    pub(crate) fn reader(&self) -> &Reader {
        &self.setting.reader
    }

    /// Call this last, once the processes that tests left behind have been ended where possible.
    pub(crate) fn release_orphans(&self, scratch: &Scratch) {
        let lingering = std::mem::take(&mut *locked(&self.lingering));
        for listener in lingering.iter().filter_map(Weak::upgrade) {
            if listener.is_needed()
                && let Err(error) = orphans::release(&listener, scratch)
            {
                log::debug!("a traced process will lose its listener: {error}");
            }
        }
    }

    fn shared(&self, inputs: Arc<[Input]>) -> Arc<[Input]> {
        let mut lists = locked(&self.lists);
        let shared = lists.get(&inputs).cloned().unwrap_or(inputs);
        lists.insert(Arc::clone(&shared));
        shared
    }
}

impl Trace {
    /// It is empty until the trace is concluded.
    pub(crate) fn evidence(&self) -> Arc<OnceLock<Evidence>> {
        Arc::clone(&self.evidence)
    }

    /// How tracing may have changed the verdict of the test that ran during `stretch`. What an
    /// earlier test met may have stayed in a static.
    pub(crate) fn disturbance(&self, stretch: &Stretch) -> Option<Disturbance> {
        let so_far = locked(&self.journal).as_ref().map(|journal| journal.disturbance);
        let (mark, disturbance) = so_far.or(self.disturbance.get().copied())??;
        (mark <= *stretch.end()).then_some(disturbance)
    }

    fn serve(&self, channel: OwnedFd) {
        let Some(listener) = Listener::receive(channel).map(Arc::new) else { return };
        *locked(&self.listener) = Arc::downgrade(&listener);
        let served = listener.serve(|call| {
            let Some(journal) = &mut *locked(&self.journal) else { return };
            let tracee = Tracee(call.pid);
            for deed in deeds_of(tracee, &call.data) {
                journal.record(tracee, deed);
            }
        });
        if let (Err(error), Some(journal)) = (served, &mut *locked(&self.journal)) {
            journal.hinder(Obstacle::Untraceable(format!("something that gave `{error}`")));
        }
    }
}

impl Hook {
    /// From now on, `command` must be started only within [`Self::around`].
    pub(in crate::process) fn attach(trace: &Arc<Trace>, command: &mut Command) -> Self {
        let hook = Self { trace: Arc::clone(trace), channel: Arc::default() };
        let (filter, channel) = (Arc::clone(&trace.filter), Arc::clone(&hook.channel));
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        // `around` keeps the descriptor open for as long as a process can be started.
        unsafe {
            command.pre_exec(move || {
                filter
                    .install_and_hand_over(BorrowedFd::borrow_raw(channel.load(Ordering::Relaxed)))
            });
        }
        hook
    }

    /// `exec` is a traced call itself, so somebody must be listening before `start` can return.
    pub(in crate::process) fn around<T>(
        &self,
        start: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let (sender, receiver) = UnixStream::pair()?;
        let trace = Arc::clone(&self.trace);
        std::thread::Builder::new().spawn(move || trace.serve(receiver.into()))?;
        self.channel.store(sender.as_raw_fd(), Ordering::Relaxed);
        start()
    }
}

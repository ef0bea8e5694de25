//! Ends a process exactly between two of its tests, so that no test is cut short.
//!
//! A watcher would come too late, since the next test starts microseconds after a record is
//! logged. So Linux is asked to stop the process with each write to its log, before that call
//! returns. A thread then reads what was written, and lets the process go on or ends it.
#![allow(unsafe_code)]

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) struct Brake(Arc<State>);

#[derive(Default)]
struct State {
    is_pulled: AtomicBool,
    has_ended_process: AtomicBool,
}

impl Brake {
    /// Fits one to a process that has yet to write its first line to `log`, and will write `lines`
    /// in all. It ends the process after a line that `is_final` says so of, given its number from 0
    /// and its text. `None` if the system cannot do this.
    pub(crate) fn fit(
        pid: u32,
        log: &Path,
        lines: usize,
        is_final: impl Fn(usize, &[u8]) -> bool + Send + 'static,
    ) -> Option<Self> {
        let state = Arc::new(State::default());
        let rule = Rule { state: Arc::clone(&state), lines, is_final: Box::new(is_final) };
        let fitted = system::fit(pid, log, rule);
        fitted.inspect_err(|error| log::debug!("a bail may cut a test short: {error}")).ok()?;
        Some(Self(state))
    }

    /// Has the process end after its next line, whatever that is.
    pub(crate) fn pull(&self) {
        self.0.is_pulled.store(true, Ordering::SeqCst);
    }

    pub(crate) fn has_ended_process(&self) -> bool {
        self.0.has_ended_process.load(Ordering::SeqCst)
    }
}

struct Rule {
    state: Arc<State>,
    lines: usize,
    is_final: Box<IsFinal>,
}

type IsFinal = dyn Fn(usize, &[u8]) -> bool + Send;

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{self, Read};
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::path::Path;
    use std::sync::atomic::Ordering;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::retry_on_intr;
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

    use crate::process::brake::Rule;

    /// It is the same on every architecture that Rust supports, but `libc` lacks it.
    const F_SETSIG: libc::c_int = 10;

    pub(super) fn fit(pid: u32, log: &Path, rule: Rule) -> io::Result<()> {
        let pid = pid.try_into().ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
        let reader = File::open(log)?;
        let notices = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        inotify::add_watch(&notices, log, WatchFlags::MODIFY)?;
        let settings = [
            (libc::F_SETOWN, pid.as_raw_pid()),
            (F_SETSIG, libc::SIGSTOP),
            (libc::F_SETFL, libc::O_ASYNC | libc::O_NONBLOCK),
        ];
        for (command, value) in settings {
            // SAFETY: the descriptor is open, and each of these commands takes a plain integer.
            if unsafe { libc::fcntl(notices.as_raw_fd(), command, value) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        std::thread::Builder::new().spawn(move || follow(pid, &notices, reader, &rule)).map(drop)
    }

    /// It returns once the process has ended.
    fn follow(pid: Pid, notices: &OwnedFd, mut log: File, rule: &Rule) {
        let mut line = Vec::new();
        let mut lines_read = 0;
        while retry_on_intr(|| waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED)).is_ok() {
            if rustix::io::read(notices, &mut [0; 256]).is_err() {
                // Somebody else has stopped it.
                continue;
            }
            // A line may come in several writes.
            if log.read_to_end(&mut line).is_ok() && line.ends_with(b"\n") {
                let is_pulled = rule.state.is_pulled.load(Ordering::SeqCst);
                let is_final = is_pulled || (rule.is_final)(lines_read, &line);
                lines_read += 1;
                if is_final && lines_read < rule.lines {
                    rule.state.has_ended_process.store(true, Ordering::SeqCst);
                    let _ = kill_process(pid, Signal::KILL);
                    return;
                }
                line.clear();
            }
            let _ = kill_process(pid, Signal::CONT);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::path::Path;

    pub(super) fn fit(_: u32, _: &Path, _: crate::process::brake::Rule) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

//! Starts, reads and ends the processes that run tests.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::process_table;

/// A pipe's usual capacity, so that one read empties it.
const SMALL_PIPE: usize = 64 << 10;
/// Between two reads of steady output. A test's duration is no more exact than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);
/// How long a child that is already on its way out may outlive its parent.
const LEAK_GRACE: Duration = Duration::from_millis(100);

/// A process in a session of its own, with no input and one pipe for all its output.
///
/// Without a controlling terminal, nothing in it can be stopped for touching one. Dropping this
/// kills the whole process group.
pub(crate) struct Process {
    child: Child,
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    /// How long to pause before the next read.
    pause: Duration,
    group_ended: bool,
}

impl Process {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                // If ztrial itself is killed, a test that hangs must not live on.
                #[cfg(target_os = "linux")]
                rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
                Ok(())
            });
        }
        Ok(Self {
            child: command.spawn()?,
            pipe: Some(reader),
            buffer: vec![0; SMALL_PIPE],
            pause: Duration::ZERO,
            group_ended: false,
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    /// Returns all the output that is waiting, or else what comes within `patience`.
    pub(crate) fn read(&mut self, patience: Duration) -> io::Result<&[u8]> {
        let pause = self.pause.min(patience);
        let Some(pipe) = &mut self.pipe else {
            sleep(pause);
            // The exit usually follows the end of output at once, but need not.
            self.pause = (self.pause * 2).clamp(Duration::from_micros(100), Duration::from_secs(1));
            return Ok(&[]);
        };
        // Only the end of the output cuts a pause short.
        wait_for(pipe, PollFlags::empty(), pause)?;
        self.pause = Duration::ZERO;
        if !wait_for(pipe, PollFlags::IN, patience)? {
            return Ok(&[]);
        }
        let count = pipe.read(&mut self.buffer)?;
        match count {
            0 => self.pipe = None,
            // Waking for every line would cost more than a quick test does.
            1..16_384 => self.pause = (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
            #[cfg(target_os = "linux")]
            _ if self.buffer.len() == SMALL_PIPE => {
                // A larger pipe keeps a talkative test from waiting out those pauses.
                if let Ok(size) = rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20) {
                    self.buffer.resize(size.max(SMALL_PIPE), 0);
                }
            }
            _ => {}
        }
        Ok(&self.buffer[..count])
    }

    /// Asks the whole group to end.
    pub(crate) fn terminate(&self) {
        let _ = kill_process_group(self.group(), Signal::TERM);
    }

    /// Kills the whole group, and waits for its leader.
    pub(crate) fn kill(&mut self) {
        if !std::mem::replace(&mut self.group_ended, true) {
            let _ = kill_process_group(self.group(), Signal::KILL);
            let _ = self.child.wait();
        }
    }

    /// Once the leader has exited: kills what is left of its group, and returns their names.
    pub(crate) fn end_leaked(&mut self) -> Vec<String> {
        let deadline = Instant::now() + LEAK_GRACE;
        while test_kill_process_group(self.group()).is_ok() {
            let members = process_table::group_members(self.group());
            if members.is_empty() || Instant::now() >= deadline {
                self.kill();
                return members;
            }
            sleep(LEAK_GRACE / 10);
        }
        // The group is gone, so its number may be given to a stranger.
        self.group_ended = true;
        Vec::new()
    }

    fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Whether `events` came, or the pipe was closed, within `limit`.
fn wait_for(pipe: &PipeReader, events: PollFlags, limit: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(limit).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(pipe, events)], Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// Sets `flag`, instead of ending this process, on the signals that ask a program to stop.
pub(crate) fn catch_interrupts(flag: &Arc<AtomicBool>) -> io::Result<()> {
    // Under `nohup` a hang-up is ignored, and must stay so.
    let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hang_up) {
        signal_hook::flag::register(signal, Arc::clone(flag))?;
    }
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// The name of the signal that ended a process, such as `SIGSEGV`.
pub(crate) fn signal_name(status: ExitStatus) -> Option<String> {
    let number = status.signal()?;
    let name = signal_hook::low_level::signal_name(number);
    Some(name.map_or_else(|| format!("signal {number}"), str::to_owned))
}

/// Makes `program` runnable under the name `link`.
pub(crate) fn link_program(program: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, link)
}

/// Becomes `command`. It returns only if that is impossible.
pub(crate) fn replace_process(mut command: Command) -> io::Error {
    command.exec()
}

/// The number of columns of the terminal on stderr, if there is one.
pub(crate) fn terminal_width() -> Option<u16> {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok()?;
    Some(if size.ws_col == 0 { 80 } else { size.ws_col })
}

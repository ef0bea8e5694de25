//! A process that runs tests, and the group of all that it starts.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::guardian::{Guardian, Ward};
use super::stop::Stop;
use super::table;
use crate::model::Ending;

/// How often to look whether what a test left behind has ended.
pub(super) const LEAK_POLL: Duration = Duration::from_millis(10);

/// A process in a session of its own. Without a controlling terminal, nothing in it can be stopped
/// for touching one. Dropping this kills the whole process group.
pub(super) struct Group<'a> {
    leader: Child,
    guardian: &'a Guardian,
    has_ended: bool,
}

/// Has `command` start a session of its own.
pub(super) fn detach(command: &mut Command) {
    // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            // This covers the moment before the guardian has heard of the process.
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            Ok(())
        });
    }
}

impl<'a> Group<'a> {
    /// Starts a command that has been through [`detach`].
    pub(super) fn spawn(
        command: &mut Command,
        output: &OwnedFd,
        guardian: &'a Guardian,
    ) -> io::Result<Self> {
        let spawned = command.stdout(output.try_clone()?).stderr(output.try_clone()?).spawn();
        // The command must not keep the output open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let group = Self { leader: spawned?, guardian, has_ended: false };
        guardian.guard(Ward::Group(group.id()));
        Ok(group)
    }

    pub(super) fn leader_id(&self) -> u32 {
        self.leader.id()
    }

    /// How the leader ended, if it has.
    pub(super) fn ending(&mut self) -> io::Result<Option<Ending>> {
        Ok(self.leader.try_wait()?.map(ending_of))
    }

    /// Asks the whole group to end.
    pub(super) fn terminate(&self) {
        let _ = kill_process_group(self.id(), Signal::TERM);
    }

    /// Whether the leader and all the others have ended.
    pub(super) fn is_empty(&mut self) -> io::Result<bool> {
        let id = self.id();
        let has_members =
            || test_kill_process_group(id).is_ok() && !table::group_members(id).is_empty();
        Ok(self.ending()?.is_some() && !has_members())
    }

    /// Once the leader has ended: kills what is left of its group at `deadline`, and returns their
    /// names.
    pub(super) fn end_leaked(mut self, deadline: Instant, stop: &Stop) -> Vec<String> {
        while test_kill_process_group(self.id()).is_ok() {
            let members = table::group_members(self.id());
            if members.is_empty() || Instant::now() >= deadline || stop.is_cancelled() {
                return members;
            }
            sleep(LEAK_POLL);
        }
        // The group is gone, so its number may be given to a stranger.
        self.has_ended = true;
        Vec::new()
    }

    /// Once the leader has ended: `None` if nothing is left, since the number may then be given to
    /// a stranger.
    pub(super) fn if_any_is_left(mut self) -> Option<Self> {
        self.has_ended = test_kill_process_group(self.id()).is_err();
        (!self.has_ended).then_some(self)
    }

    pub(super) fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let _ = kill_process_group(self.id(), Signal::KILL);
            let _ = self.leader.wait();
        }
        self.guardian.release(self.id());
    }
}

pub(super) fn ending_of(status: ExitStatus) -> Ending {
    let Some(number) = status.signal() else {
        return Ending::Exited(status.code().unwrap_or_default());
    };
    let name = signal_hook::low_level::signal_name(number);
    Ending::Signalled(name.map_or_else(|| format!("signal {number}"), str::to_owned))
}

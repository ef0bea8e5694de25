//! Asks the system about other processes. Only Linux answers.

use rustix::process::Pid;

pub(super) use self::system::{busy_threads, entry_of, environment_of, pids};

/// A living process.
pub(crate) struct Entry {
    pub(super) pid: Pid,
    pub(super) name: String,
    pub(super) parent: i32,
    pub(super) group: i32,
}

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::ffi::OsString;

    use procfs::process::Process;
    use rustix::process::Pid;

    use crate::process::inspect::Entry;

    /// procfs would open every process on the machine to list them, and most are of no interest.
    pub(crate) fn pids() -> Vec<Pid> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        numbers.filter_map(Pid::from_raw).collect()
    }

    /// `None` for a process that has ended, even if nobody has collected its status yet.
    pub(crate) fn entry_of(pid: Pid) -> Option<Entry> {
        let stat = process(pid)?.stat().ok()?;
        let is_alive = !matches!(stat.state, 'Z' | 'X');
        is_alive.then_some(Entry { pid, name: stat.comm, parent: stat.ppid, group: stat.pgrp })
    }

    pub(crate) fn environment_of(pid: Pid) -> Option<HashMap<OsString, OsString>> {
        process(pid)?.environ().ok()
    }

    /// How many of its threads are running, or waiting for a core.
    pub(crate) fn busy_threads(pid: Pid) -> usize {
        let Some(Ok(threads)) = process(pid).map(|process| process.tasks()) else { return 0 };
        threads.flatten().filter(|thread| thread.stat().is_ok_and(|stat| stat.state == 'R')).count()
    }

    fn process(pid: Pid) -> Option<Process> {
        Process::new(pid.as_raw_pid()).ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::collections::HashMap;
    use std::ffi::OsString;

    use rustix::process::Pid;

    use crate::process::inspect::Entry;

    pub(crate) fn pids() -> Vec<Pid> {
        Vec::new()
    }

    pub(crate) fn entry_of(_: Pid) -> Option<Entry> {
        None
    }

    pub(crate) fn environment_of(_: Pid) -> Option<HashMap<OsString, OsString>> {
        None
    }

    pub(crate) fn busy_threads(_: Pid) -> usize {
        0
    }
}

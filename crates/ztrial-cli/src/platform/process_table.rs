//! Finds the descendants of tests in Linux's `/proc`. Other systems show an empty table, so only
//! process groups are ended there.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

struct Entry {
    pid: Pid,
    name: String,
    parent: i32,
    group: i32,
}

fn pids() -> impl Iterator<Item = Pid> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|dir| dir.file_name());
    names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?))
}

/// `None` for a process that has ended, even if nobody has collected its status yet.
fn living(pid: Pid) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut fields = rest.split_whitespace();
    fields.next().filter(|&state| state != "Z" && state != "X")?;
    let (parent, group) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    Some(Entry { pid, name: name.to_owned(), parent, group })
}

/// The names of the living processes in a group that is known to exist.
pub(super) fn group_members(group: Pid) -> Vec<String> {
    if !cfg!(target_os = "linux") {
        return vec!["a child process".into()];
    }
    let members = pids().filter_map(living).filter(|entry| entry.group == group.as_raw_pid());
    members.map(|entry| entry.name).collect()
}

/// Kills `root` and its descendants. This is for a child that shares this process's group.
pub(crate) fn kill_tree(root: &Child) {
    let mut doomed = vec![Pid::from_child(root)];
    let mut stopped = 0;
    while stopped < doomed.len() {
        // A stopped process cannot start another while its children are looked up.
        for &pid in &doomed[stopped..] {
            let _ = kill_process(pid, Signal::STOP);
        }
        let parents: HashSet<i32> = doomed[stopped..].iter().map(|pid| pid.as_raw_pid()).collect();
        stopped = doomed.len();
        let children = pids().filter_map(living).filter(|entry| parents.contains(&entry.parent));
        doomed.extend(children.map(|entry| entry.pid));
    }
    for pid in doomed {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// The processes that existed before a run, and so cannot be its leaks.
pub(crate) struct ProcessCensus(HashSet<Pid>);

impl ProcessCensus {
    pub(crate) fn take() -> Self {
        Self(pids().collect())
    }

    /// How many threads of newer processes are running, or waiting for a core. `None` where the
    /// system does not tell.
    pub(crate) fn busy_threads(&self) -> Option<usize> {
        let threads =
            |pid| fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let is_busy = |thread: &fs::DirEntry| {
            let stat = fs::read(thread.path().join("stat")).unwrap_or_default();
            stat.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
        };
        let newcomers = pids().filter(|pid| !self.0.contains(pid));
        (!self.0.is_empty()).then(|| newcomers.flat_map(threads).filter(is_busy).count())
    }

    /// Kills each newer process that inherited `marker` in its environment. That finds those
    /// which left their group. Returns each one's value of the variable `label`, and its name.
    pub(crate) fn end_marked(&self, marker: (&str, &OsStr), label: &str) -> Vec<(String, String)> {
        let newcomers = pids().filter(|pid| !self.0.contains(pid));
        let ended = newcomers.filter_map(|pid| {
            let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
            let value = |name: &str| {
                let mut variables = environment.split(|&byte| byte == 0);
                variables.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
            };
            value(marker.0).filter(|&found| found == marker.1.as_encoded_bytes())?;
            let name = living(pid)?.name;
            kill_process(pid, Signal::KILL).ok()?;
            Some((String::from_utf8_lossy(value(label).unwrap_or_default()).into_owned(), name))
        });
        ended.collect()
    }
}

//! Finds the descendants of tests in the table of processes. Only Linux shows that table, so only
//! process groups are ended elsewhere.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use super::inspect::{self, Entry, entry_of, pids};
use crate::model::Leak;

/// These two variables mark every descendant of a test with its run and its suite.
pub(super) const RUN_VARIABLE: &str = "ZTRIAL_RUN";
pub(super) const SUITE_VARIABLE: &str = "ZTRIAL_SUITE";

/// A leak may start another process while it is being killed, but not for ever.
const MOST_SWEEPS: usize = 10;

/// The names of the living processes in a group that is known to exist.
pub(super) fn group_members(group: Pid) -> Vec<String> {
    if !cfg!(target_os = "linux") {
        return vec!["a child process".into()];
    }
    living().filter(|entry| entry.group == group.as_raw_pid()).map(|entry| entry.name).collect()
}

/// Kills `root` and its descendants. This is for a child that has no group of its own.
pub(super) fn kill_tree(root: Pid) {
    let mut doomed = Vec::new();
    let mut generation = vec![root];
    while !generation.is_empty() {
        // A stopped process cannot start another while its children are looked up.
        for &pid in &generation {
            let _ = kill_process(pid, Signal::STOP);
        }
        let parents: HashSet<i32> = generation.iter().map(|pid| pid.as_raw_pid()).collect();
        doomed.append(&mut generation);
        let children = living().filter(|entry| parents.contains(&entry.parent));
        generation.extend(children.map(|entry| entry.pid));
    }
    for pid in doomed {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// The processes that existed before a run, and so cannot be its own.
pub(super) struct Census(HashSet<Pid>);

impl Census {
    pub(super) fn take() -> Self {
        Self(pids().into_iter().collect())
    }

    pub(super) fn empty() -> Self {
        Self(HashSet::new())
    }

    /// How many threads of newer processes are running, or waiting for a core. `None` where the
    /// system does not tell.
    pub(super) fn busy_threads(&self) -> Option<usize> {
        let is_shown = !self.0.is_empty();
        is_shown.then(|| self.newcomers().map(inspect::busy_threads).sum())
    }

    /// Kills each newer process whose mark is `run`, or a path below it. That finds those which
    /// left their process group. Members of `ended_groups` are only slow to die, and are no news.
    pub(super) fn end_marked(&self, run: &Path, ended_groups: &HashSet<i32>) -> Vec<Leak> {
        let mut killed = HashSet::new();
        let mut leaks = Vec::new();
        for _ in 0..MOST_SWEEPS {
            let before = killed.len();
            for pid in self.newcomers() {
                let Some((suite, entry)) = marked(pid, run) else { continue };
                let is_new = kill_process(pid, Signal::KILL).is_ok() && killed.insert(pid);
                if is_new && !ended_groups.contains(&entry.group) {
                    leaks.push(Leak { suite, program: entry.name, test: None });
                }
            }
            if killed.len() == before {
                break;
            }
        }
        leaks
    }

    /// Whether any newer process has that mark.
    pub(super) fn has_marked(&self, run: &Path) -> bool {
        self.newcomers().any(|pid| marked(pid, run).is_some())
    }

    fn newcomers(&self) -> impl Iterator<Item = Pid> {
        pids().into_iter().filter(|pid| !self.0.contains(pid))
    }
}

/// The suite of a process that has the mark, and its entry.
fn marked(pid: Pid, run: &Path) -> Option<(String, Entry)> {
    let environment = inspect::environment_of(pid)?;
    let value_of = |name: &str| environment.get(OsStr::new(name));
    if !Path::new(value_of(RUN_VARIABLE)?).starts_with(run) {
        return None;
    }
    let suite = value_of(SUITE_VARIABLE).map(|suite| suite.to_string_lossy().into_owned());
    Some((suite.unwrap_or_default(), entry_of(pid)?))
}

fn living() -> impl Iterator<Item = Entry> {
    pids().into_iter().filter_map(entry_of)
}

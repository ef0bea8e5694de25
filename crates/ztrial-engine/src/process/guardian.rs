//! A small process that ends the run's processes if the engine itself is killed.
//!
//! The engine names each process that it starts, through a pipe. The system closes that pipe
//! however the engine dies, and the guardian then kills what is still on its list.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use rustix::process::{Pid, Signal, kill_process_group};

use super::log::announce;
use super::scratch::Scratch;
use super::table;
use crate::error::Error;

/// It does not hold "ztrial", so that `pkill ztrial` leaves the guardian to do its job.
pub(super) const NAME: &str = "test-guardian";

/// What the guardian must end.
#[derive(Clone, Copy)]
pub(super) enum Ward {
    Group(Pid),
    /// A process and its descendants.
    Tree(Pid),
}

/// The engine's side.
#[derive(Debug)]
pub(crate) struct Guardian {
    program: PathBuf,
    /// It starts with its first ward, so that it does not delay that one.
    process: OnceLock<Option<Child>>,
}

impl Guardian {
    pub(crate) fn new(scratch: &Scratch) -> Result<Self, Error> {
        Ok(Self { program: scratch.link_this_program(NAME)?, process: OnceLock::new() })
    }

    pub(super) fn guard(&self, ward: Ward) {
        self.tell(&match ward {
            Ward::Group(pid) => format!("group {pid}\n"),
            Ward::Tree(pid) => format!("tree {pid}\n"),
        });
    }

    pub(super) fn release(&self, pid: Pid) {
        self.tell(&format!("release {pid}\n"));
    }

    /// A run does not need its guardian, so it goes on if that is missing.
    fn tell(&self, line: &str) {
        let process = self.process.get_or_init(|| {
            let mut command = Command::new(&self.program);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            announce(&command, "end the run's processes if ztrial is killed");
            command.spawn().inspect_err(|error| log::debug!("there is no guardian: {error}")).ok()
        });
        if let Some(mut pipe) = process.as_ref().and_then(|process| process.stdin.as_ref()) {
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        if let Some(Some(process)) = self.process.get_mut() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

/// The guardian's side. `link` is the path by which it was started.
pub(super) fn serve(link: &Path) {
    // A signal to the engine's whole group must not reach this process.
    let _ = rustix::process::setsid();
    let mut wards = HashMap::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        let Some((word, pid)) = parse(&line) else { continue };
        match word {
            "group" => wards.insert(pid, Ward::Group(pid)),
            "tree" => wards.insert(pid, Ward::Tree(pid)),
            _ => wards.remove(&pid),
        };
    }
    for ward in wards.into_values() {
        match ward {
            Ward::Group(pid) => drop(kill_process_group(pid, Signal::KILL)),
            Ward::Tree(pid) => table::kill_tree(pid),
        }
    }
    if let Some(scratch) = link.parent().filter(|directory| Scratch::owns(directory)) {
        table::Census::empty().end_marked(scratch, &HashSet::new());
        let _ = std::fs::remove_dir_all(scratch);
    }
}

fn parse(line: &str) -> Option<(&str, Pid)> {
    let (word, number) = line.split_once(' ')?;
    Some((word, Pid::from_raw(number.parse::<u32>().ok()?.try_into().ok()?)?))
}

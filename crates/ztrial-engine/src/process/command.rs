//! Makes commands, and runs those that are tools and not tests.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::Arc;

use rustix::process::Pid;

use super::guardian::{Guardian, Ward};
use super::log::announce;
use super::table;
use crate::model::Invocation;

/// The variable in which Cargo names the directories of a test's shared libraries.
pub(crate) const LIBRARY_PATH_VARIABLE: &str =
    if cfg!(target_vendor = "apple") { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };

/// The invocation's command, with no input.
pub(crate) fn command_for(invocation: &Invocation) -> Command {
    let mut command = Command::new(&invocation.program);
    command.args(&invocation.args).current_dir(&invocation.directory).stdin(Stdio::null());
    for (name, value) in &invocation.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

/// The value that a variable will have for the invocation.
pub(crate) fn variable_of(invocation: &Invocation, name: &str) -> Option<OsString> {
    match invocation.variables.get(OsStr::new(name)) {
        Some(set_by_cargo) => set_by_cargo.clone(),
        None => std::env::var_os(name),
    }
}

/// Runs a quick tool to its end. `purpose` completes "to ...".
pub(crate) fn output_of(command: &mut Command, purpose: &str) -> io::Result<Output> {
    announce(command, purpose);
    command.stdin(Stdio::null()).output()
}

/// A tool that stays in this process group, so that it can ask for a password on the terminal.
/// It ends, with its descendants, when this is dropped or the engine is killed.
pub(crate) struct TiedChild {
    child: Child,
    guardian: Arc<Guardian>,
}

impl TiedChild {
    /// `purpose` completes "to ...".
    pub(crate) fn spawn(
        mut command: Command,
        purpose: &str,
        guardian: &Arc<Guardian>,
    ) -> io::Result<Self> {
        announce(&command, purpose);
        let child = command.spawn()?;
        guardian.guard(Ward::Tree(Pid::from_child(&child)));
        Ok(Self { child, guardian: Arc::clone(guardian) })
    }

    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }
}

impl Drop for TiedChild {
    fn drop(&mut self) {
        let id = Pid::from_child(&self.child);
        if matches!(self.child.try_wait(), Ok(None)) {
            table::kill_tree(id);
            let _ = self.child.wait();
        }
        self.guardian.release(id);
    }
}

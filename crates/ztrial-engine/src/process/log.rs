//! Tells the `log` crate of each command that the engine starts.

use std::ffi::OsStr;
use std::process::Command;

/// `purpose` completes "to ...". Variables are left out, since they may hold secrets.
pub(crate) fn announce(command: &Command, purpose: &str) {
    if !log::log_enabled!(log::Level::Debug) {
        return;
    }
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(quoted).collect::<Vec<_>>().join(" ");
    match command.get_current_dir() {
        Some(directory) => log::debug!("to {purpose}, in {}: {line}", directory.display()),
        None => log::debug!("to {purpose}: {line}"),
    }
}

fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    shlex::Quoter::new().allow_nul(true).quote(&word).unwrap_or_default().into_owned()
}

//! Serves a traced process that outlives the run, such as a build tool's daemon.
//!
//! A filter cannot be taken off, and without a listener each of its calls would fail.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};

use super::listener::Listener;
use crate::process::log::announce;
use crate::process::scratch::Scratch;

const NAME: &str = "test-listener";

/// Leaves the listener to a small process, which ends with the last one that needs it.
pub(super) fn release(listener: &Listener, scratch: &Scratch) -> io::Result<()> {
    let mut command = Command::new(scratch.link_this_program(NAME).map_err(io::Error::other)?);
    command.env_clear().current_dir("/");
    command.stdin(listener.0.try_clone()?).stdout(Stdio::null()).stderr(Stdio::null());
    announce(&command, "let a traced process that is still running go on");
    let mut helper = command.spawn()?;
    std::thread::Builder::new().spawn(move || helper.wait())?;
    Ok(())
}

/// That process's side. It returns only if `link`, by which it was started, is another's.
pub(in crate::process) fn serve_if_called_by(link: &Path) {
    if !(link.ends_with(NAME) && link.parent().is_some_and(Scratch::owns)) {
        return;
    }
    let _ = rustix::process::setsid();
    if let Ok(descriptor) = io::stdin().as_fd().try_clone_to_owned() {
        let _ = Listener(descriptor).serve(|_| ());
    }
    std::process::exit(0);
}

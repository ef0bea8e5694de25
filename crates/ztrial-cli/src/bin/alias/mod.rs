//! The command's other names start the `ztrial` beside them, so that only one large program is
//! linked and installed.
#![allow(clippy::print_stderr, reason = "this is a command")]

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// What `ztrial` exits with when the tests could not run.
const TROUBLE: u8 = 2;

/// Replaces this process, so that signals and the exit status pass straight through. It returns
/// only if that fails.
pub(crate) fn become_ztrial(args: impl Iterator<Item = OsString>) -> ExitCode {
    match own_path() {
        Ok(own_path) => {
            let ztrial = own_path.with_file_name("ztrial");
            let error = Command::new(&ztrial).args(args).exec();
            eprintln!("error: cannot start {}: {error}", ztrial.display());
            eprintln!(" help: this program only starts that one, so build or copy both together");
        }
        Err(error) => eprintln!("error: cannot tell where this program is: {error}"),
    }
    ExitCode::from(TROUBLE)
}

/// Package managers put links on the `PATH`, and macOS does not follow them by itself.
fn own_path() -> io::Result<PathBuf> {
    std::env::current_exe()?.canonicalize()
}

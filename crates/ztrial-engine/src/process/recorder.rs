//! Stands in for the target runner and for rustdoc, to learn from Cargo how each target is run.
//!
//! The stand-in prints its arguments, directory and environment among Cargo's own messages, and
//! exits. So nothing in the engine imitates Cargo's rules for those.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use crate::error::Error;

const RUNNER: &str = "ztrial-record-runner";
const RUSTDOC: &str = "ztrial-record-rustdoc";
/// What a line of Cargo's stdout starts with if it holds a record.
const RECORD_PREFIX: &[u8] = b"ztrial-record ";

/// The links by which Cargo can start the stand-ins.
pub(crate) struct Recorder {
    /// It takes the name of the platform as its first argument.
    pub(crate) runner: PathBuf,
    pub(crate) rustdoc: PathBuf,
}

impl Recorder {
    /// Given as the tests' only argument. A call without it comes from a build script, and is
    /// passed through. If Cargo should bypass the recorder, libtest refuses it and the build fails.
    pub(crate) const SENTINEL: &str = "--ztrial-record";
    /// Names the rustdoc that a build script's call is passed to.
    pub(crate) const REAL_RUSTDOC_VARIABLE: &str = "ZTRIAL_RUSTDOC";

    pub(crate) fn install(scratch: &Scratch) -> Result<Self, Error> {
        Ok(Self {
            runner: scratch.link_this_program(RUNNER)?,
            rustdoc: scratch.link_this_program(RUSTDOC)?,
        })
    }
}

/// One call that Cargo made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) is_rustdoc: bool,
    pub(crate) args: Vec<OsString>,
    pub(crate) directory: OsString,
    pub(crate) environment: Vec<(OsString, OsString)>,
}

impl Record {
    /// The record in a line of Cargo's stdout, if it holds one.
    pub(crate) fn from_line(line: &[u8]) -> Option<io::Result<Self>> {
        Some(serde_json::from_slice(line.strip_prefix(RECORD_PREFIX)?).map_err(Into::into))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Runner,
    Rustdoc,
}

impl Role {
    pub(super) fn of(link: &Path) -> Option<Self> {
        match link.file_name()?.to_str()? {
            RUNNER => Some(Self::Runner),
            RUSTDOC => Some(Self::Rustdoc),
            _ => None,
        }
    }
}

/// The stand-in's side. It returns the exit code.
pub(super) fn serve(role: Role, args: Vec<OsString>) -> i32 {
    let is_for_tests = args.iter().any(|arg| arg == Recorder::SENTINEL);
    let served = if is_for_tests { record(role, args) } else { Err(pass_through(role, args)) };
    let Err(error) = served else { return 0 };
    let _ = writeln!(io::stderr(), "error: ztrial cannot record how Cargo runs a test: {error}");
    1
}

fn record(role: Role, args: Vec<OsString>) -> io::Result<()> {
    let record = Record {
        is_rustdoc: role == Role::Rustdoc,
        args,
        directory: std::env::current_dir()?.into(),
        environment: std::env::vars_os().collect(),
    };
    let json = serde_json::to_vec(&record)?;
    let line = [b"\n".as_slice(), RECORD_PREFIX, &json, b"\n"].concat();
    io::stdout().write_all(&line)?;
    io::stdout().flush()
}

/// Becomes the program that was meant. It returns only if that is impossible.
fn pass_through(role: Role, args: Vec<OsString>) -> io::Error {
    let mut args = args.into_iter();
    let program = match role {
        Role::Rustdoc => std::env::var_os(Recorder::REAL_RUSTDOC_VARIABLE),
        // The first argument is the platform.
        Role::Runner => args.nth(1),
    };
    Command::new(program.unwrap_or_default()).args(args).exec()
}

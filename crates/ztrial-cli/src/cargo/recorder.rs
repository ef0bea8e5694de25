//! Learns from Cargo itself how each test target is run.
//!
//! This program is linked under two other names, and given to `cargo test` as the target runner
//! and as rustdoc. Called by either name it writes down its arguments, directory and environment,
//! and exits. So nothing here imitates Cargo's rules.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::{Deserialize, Serialize};

use super::invocation::Invocation;
use super::toolchain::{Platform, Toolchain};
use crate::error::Fault;
use crate::platform;

const RUNNER: &str = "ztrial-record-runner";
const RUSTDOC: &str = "ztrial-record-rustdoc";
const RECORDS: &str = "records";
const REAL_RUSTDOC_VARIABLE: &str = "ZTRIAL_RUSTDOC";
/// Given as the tests' only argument. A call without it comes from a build script, and is passed
/// through. If Cargo should bypass the recorder, libtest refuses it and the run fails.
const SENTINEL: &str = "--ztrial-record";

#[derive(Serialize, Deserialize)]
struct Record {
    is_rustdoc: bool,
    args: Vec<OsString>,
    directory: OsString,
    environment: Vec<(OsString, OsString)>,
}

/// One thing that `cargo test` would have run.
pub(super) struct Recorded<'a> {
    pub(super) invocation: Invocation,
    pub(super) platform: &'a Platform,
    /// `None` for a package's doctests.
    pub(super) executable: Option<PathBuf>,
}

/// If Cargo started this process as a recorder, does that job and returns how to exit.
pub(crate) fn serve_cargo() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    let link = PathBuf::from(args.next()?);
    let is_rustdoc = link.ends_with(RUSTDOC);
    if !is_rustdoc && !link.ends_with(RUNNER) {
        return None;
    }
    let Err(error) = record(&link.with_file_name(RECORDS), is_rustdoc, args.collect()) else {
        return Some(ExitCode::SUCCESS);
    };
    let _ = writeln!(io::stderr(), "error: ztrial cannot stand in for {}: {error}", link.display());
    Some(ExitCode::FAILURE)
}

fn record(file: &Path, is_rustdoc: bool, args: Vec<OsString>) -> io::Result<()> {
    if !args.iter().any(|arg| arg == SENTINEL) {
        let real_rustdoc = std::env::var_os(REAL_RUSTDOC_VARIABLE).filter(|_| is_rustdoc);
        // The runner's first argument is the platform.
        let mut words =
            real_rustdoc.into_iter().chain(args.into_iter().skip(usize::from(!is_rustdoc)));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        return Err(platform::replace_process(command));
    }
    let directory = std::env::current_dir()?.into();
    let record = Record { is_rustdoc, args, directory, environment: std::env::vars_os().collect() };
    File::options().append(true).open(file)?.write_all(&serde_json::to_vec(&record)?)
}

pub(super) struct Recorder {
    directory: PathBuf,
    toolchain: Toolchain,
    /// The variables that Cargo is given, and that tests must not see.
    variables: Vec<(String, OsString)>,
    /// Values for Cargo's `--config`.
    settings: Vec<String>,
}

impl Recorder {
    /// `directory` must have no white space in its path, since Cargo splits a runner there.
    pub(super) fn install(directory: &Path, toolchain: Toolchain) -> io::Result<Self> {
        let this_program = std::env::current_exe()?;
        platform::link_program(&this_program, &directory.join(RUNNER))?;
        platform::link_program(&this_program, &directory.join(RUSTDOC))?;
        File::create(directory.join(RECORDS))?;
        let mut variables = vec![
            ("RUSTDOC".to_owned(), directory.join(RUSTDOC).into()),
            (REAL_RUSTDOC_VARIABLE.to_owned(), toolchain.rustdoc(&BTreeMap::new())),
        ];
        let mut settings = Vec::new();
        for platform in &toolchain.platforms {
            let runner = directory.join(format!("{RUNNER} {}", platform.name()));
            match &platform.triple {
                // Only a variable is sure to take the place of the user's runner.
                Some(triple) => {
                    let triple = triple.to_uppercase().replace(['-', '.'], "_");
                    variables.push((format!("CARGO_TARGET_{triple}_RUNNER"), runner.into()));
                }
                None => {
                    let runner = toml::Value::from(&*runner.to_string_lossy());
                    settings.push(format!("target.'cfg(all())'.runner={runner}"));
                }
            }
        }
        Ok(Self { directory: directory.into(), toolchain, variables, settings })
    }

    /// Has the compiler add `flag` to the user's own.
    pub(super) fn add_rustflag(&mut self, flag: &str) -> Result<(), Fault> {
        let flags = [self.toolchain.rustflags()?, vec![flag.into()]].concat();
        self.set_for_cargo("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f").into());
        Ok(())
    }

    /// Sets a variable for the build alone.
    pub(super) fn set_for_cargo(&mut self, name: &str, value: OsString) {
        self.variables.push((name.into(), value));
    }

    /// Completes a `cargo test` command so that it records its tests and runs none.
    pub(super) fn attach(&self, cargo: &mut Command) {
        cargo.envs(self.variables.iter().map(|(name, value)| (name, value)));
        cargo.args(self.settings.iter().flat_map(|setting| ["--config", setting]));
        cargo.args(["--", SENTINEL]);
    }

    /// What Cargo would have run, in its order.
    pub(super) fn recorded(&self) -> io::Result<Vec<Recorded<'_>>> {
        let bytes = fs::read(self.directory.join(RECORDS))?;
        let records = serde_json::Deserializer::from_slice(&bytes).into_iter();
        let unexpected = || io::Error::other("Cargo passed unexpected arguments");
        records.map(|record| self.restore(record?).ok_or_else(unexpected)).collect()
    }

    /// Takes the recorder out of a command, and puts the user's own runner and variables back.
    fn restore(&self, record: Record) -> Option<Recorded<'_>> {
        let Record { is_rustdoc, mut args, directory, environment } = record;
        let environment = environment.into_iter().collect();
        let platforms = &self.toolchain.platforms;
        let platform_named = |name: OsString| platforms.iter().find(|known| name == known.name());
        // A quiet Cargo quietens libtest too, which would change what it prints.
        let is_ours = |arg: &OsString| arg == SENTINEL || arg == "--quiet";
        let (platform, executable, mut words);
        if is_rustdoc {
            while let Some(at) =
                args.windows(2).position(|pair| pair[0] == "--test-args" && is_ours(&pair[1]))
            {
                args.drain(at..at + 2);
            }
            // These would turn the compiler's messages into JSON.
            take_option(&mut args, "--error-format");
            while take_option(&mut args, "--json").is_some() {}
            take_option(&mut args, "--color");
            take_option(&mut args, "--test-runtool");
            let triple = take_option(&mut args, "--test-runtool-arg");
            platform = triple.map_or(platforms.first(), platform_named)?;
            executable = None;
            words = [vec![self.toolchain.rustdoc(&environment)], args].concat();
            let flags =
                std::iter::once("--test-runtool").chain(std::iter::repeat("--test-runtool-arg"));
            words.extend(
                flags.zip(&platform.runner).flat_map(|(flag, word)| [flag.into(), word.clone()]),
            );
        } else {
            args.retain(|arg| !is_ours(arg));
            let mut args = args.into_iter();
            platform = platform_named(args.next()?)?;
            executable = Some(PathBuf::from(args.as_slice().first()?));
            words = platform.runner.iter().cloned().chain(args).collect();
        }
        let (program, directory) = (words.remove(0), directory.into());

        let mut invocation = Invocation { program, args: words, directory, environment };
        for (name, _) in &self.variables {
            match std::env::var_os(name) {
                Some(original) => invocation.environment.insert(name.into(), original),
                None => invocation.environment.remove(&OsString::from(name)),
            };
        }
        Some(Recorded { invocation, platform, executable })
    }
}

/// Removes the first `flag VALUE` or `flag=VALUE`, and returns the value.
fn take_option(args: &mut Vec<OsString>, flag: &str) -> Option<OsString> {
    let joined = |arg: &OsString| Some(arg.to_str()?.strip_prefix(flag)?.strip_prefix('=')?.into());
    let at = args.iter().position(|arg| arg == flag || joined(arg).is_some())?;
    joined(&args.remove(at)).or_else(|| (at < args.len()).then(|| args.remove(at)))
}

//! Builds the tests with one call of `cargo test`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use cargo_metadata::{Artifact, Message};

use super::recorder::Recorder;
use super::{CargoFlags, Harness, Project, Target, target};
use crate::config::Config;
use crate::engine::Stop;
use crate::error::{Doing, Fault};
use crate::platform;

const PROFILE_VARIABLE: &str = "LLVM_PROFILE_FILE";

/// How Cargo's own messages should look. They go through a pipe, so Cargo cannot tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct BuildDisplay {
    pub(crate) color: bool,
    pub(crate) quiet: bool,
    /// Draws a progress bar this wide.
    pub(crate) progress_width: Option<u16>,
}

/// A build that counts what runs. Profiles are named by patterns, as `LLVM_PROFILE_FILE` takes them.
pub(crate) struct Instrumented {
    pub(crate) target_directory: PathBuf,
    pub(crate) profiles: PathBuf,
    /// Those of build scripts, proc-macros and doctests.
    pub(crate) other_profiles: PathBuf,
}

pub(crate) struct Build<'a> {
    pub(crate) project: &'a Project,
    pub(crate) config: &'a Config,
    pub(crate) flags: &'a CargoFlags,
    pub(crate) instrumented: Option<&'a Instrumented>,
    pub(crate) scratch: &'a Path,
    pub(crate) stop: &'a Stop,
}

#[derive(Default)]
pub(crate) struct Built {
    /// In Cargo's order.
    pub(crate) targets: Vec<Target>,
    /// The tests, and the programs that they may start.
    pub(crate) executables: Vec<PathBuf>,
}

impl Build<'_> {
    /// Cargo's messages go to `show` as they come.
    pub(crate) fn run(
        self,
        display: BuildDisplay,
        show: &mut dyn FnMut(&[u8]),
    ) -> Result<Built, Fault> {
        let Self { project, config, instrumented, scratch, stop, .. } = self;
        let mut recorder =
            Recorder::install(scratch, &project.toolchain).doing("set up the build")?;
        let mut flags = self.flags.clone();
        if let Some(instrumented) = instrumented {
            flags.target_dir = Some(instrumented.target_directory.clone());
            let rustflags = [&project.toolchain.rustflags[..], &["-Cinstrument-coverage".into()]];
            recorder
                .set_for_cargo("CARGO_ENCODED_RUSTFLAGS", rustflags.concat().join("\x1f").into());
            recorder.set_for_cargo(PROFILE_VARIABLE, instrumented.other_profiles.clone().into());
        }
        let mut cargo = super::command(&project.directory);
        cargo.args(["test", "--message-format", "json-render-diagnostics", "--color"]);
        cargo.arg(if display.color { "always" } else { "never" }).args(flags.test_args());
        cargo.args(display.quiet.then_some("--quiet"));
        if let Some(width) = display.progress_width {
            cargo.args(["--config", "term.progress.when='always'", "--config"]);
            cargo.arg(format!("term.progress.width={width}"));
        }
        recorder.attach(&mut cargo);
        let artifacts = run(cargo, stop, show)?;
        let recorded = recorder.recorded().doing("read how Cargo runs the tests")?;
        let mut targets = target::assemble(project, config, &artifacts, recorded)?;
        if let Some(Instrumented { profiles, other_profiles, .. }) = instrumented {
            for target in &mut targets {
                let pattern =
                    if target.harness == Harness::Doctests { other_profiles } else { profiles };
                target.invocation.set(PROFILE_VARIABLE, pattern);
            }
        }
        let executables =
            artifacts.into_iter().filter_map(|it| Some(it.executable?.into())).collect();
        Ok(Built { targets, executables })
    }
}

fn run(
    mut cargo: Command,
    stop: &Stop,
    show: &mut dyn FnMut(&[u8]),
) -> Result<Vec<Artifact>, Fault> {
    let (stdout, stdout_end) = io::pipe().doing("run cargo")?;
    let (stderr, stderr_end) = io::pipe().doing("run cargo")?;
    // Cargo stays in this process group, so that it can ask for a password on the terminal.
    let mut child = cargo
        .stdin(Stdio::inherit())
        .stdout(stdout_end)
        .stderr(stderr_end)
        .spawn()
        .doing("run cargo")?;
    drop(cargo);

    let artifacts = std::thread::spawn(|| read_artifacts(stdout));
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || for_each_line(stderr, |line| drop(sender.send(line))));

    let (mut finished, mut messages) = (false, String::new());
    loop {
        match lines.recv_timeout(Duration::from_millis(50)) {
            Ok(line) => {
                let text = anstream::adapter::strip_bytes(&line).into_vec();
                // Cargo announces each target that it thinks it runs.
                if !(finished
                    && (text.starts_with(b"     Running ") || text.starts_with(b"   Doc-tests ")))
                {
                    show(&line);
                    messages.push_str(&String::from_utf8_lossy(&text));
                }
                finished |= text.starts_with(b"    Finished ");
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if stop.is_interrupted() {
            platform::kill_tree(&child);
            break;
        }
    }
    let status = child.wait().doing("wait for cargo")?;
    if stop.is_interrupted() {
        return Err(Fault::Interrupted);
    }
    if !status.success() {
        return Err(Fault::Build { messages });
    }
    let artifacts = artifacts.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    artifacts.doing("read Cargo's messages")
}

fn read_artifacts(stdout: impl Read) -> io::Result<Vec<Artifact>> {
    let mut artifacts = Vec::new();
    // A proc-macro may print anything between Cargo's messages.
    for line in BufReader::new(stdout).split(b'\n') {
        if let Ok(Message::CompilerArtifact(artifact)) = serde_json::from_slice(&line?) {
            artifacts.push(artifact);
        }
    }
    Ok(artifacts)
}

/// Lines keep their endings. A carriage return ends one too, as in a progress bar.
fn for_each_line(input: impl Read, mut each: impl FnMut(Vec<u8>)) {
    let mut line = Vec::new();
    for byte in BufReader::new(input).bytes().map_while(Result::ok) {
        line.push(byte);
        if matches!(byte, b'\n' | b'\r') {
            each(std::mem::take(&mut line));
        }
    }
    each(line);
}

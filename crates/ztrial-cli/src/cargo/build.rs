//! Builds the tests with one call of `cargo test`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use cargo_metadata::{Artifact, Message};

use super::recorder::Recorder;
use super::toolchain::Toolchain;
use super::{CargoFlags, Harness, Project, Target, hidden_keys, target};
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

pub(crate) struct BuildOrder<'a> {
    /// Where Cargo is run.
    pub(crate) directory: &'a Path,
    pub(crate) flags: &'a CargoFlags,
    pub(crate) instrumented: Option<Instrumented>,
    pub(crate) display: BuildDisplay,
    /// An empty directory that outlasts the build.
    pub(crate) scratch: &'a Path,
}

/// A build that is under way. Dropping it ends Cargo.
pub(crate) struct Build {
    cargo: Cargo,
    /// Cargo's messages for people.
    lines: Receiver<Vec<u8>>,
    artifacts: JoinHandle<io::Result<Vec<Artifact>>>,
    recorder: Recorder,
    instrumented: Option<Instrumented>,
}

#[derive(Default)]
pub(crate) struct Built {
    /// In Cargo's order.
    pub(crate) targets: Vec<Target>,
    /// The tests, and the programs that they may start.
    pub(crate) executables: Vec<PathBuf>,
}

impl BuildOrder<'_> {
    pub(crate) fn start(self) -> Result<Build, Fault> {
        let Self { directory, instrumented, display, scratch, .. } = self;
        let mut flags = self.flags.clone();
        hidden_keys::refuse(directory, &flags.cargo_config, instrumented.is_some())?;
        let mut recorder = Recorder::install(scratch, Toolchain::discover(directory, &flags)?)
            .doing("set up the build")?;
        if let Some(instrumented) = &instrumented {
            flags.target_dir = Some(instrumented.target_directory.clone());
            recorder.add_rustflag("-Cinstrument-coverage")?;
            recorder.set_for_cargo(PROFILE_VARIABLE, instrumented.other_profiles.clone().into());
        }
        let mut cargo = super::command(directory);
        cargo.args(["test", "--message-format", "json-render-diagnostics", "--color"]);
        cargo.arg(if display.color { "always" } else { "never" }).args(flags.test_args());
        cargo.args(display.quiet.then_some("--quiet"));
        if let Some(width) = display.progress_width {
            cargo.args(["--config", "term.progress.when='always'", "--config"]);
            cargo.arg(format!("term.progress.width={width}"));
        }
        recorder.attach(&mut cargo);

        let (stdout, stdout_end) = io::pipe().doing("run cargo")?;
        let (stderr, stderr_end) = io::pipe().doing("run cargo")?;
        // Cargo stays in this process group, so that it can ask for a password on the terminal.
        cargo.stdin(Stdio::inherit()).stdout(stdout_end).stderr(stderr_end);
        let cargo = Cargo(cargo.spawn().doing("run cargo")?);
        let artifacts = std::thread::spawn(|| read_artifacts(stdout));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || for_each_line(stderr, |line| drop(sender.send(line))));
        Ok(Build { cargo, lines, artifacts, recorder, instrumented })
    }
}

impl Build {
    /// Waits for Cargo, whose messages go to `show` as they come.
    pub(crate) fn finish(
        mut self,
        project: &Project,
        config: &Config,
        stop: &Stop,
        show: &mut dyn FnMut(&[u8]),
    ) -> Result<Built, Fault> {
        let messages = self.relay(stop, show)?;
        let status = self.cargo.0.wait().doing("wait for cargo")?;
        if stop.is_interrupted() {
            return Err(Fault::Interrupted);
        }
        if !status.success() {
            return Err(Fault::Build { messages });
        }
        let artifacts = self.artifacts.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        let artifacts = artifacts.doing("read Cargo's messages")?;
        let recorded = self.recorder.recorded().doing("read how Cargo runs the tests")?;
        let mut targets = target::assemble(project, config, &artifacts, recorded)?;
        if let Some(Instrumented { profiles, other_profiles, .. }) = &self.instrumented {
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

    /// Shows Cargo's messages until they end, and returns them as plain text.
    fn relay(&self, stop: &Stop, show: &mut dyn FnMut(&[u8])) -> Result<String, Fault> {
        let (mut finished, mut messages) = (false, String::new());
        while !stop.is_interrupted() {
            let line = match self.lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Ok(messages),
            };
            let text = anstream::adapter::strip_bytes(&line).into_vec();
            // Cargo announces each target that it thinks it runs.
            let announces =
                text.starts_with(b"     Running ") || text.starts_with(b"   Doc-tests ");
            if !(finished && announces) {
                show(&line);
                messages.push_str(&String::from_utf8_lossy(&text));
            }
            finished |= text.starts_with(b"    Finished ");
        }
        Err(Fault::Interrupted)
    }
}

/// Ends the process and its compilers, if it is dropped while they run.
struct Cargo(Child);

impl Drop for Cargo {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            platform::kill_tree(&self.0);
            let _ = self.0.wait();
        }
    }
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

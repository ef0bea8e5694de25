//! Runs Cargo, and reads what it says on both streams.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cargo_metadata::{Artifact, BuildScript, Message, PackageId};

use crate::error::{Doing, Error};
use crate::model::{BuildOptions, Stamp, without_escapes};
use crate::process::{Cancellation, Guardian, Record, Scratch, TiedChild};

/// The longest that a cancellation goes unnoticed while Cargo is silent.
const TICK: Duration = Duration::from_millis(50);

/// What a call of Cargo needs of the engine.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) scratch: &'a Scratch,
    pub(crate) guardian: &'a Arc<Guardian>,
    pub(crate) cancellation: &'a Cancellation,
}

/// The Cargo that started this process, or else the one on the path.
pub(super) fn cargo_command(options: &BuildOptions) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    if let Some(directory) = &options.directory {
        cargo.current_dir(directory);
    }
    cargo
}

pub(super) fn working_directory(options: &BuildOptions) -> Result<PathBuf, Error> {
    match &options.directory {
        Some(directory) => directory.canonicalize().doing(format!("open {}", directory.display())),
        None => std::env::current_dir().doing("find the working directory"),
    }
}

/// A call that is under way. Dropping it ends Cargo.
pub(super) struct CargoCall {
    process: TiedChild,
    /// Cargo's messages for people.
    lines: Receiver<Vec<u8>>,
    messages: JoinHandle<io::Result<Messages>>,
}

/// What Cargo and the recorder wrote on stdout.
#[derive(Default)]
pub(super) struct Messages {
    pub(super) artifacts: Vec<Artifact>,
    pub(super) scripts: Vec<BuildScript>,
    pub(super) records: Vec<Record>,
    /// Taken as the messages come, since Cargo then still keeps other builds out.
    pub(super) stamps: HashMap<PathBuf, Stamp>,
    /// `None` if Cargo did not begin to compile.
    has_compiled: Option<bool>,
}

/// A call that has ended.
pub(super) struct Finished {
    has_succeeded: bool,
    /// Cargo's messages for people, without colour.
    pub(super) text: String,
    messages: Messages,
}

impl CargoCall {
    /// `purpose` completes "to ...".
    pub(super) fn start(mut cargo: Command, purpose: &str, site: Site<'_>) -> Result<Self, Error> {
        let start = || {
            let (stdout, stdout_writer) = io::pipe()?;
            let (stderr, stderr_writer) = io::pipe()?;
            cargo.stdin(Stdio::inherit()).stdout(stdout_writer).stderr(stderr_writer);
            let process = TiedChild::spawn(cargo, purpose, site.guardian)?;
            let messages = thread::Builder::new().spawn(|| read_messages(stdout))?;
            let (sender, lines) = mpsc::channel();
            let send = move |line| drop(sender.send(line));
            thread::Builder::new().spawn(move || for_each_line(stderr, send))?;
            Ok(Self { process, lines, messages })
        };
        start().doing("run cargo")
    }

    /// Runs Cargo to its end, and shows nothing of it.
    pub(super) fn ask(cargo: Command, purpose: &str, site: Site<'_>) -> Result<Finished, Error> {
        Self::start(cargo, purpose, site)?.finish(site, &mut drop)
    }

    /// Waits for Cargo, whose messages for people go to `show` as they come.
    pub(super) fn finish(
        mut self,
        site: Site<'_>,
        show: &mut dyn FnMut(Vec<u8>),
    ) -> Result<Finished, Error> {
        let text = self.relay(site.cancellation, show)?;
        let status = self.process.wait().doing("wait for cargo")?;
        if site.cancellation.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let read = self.messages.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let messages = read.doing("read Cargo's messages")?;
        if !status.success() {
            // The compiler and the linker use the same directory, and may not say so.
            site.scratch.require_room()?;
        }
        Ok(Finished { has_succeeded: status.success(), text, messages })
    }

    fn relay(
        &self,
        cancellation: &Cancellation,
        show: &mut dyn FnMut(Vec<u8>),
    ) -> Result<String, Error> {
        let mut text = String::new();
        let mut has_finished = false;
        while !cancellation.is_cancelled() {
            let line = match self.lines.recv_timeout(TICK) {
                Ok(line) => line,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Ok(text),
            };
            let plain = without_escapes(&String::from_utf8_lossy(&line)).into_owned();
            // Cargo announces each target that it thinks it runs.
            let is_announcement =
                plain.starts_with("     Running ") || plain.starts_with("   Doc-tests ");
            if !(has_finished && is_announcement) {
                show(line);
                text.push_str(&plain);
            }
            has_finished |= plain.starts_with("    Finished ");
        }
        Err(Error::Cancelled)
    }
}

impl Finished {
    /// The messages of a call that succeeded, or else why it did not.
    pub(super) fn into_messages(self) -> Result<Messages, Error> {
        match (self.has_succeeded, self.messages.has_compiled) {
            (true, _) => Ok(self.messages),
            (false, None) => Err(Error::Refused { messages: self.text }),
            (false, Some(false)) => Err(Error::Build { messages: self.text }),
            (false, Some(true)) => Err(self.unusable()),
        }
    }

    /// For a call whose messages the user has not seen.
    pub(super) fn succeeded(self) -> Result<Self, Error> {
        if self.has_succeeded { Ok(self) } else { Err(self.unusable()) }
    }

    pub(super) fn unusable(&self) -> Error {
        Error::Project(self.text.trim_end().to_owned())
    }
}

fn read_messages(stdout: impl Read) -> io::Result<Messages> {
    let mut messages = Messages::default();
    for line in BufReader::new(stdout).split(b'\n') {
        let line = line?;
        if let Some(record) = Record::from_line(&line) {
            messages.records.push(record?);
            continue;
        }
        match serde_json::from_slice(&line) {
            Ok(Message::CompilerArtifact(artifact)) => messages.add_artifact(artifact),
            Ok(Message::BuildScriptExecuted(script)) => messages.scripts.push(script),
            Ok(Message::BuildFinished(build)) => messages.has_compiled = Some(build.success),
            // A procedural macro may print anything between Cargo's messages.
            _ => {}
        }
    }
    Ok(messages)
}

impl Messages {
    /// Adds those of a later call for the same build.
    pub(super) fn extend(&mut self, later: Self) {
        let is_new = |artifact: &Artifact| {
            !self.artifacts.iter().any(|known| known.filenames == artifact.filenames)
        };
        let new_artifacts: Vec<Artifact> = later.artifacts.into_iter().filter(is_new).collect();
        self.artifacts.extend(new_artifacts);
        self.scripts.extend(later.scripts);
        self.records.extend(later.records);
        self.stamps.extend(later.stamps);
    }

    fn add_artifact(&mut self, artifact: Artifact) {
        if can_be_edited(&artifact.package_id) || artifact.profile.test {
            for file in &artifact.filenames {
                let path: &Path = file.as_ref();
                self.stamps.insert(path.to_owned(), Stamp::take(path));
            }
        }
        self.artifacts.push(artifact);
    }
}

/// Whether it lies in a directory of the user's, and not in a registry or a repository.
pub(super) fn can_be_edited(package: &PackageId) -> bool {
    package.repr.contains("path+file:")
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
    if !line.is_empty() {
        each(line);
    }
}

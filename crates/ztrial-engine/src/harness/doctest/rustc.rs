//! Calls rustc as rustdoc would, and reads what it says.

use std::fs;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use serde::Deserialize;
use tempfile::TempDir;

use super::workshop::Workshop;
use crate::harness::capture::Capture;
use crate::harness::shelf::{Inputs, hash_of_libraries};
use crate::model::{Ending, Invocation};
use crate::process::{Order, OutputRoute, Parting};

/// rustdoc sets this to the file of the documentation.
pub(super) const PATH_VARIABLE: &str = "UNSTABLE_RUSTDOC_TEST_PATH";
/// Messages past this are dropped.
const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// For one request, while the libraries keep changing.
const MOST_CALLS: usize = 3;

/// How far rustc goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Check,
    Program,
    /// LLVM's text of the program too.
    ProgramAndIr,
    /// A program with all the information that a debugger wants.
    Debuggable,
}

pub(super) struct Request<'a> {
    /// Completes "to ... of SUITE", for the log.
    pub(super) purpose: &'a str,
    pub(super) edition: u16,
    pub(super) goal: Goal,
    /// What rustc does is the test itself, and so is traced.
    pub(super) is_the_test: bool,
    /// Writes the sources into the given directory, and points the command at them.
    pub(super) supply: &'a dyn Fn(&Path, &mut Command) -> io::Result<()>,
}

/// A call of rustc that has ended by itself.
pub(super) struct Compilation {
    pub(super) ending: Ending,
    pub(super) errors: Vec<Diagnostic>,
    /// All its messages, as a person would see them.
    pub(super) text: String,
    /// Holds the program.
    pub(super) directory: TempDir,
    pub(super) program: Option<PathBuf>,
    pub(super) ir: Option<String>,
    pub(super) inputs: Option<Inputs>,
}

impl Compilation {
    /// For each error that points at some code, its own code if it has one.
    pub(super) fn error_codes(&self) -> impl Iterator<Item = Option<&str>> {
        let in_code = self.errors.iter().filter(|error| !error.spans.is_empty());
        in_code.map(|error| Some(error.code.as_ref()?.code.as_str()))
    }
}

#[derive(Deserialize)]
#[serde(tag = "$message_type", rename_all = "snake_case")]
enum Message {
    Artifact {
        artifact: PathBuf,
        emit: String,
    },
    Diagnostic(Diagnostic),
    #[serde(other)]
    Other,
}

/// The error is an ending that says nothing of the code, such as a cancellation.
pub(super) fn compile(
    workshop: &Workshop<'_>,
    request: &Request<'_>,
) -> Result<Compilation, Ending> {
    let launcher = &workshop.job.launcher;
    let mut calls = 0;
    loop {
        calls += 1;
        let libraries = hash_of_libraries(workshop.recipe);
        let compilation =
            call(workshop, request).map_err(|error| launcher.scratch_trouble(&error))?;
        if launcher.was_rebuilt_meanwhile(&workshop.job.suite.target) {
            return Err(Ending::Rebuilt);
        }
        if compilation.ending.is_success() {
            return Ok(compilation);
        }
        let ending = launcher.or_scratch_trouble(compilation.ending.clone());
        if !matches!(ending, Ending::Exited(_) | Ending::Signalled(_)) {
            return Err(ending);
        }
        // A test that calls Cargo may have replaced a library while rustc was reading it.
        if calls == MOST_CALLS || hash_of_libraries(workshop.recipe) == libraries {
            return Ok(compilation);
        }
    }
}

fn call(workshop: &Workshop<'_>, request: &Request<'_>) -> io::Result<Compilation> {
    let (launcher, target) = (&workshop.job.launcher, &workshop.job.suite.target);
    let directory = workshop.output_directory()?;
    let sources = workshop.temporary_directory()?;
    let mut command = command(workshop, request, directory.path());
    (request.supply)(sources.path(), &mut command)?;

    let began = SystemTime::now();
    let purpose = format!("{} of {}", request.purpose, target.suite);
    let limit = launcher.policy.compile_timeout();
    let trace = launcher.trace(target, None).filter(|_| request.is_the_test);
    workshop.job.witness.follow(trace.clone());
    let route = OutputRoute::Pipe;
    let order = Order {
        command,
        purpose,
        suite: &target.suite,
        limit,
        route,
        trace,
        parting: Parting::default(),
    };
    let mut printed = Vec::new();
    let mut ending = launcher.supervise(target, order, |bytes, _| {
        if printed.len() < MAX_MESSAGE_BYTES {
            printed.extend_from_slice(bytes);
        }
        ControlFlow::Continue(())
    });

    let mut text = Capture::default();
    let mut errors = Vec::new();
    let (mut program, mut dep_info) = (None, None);
    // Thin LTO and further codegen units each give a file of their own.
    let mut ir_parts = Vec::new();
    for line in printed.split_inclusive(|&byte| byte == b'\n') {
        match serde_json::from_slice(line) {
            Ok(Message::Artifact { artifact, emit }) => match emit.as_str() {
                "link" => program = Some(artifact),
                "llvm-ir" => ir_parts.push(take_text(&artifact)),
                "dep-info" => dep_info = take_text(&artifact),
                _ => {}
            },
            Ok(Message::Diagnostic(diagnostic)) => {
                text.push(diagnostic.rendered.as_deref().unwrap_or_default().as_bytes());
                errors.extend((diagnostic.level == DiagnosticLevel::Error).then_some(diagnostic));
            }
            Ok(Message::Other) => {}
            // A procedural macro may print anything.
            Err(_) => text.push(line),
        }
    }
    let text = text.into_text();
    // That must not count as the refusal which `compile_fail` hopes for.
    let failed_before_the_code = ending.is_exit()
        && !ending.is_success()
        && dep_info.is_none()
        && errors.iter().all(|error: &Diagnostic| error.spans.is_empty());
    if failed_before_the_code {
        ending =
            Ending::Unrunnable(format!("rustc: {}", text.lines().next().unwrap_or("it failed")));
    }
    let ir = ir_parts.into_iter().collect::<Option<String>>().filter(|text| !text.is_empty());
    let inputs = dep_info
        .and_then(|text| Inputs::from_dep_info(&text, &target.invocation, sources.path(), began));
    Ok(Compilation { ending, errors, text, directory, program, ir, inputs })
}

fn command(workshop: &Workshop<'_>, request: &Request<'_>, output: &Path) -> Command {
    let rustc = Invocation {
        program: (&workshop.recipe.rustc).into(),
        args: Vec::new(),
        ..workshop.job.suite.target.invocation.clone()
    };
    let outputs = match request.goal {
        Goal::Check => "--emit=dep-info,metadata",
        Goal::Program | Goal::Debuggable => "--emit=dep-info,link",
        Goal::ProgramAndIr => "--emit=dep-info,link,llvm-ir",
    };
    let mut command = workshop.job.launcher.command_for(&rustc);
    command.arg("-Ccodegen-units=1").args(&workshop.recipe.flags);
    command.args((request.goal == Goal::Debuggable).then_some("-Cdebuginfo=2"));
    command.arg(format!("--edition={}", request.edition)).arg("--crate-type=bin");
    command.args([outputs, "--error-format=json", "--json=artifacts", "--out-dir"]).arg(output);
    command
}

/// Reads a file, and removes it. One is large, and the other holds the values of variables.
fn take_text(file: &Path) -> Option<String> {
    let text = fs::read_to_string(file).ok();
    let _ = fs::remove_file(file);
    text
}

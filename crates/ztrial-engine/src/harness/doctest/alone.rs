//! Compiles one doctest as rustdoc would: as a program of its own.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

use super::counting;
use super::rustc::{self, Compilation, Goal, Request};
use super::workshop::Workshop;
use crate::harness::shelf::{Form, Product};
use crate::model::{Attempt, Doctest, Ending, Expectation};

/// rustc's code for a module whose file is missing.
const MISSING_MODULE: &str = "E0583";

pub(super) enum Compiled {
    /// Compiling it was all of the test, or went wrong.
    Decided(Box<Attempt>),
    /// With its directory, if the program is not kept and goes with that.
    Program(PathBuf, Option<TempDir>),
}

pub(super) fn compile(workshop: &Workshop<'_>, doctest: &Doctest) -> Compiled {
    let started = Instant::now();
    let compiled = match &doctest.expectation {
        Expectation::IsRefused(codes) => have_refused(workshop, doctest, codes),
        Expectation::Compiles => have_accepted(workshop, doctest, Goal::Check),
        Expectation::Succeeds | Expectation::Fails => {
            have_accepted(workshop, doctest, Goal::Program)
        }
    };
    let died = |ending| decided(Attempt::died(&doctest.name, &ending, String::new()));
    match compiled.unwrap_or_else(died) {
        Compiled::Decided(attempt) => decided(attempt.lasting(started.elapsed())),
        program => program,
    }
}

/// Compiles a program that a debugger can step through. It is not kept.
pub(super) fn compile_for_debugger(workshop: &Workshop<'_>, doctest: &Doctest) -> Compiled {
    match call_rustc(workshop, doctest, Goal::Debuggable) {
        Ok(Compilation { ending: Ending::SUCCESS, program: Some(program), directory, .. }) => {
            Compiled::Program(program, Some(directory))
        }
        Ok(compilation) => refused(doctest, compilation),
        Err(ending) => decided(Attempt::died(&doctest.name, &ending, String::new())),
    }
}

fn refused(doctest: &Doctest, compilation: Compilation) -> Compiled {
    let first_error = compilation.text.lines().find(|line| line.starts_with("error"));
    let message = first_error.unwrap_or("it does not compile").to_owned();
    decided(Attempt::wrongly_compiled(&doctest.name, &message, compilation.text))
}

fn have_accepted(
    workshop: &Workshop<'_>,
    doctest: &Doctest,
    goal: Goal,
) -> Result<Compiled, Ending> {
    let compilation = call_rustc(workshop, doctest, goal)?;
    workshop.note_sources(compilation.inputs.as_ref());
    if !compilation.ending.is_success() {
        return Ok(refused(doctest, compilation));
    }
    if !doctest.expectation.needs_a_run() {
        return Ok(pass(workshop, doctest, compilation));
    }
    let Compilation { directory, program, inputs, .. } = compilation;
    let program = program.ok_or_else(|| Ending::Unrunnable("rustc made no program".into()))?;
    if !workshop.shelf.has_room_for_a_single() {
        return Ok(Compiled::Program(program, Some(directory)));
    }
    let doctests = vec![(doctest, Form::Alone)];
    workshop.shelf.keep(Product { directory, program: Some(program.clone()), doctests, inputs });
    Ok(Compiled::Program(program, None))
}

fn have_refused(
    workshop: &Workshop<'_>,
    doctest: &Doctest,
    codes: &[String],
) -> Result<Compiled, Ending> {
    let mut compilation = call_rustc(workshop, doctest, Goal::Check)?;
    if complaint(&compilation, codes).is_some() {
        // Some errors come only when code is generated or linked.
        compilation = call_rustc(workshop, doctest, Goal::Program)?;
    }
    if let Some(message) = complaint(&compilation, codes) {
        return Ok(decided(Attempt::wrongly_compiled(&doctest.name, &message, compilation.text)));
    }
    if !is_lasting_refusal(&compilation) {
        compilation.inputs = None;
    }
    Ok(pass(workshop, doctest, compilation))
}

/// Why a `compile_fail` doctest has not passed.
fn complaint(compilation: &Compilation, codes: &[String]) -> Option<String> {
    let is_missing = |code: &&String| {
        let mut found = compilation.errors.iter().filter_map(|error| error.code.as_ref());
        found.all(|found| found.code != **code)
    };
    match (&compilation.ending, codes.iter().find(is_missing)) {
        (&Ending::SUCCESS, _) => Some("it compiles, but is marked `compile_fail`".into()),
        (Ending::Signalled(signal), _) => Some(format!("rustc was killed by {signal}")),
        (_, Some(code)) => Some(format!("rustc refuses it, but not with the error {code}")),
        (_, None) => None,
    }
}

/// A missing file is not among a compilation's inputs, and an error without a code may be of one.
fn is_lasting_refusal(compilation: &Compilation) -> bool {
    let codes: Vec<Option<&str>> = compilation.error_codes().collect();
    !codes.is_empty() && codes.iter().all(|code| code.is_some_and(|code| code != MISSING_MODULE))
}

fn pass(workshop: &Workshop<'_>, doctest: &Doctest, compilation: Compilation) -> Compiled {
    let Compilation { directory, inputs, .. } = compilation;
    let doctests = vec![(doctest, Form::Passed)];
    workshop.shelf.keep(Product { directory, program: None, doctests, inputs });
    decided(Attempt::passed(&doctest.name, String::new()))
}

fn decided(attempt: Attempt) -> Compiled {
    Compiled::Decided(Box::new(attempt))
}

fn call_rustc(
    workshop: &Workshop<'_>,
    doctest: &Doctest,
    goal: Goal,
) -> Result<Compilation, Ending> {
    let supply = &|directory: &Path, rustc: &mut Command| -> io::Result<()> {
        let file = directory.join("doctest.rs");
        fs::write(&file, &doctest.source)?;
        rustc.args(doctest.uses_libtest.then_some("--test")).arg("-").stdin(File::open(file)?);
        // With these, rustc takes its input for a part of the documentation's file.
        rustc.env(rustc::PATH_VARIABLE, &doctest.file);
        rustc.env("UNSTABLE_RUSTDOC_TEST_LINE", doctest.line_shift.to_string());
        counting::hide_own_lines(rustc, &workshop.job.suite.target)
    };
    let verb = if goal == Goal::Check { "check" } else { "compile" };
    let purpose = &format!("{verb} `{}`", doctest.name);
    // rustc's own list of inputs lacks a file that was missing, which may be why it refuses.
    let is_the_test = matches!(doctest.expectation, Expectation::IsRefused(_));
    rustc::compile(
        workshop,
        &Request { purpose, edition: doctest.edition, goal, is_the_test, supply },
    )
}

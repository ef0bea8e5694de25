//! Makes what a doctest runs count for coverage, and leaves the doctest's own lines out.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;

use crate::model::{Digest, Instrumentation, Invocation, Target};

/// Where LLVM is told that the source of a doctest lies.
const ELSEWHERE: &str = "/ztrial-doctests";

/// What only extracts or compiles doctests writes its counts elsewhere, since it runs macros.
pub(super) fn count(program: &mut Invocation, target: &Target) {
    if let Some(counting) = &target.counting {
        program.set(Instrumentation::PROFILE_VARIABLE, &counting.profiles);
    }
}

/// A doctest that is compiled alone goes by the name of the documented file, whose comments would
/// then count as code. That name is relative, so `file!()` does not notice this.
pub(super) fn hide_own_lines(rustc: &mut Command, target: &Target) -> io::Result<()> {
    if target.counting.is_some() {
        let mut renaming = OsString::from(target.invocation.directory.canonicalize()?);
        renaming.push(format!("={ELSEWHERE}"));
        rustc.arg("--remap-path-prefix").arg(renaming);
    }
    Ok(())
}

/// Only the program has the maps of the generic code that it uses, and it may not outlast the run.
pub(super) fn keep_program(program: &Path, target: &Target) -> io::Result<()> {
    let Some(counting) = &target.counting else { return Ok(()) };
    let name = Digest::of(program.as_os_str().as_encoded_bytes());
    let kept = counting.objects_directory.join(format!("doctest-{name}"));
    if fs::hard_link(program, &kept).is_err() && !kept.exists() {
        // The two are on different file systems.
        fs::copy(program, &kept)?;
    }
    Ok(())
}

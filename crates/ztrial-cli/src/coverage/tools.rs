//! Finds and calls LLVM's `llvm-profdata` and `llvm-cov`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::{Doing, Fault};

pub(super) struct Tools {
    pub(super) profdata: PathBuf,
    pub(super) cov: PathBuf,
}

impl Tools {
    /// `rustc` makes a command for the project's compiler.
    pub(super) fn find(rustc: impl Fn() -> Command) -> Result<Self, Fault> {
        let ask = |args: &[&str]| {
            output(rustc().args(args)).map(|it| String::from_utf8_lossy(&it).into_owned())
        };
        let (about, libraries) = (ask(&["-vV"])?, ask(&["--print", "target-libdir"])?);
        let major = major_version_in(&about).unwrap_or_default();
        let find = |name: &str, variable: &str, own_command: &str| {
            let set = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
            let usual = [
                Path::new(libraries.trim()).with_file_name("bin").join(name),
                format!("{name}-{major}").into(),
                name.into(),
            ];
            // Another version cannot read the profiles, which would show only after the run.
            let version_of = |program: &PathBuf| {
                let about = output(Command::new(program).args([own_command, "--version"])).ok()?;
                major_version_in(&String::from_utf8_lossy(&about))
            };
            let candidates = if set.is_some() { set.as_slice() } else { &usual };
            let fitting = candidates.iter().find(|program| version_of(program) == Some(major));
            fitting.cloned().ok_or_else(|| {
                let other = candidates.iter().find_map(|it| Some((it.display(), version_of(it)?)));
                let fault = match (other, &set) {
                    (Some((path, version)), Some(_)) => {
                        format!("{variable} names {path}, which is of LLVM {version}")
                    }
                    (Some((path, version)), None) => format!("{path} is of LLVM {version}"),
                    (None, Some(path)) => {
                        format!("{variable} names {}, which does not run as that", path.display())
                    }
                    (None, None) => format!("it is not in {variable}, the toolchain or the path"),
                };
                Fault::Usage(format!(
                    "--coverage needs {name} of LLVM {major}, and {fault}. Get it with `rustup \
                     component add llvm-tools`, or as the package llvm-{major} of Debian or \
                     llvm-tools of conda-forge"
                ))
            })
        };
        Ok(Self {
            profdata: find("llvm-profdata", "LLVM_PROFDATA", "merge")?,
            cov: find("llvm-cov", "LLVM_COV", "export")?,
        })
    }
}

/// Reads rustc's `LLVM version: 22.1.2`, or a tool's `LLVM version 22.1.2`.
fn major_version_in(about: &str) -> Option<u32> {
    let (_, version) = about.split_once("LLVM version")?;
    version.trim_start_matches([':', ' ']).split('.').next()?.parse().ok()
}

/// What `command` prints, if it succeeds.
pub(super) fn output(command: &mut Command) -> Result<Vec<u8>, Fault> {
    let program = command.get_program().display().to_string();
    log::debug!("to measure coverage: {command:?}");
    let output = command.stdin(Stdio::null()).output().doing(format!("run {program}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Fault::Usage(format!(
            "{program} ended with {}:\n{}",
            output.status,
            said.trim_end()
        )));
    }
    Ok(output.stdout)
}

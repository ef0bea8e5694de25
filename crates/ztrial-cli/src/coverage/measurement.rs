//! Turns the profiles that instrumented tests write into totals and an lcov file.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use ztrial_coverage::{FileTotals, LlvmExport};
use ztrial_engine::{Instrumentation, Workspace};

use super::tools::{Tools, output};
use crate::error::{Doing, Fault};

pub(crate) struct Measurement {
    tools: Tools,
    target_directory: PathBuf,
    /// This run's profiles.
    directory: TempDir,
}

pub(crate) struct Measured {
    /// The workspace's own source files, relative to its root where they are in it.
    pub(crate) files: Vec<FileTotals>,
    pub(crate) lcov: Vec<u8>,
}

impl Measurement {
    /// `rustc` is the compiler that builds the workspace.
    pub(crate) fn prepare(workspace: &Workspace, rustc: &Path) -> Result<Self, Fault> {
        let tools = Tools::find(|| {
            let mut command = Command::new(rustc);
            command.current_dir(workspace.directory());
            command
        })?;
        let target_directory = workspace.state_directory().join("coverage");
        let made = fs::create_dir_all(&target_directory)
            .and_then(|()| TempDir::with_prefix_in("profiles-", &target_directory));
        Ok(Self {
            tools,
            target_directory,
            directory: made.doing("make a directory for profiles")?,
        })
    }

    pub(crate) fn instrumentation(&self) -> Instrumentation {
        // A file for each process, so that one which is killed as it writes spoils no other's.
        let of_tests = self.directory.path().join("counted/%p-%m.profraw");
        let of_others = self.directory.path().join("uncounted/%m.profraw");
        Instrumentation::new(self.target_directory.clone(), of_tests, of_others)
    }

    /// `executables` are all that the build made, since tests may start any of them.
    pub(crate) fn conclude(
        &self,
        workspace: &Workspace,
        executables: &[PathBuf],
    ) -> Result<Measured, Fault> {
        let (counted, merged) =
            (self.directory.path().join("counted"), self.directory.path().join("all.profdata"));
        if !counted.exists() {
            return Err(Fault::Usage(
                "no test wrote coverage counts; doctests are not measured".into(),
            ));
        }
        let mut merge = Command::new(&self.tools.profdata);
        output(
            merge.args(["merge", "--sparse", "--failure-mode=all", "-o"]).arg(&merged).arg(counted),
        )?;
        let export = || {
            let mut export = Command::new(&self.tools.cov);
            export.args(["export", "--instr-profile"]).arg(&merged);
            export.args(executables.iter().flat_map(|path| [Path::new("--object"), path]));
            export
        };
        let totals = LlvmExport::from_json(&output(export().arg("--summary-only"))?)?;
        let mut files = totals.files().to_vec();
        files.retain(|file| is_own(workspace, &without_dots(&file.path)));
        let lcov = own_records(&output(export().arg("--format=lcov"))?, workspace).into_bytes();
        for file in &mut files {
            let path = without_dots(&file.path);
            file.path = path.strip_prefix(workspace.root()).unwrap_or(&path).display().to_string();
        }
        Ok(Measured { files, lcov })
    }
}

/// The records of the workspace's files. llvm-cov's own `--sources` misses a path with `..` in it.
fn own_records(lcov: &[u8], workspace: &Workspace) -> String {
    let lcov = String::from_utf8_lossy(lcov);
    let records = lcov.split_inclusive("end_of_record\n").filter_map(|record| {
        let (path, counts) = record.strip_prefix("SF:")?.split_once('\n')?;
        let path = without_dots(path);
        is_own(workspace, &path).then(|| format!("SF:{}\n{counts}", path.display()))
    });
    records.collect()
}

/// Whether `source` is a file of the workspace, and not generated or from a dependency.
fn is_own(workspace: &Workspace, source: &Path) -> bool {
    // A vendored or excluded package may lie inside a member's directory.
    let mut manifests = source.ancestors().map(|directory| directory.join("Cargo.toml"));
    let is_member = |manifest: PathBuf| workspace.manifest_paths().any(|member| member == manifest);
    !source.starts_with(workspace.target_directory())
        && manifests.find(|manifest| manifest.is_file()).is_some_and(is_member)
}

/// `include!` and `#[path]` reach files through `..`.
fn without_dots(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}

//! Turns the profiles that instrumented tests write into totals and an lcov file.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use ztrial_coverage::{FileTotals, LlvmExport};

use super::tools::{Tools, output};
use crate::cargo::{Instrumented, Project};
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
    pub(crate) fn prepare(project: &Project) -> Result<Self, Fault> {
        let tools = Tools::find(project.rustc()?)?;
        let target_directory = project.state_directory().join("coverage");
        let made = fs::create_dir_all(&target_directory)
            .and_then(|()| TempDir::with_prefix_in("profiles-", &target_directory));
        Ok(Self {
            tools,
            target_directory,
            directory: made.doing("make a directory for profiles")?,
        })
    }

    pub(crate) fn instrumented(&self) -> Instrumented {
        // A file for each process, so that one which is killed as it writes spoils no other's.
        Instrumented {
            target_directory: self.target_directory.clone(),
            profiles: self.directory.path().join("counted/%p-%m.profraw"),
            other_profiles: self.directory.path().join("uncounted/%m.profraw"),
        }
    }

    /// `executables` are all that the build made, since tests may start any of them.
    pub(crate) fn conclude(
        &self,
        project: &Project,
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
        files.retain(|file| project.owns(&without_dots(&file.path)));
        let lcov = own_records(&output(export().arg("--format=lcov"))?, project).into_bytes();
        for file in &mut files {
            let path = without_dots(&file.path);
            file.path = path.strip_prefix(project.root()).unwrap_or(&path).display().to_string();
        }
        Ok(Measured { files, lcov })
    }
}

/// The records of the workspace's files. llvm-cov's own `--sources` misses a path with `..` in it.
fn own_records(lcov: &[u8], project: &Project) -> String {
    let lcov = String::from_utf8_lossy(lcov);
    let records = lcov.split_inclusive("end_of_record\n").filter_map(|record| {
        let (path, counts) = record.strip_prefix("SF:")?.split_once('\n')?;
        let path = without_dots(path);
        project.owns(&path).then(|| format!("SF:{}\n{counts}", path.display()))
    });
    records.collect()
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

//! Turns the profiles that instrumented tests write into totals and an lcov file.

use std::fs;
use std::path::{Path, PathBuf};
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
        let tools = Tools::find(|| project.rustc())?;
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
        files.retain(|file| project.owns(file.path.as_ref()));
        // With no sources named, the export would be of all.
        let lcov = match files.is_empty() {
            true => Vec::new(),
            false => output(
                export().args(["--format=lcov", "--sources"]).args(files.iter().map(|it| &it.path)),
            )?,
        };
        for file in &mut files {
            if let Ok(relative) = Path::new(&file.path).strip_prefix(project.root()) {
                file.path = relative.display().to_string();
            }
        }
        Ok(Measured { files, lcov })
    }
}

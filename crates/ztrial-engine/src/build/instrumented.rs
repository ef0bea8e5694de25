//! Finds the files that hold an instrumented build's maps from counters to source.

use std::env::consts::DLL_EXTENSION;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cargo_metadata::Artifact;

use crate::error::{Doing, Error};
use crate::files::object_files_in;
use crate::model::{Instrumentation, InstrumentedBuild, Rlib, Target, Workspace};

impl InstrumentedBuild {
    pub(super) fn new(
        instrumentation: Instrumentation,
        workspace: &Workspace,
        artifacts: &[Artifact],
        targets: &[Arc<Target>],
    ) -> Self {
        let executables = artifacts.iter().filter_map(|artifact| artifact.executable.as_ref());
        let mut linked: Vec<PathBuf> = executables.map(PathBuf::from).collect();
        let mut rlibs = Vec::new();
        for library in artifacts.iter().filter(|artifact| !artifact.target.is_proc_macro()) {
            let Some(member) = workspace.member(library.manifest_path.as_ref()) else { continue };
            // Another member's library may be there only for a build script or a macro.
            let is_tested = targets.iter().any(|target| target.package == member.name);
            let has_unit_tests =
                artifacts.iter().any(|other| other.profile.test && other.target == library.target);
            for file in &library.filenames {
                match file.extension() {
                    Some("rlib") if is_tested => {
                        rlibs.push(Rlib { path: file.into(), has_unit_tests })
                    }
                    Some(DLL_EXTENSION) => linked.push(file.into()),
                    _ => {}
                }
            }
        }
        Self { instrumentation, linked, rlibs }
    }

    /// What `llvm-cov` must be given once the tests have run. Call it once.
    ///
    /// # Errors
    /// A library cannot be unpacked.
    pub fn objects(&self, have_doctests_run: bool) -> Result<Vec<PathBuf>, Error> {
        let mut objects = self.linked.clone();
        let Some(doctests) = &self.instrumentation.doctests else { return Ok(objects) };
        let directory = &doctests.objects_directory;
        // A program has only those parts of a library that it uses, and the rest must count as not
        // run. llvm-cov cannot read an rlib itself.
        let needed = self.rlibs.iter().filter(|rlib| have_doctests_run || !rlib.has_unit_tests);
        for (number, rlib) in needed.enumerate() {
            unpack(&rlib.path, &directory.join(format!("library-{number}")))
                .doing(format!("unpack {}", rlib.path.display()))?;
        }
        let list = || fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect();
        let mut kept: Vec<PathBuf> = io::Result::doing(list(), "list the objects")?;
        kept.sort();
        objects.extend(kept);
        Ok(objects)
    }
}

/// Writes each of the library's object files, under a name that starts with `stem`.
fn unpack(rlib: &Path, stem: &Path) -> io::Result<()> {
    for (number, object) in object_files_in(&fs::read(rlib)?)?.into_iter().enumerate() {
        fs::write(stem.with_extension(format!("{number}.o")), object)?;
    }
    Ok(())
}

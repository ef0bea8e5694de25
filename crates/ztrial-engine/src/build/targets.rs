//! Joins what Cargo built with how it would run it.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::env::consts::DLL_EXTENSION;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use cargo_metadata::Artifact;

use super::cargo::can_be_edited;
use super::harness_keys::{read_manifest, uses_libtest};
use super::recording::{HOST, Run};
use super::workspace::kind_of;
use crate::error::Error;
use crate::model::{
    BuildFiles, BuildId, BuildOptions, Digester, DoctestCounting, Stamp, Target, TargetKind,
    Workspace, relative_to, suite_name,
};
use crate::process::variable_of;

/// insta keeps the pending inline snapshots of one run only, and by default takes each process for
/// a run. This is the one variable through which it accepts another ID.
pub(super) const INSTA_RUN_VARIABLE: &str = "NEXTEST_RUN_ID";

/// What one call of Cargo built.
pub(super) struct Built<'a> {
    workspace: &'a Workspace,
    artifacts: &'a [Artifact],
    stamps: &'a HashMap<PathBuf, Stamp>,
    /// The user's own programs and libraries, as other code uses them.
    companions: Vec<&'a Artifact>,
    source_directories: Arc<[PathBuf]>,
    began: SystemTime,
}

impl<'a> Built<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        artifacts: &'a [Artifact],
        stamps: &'a HashMap<PathBuf, Stamp>,
        began: SystemTime,
    ) -> Self {
        let editable = || artifacts.iter().filter(|artifact| can_be_edited(&artifact.package_id));
        let directories: BTreeSet<&Path> = editable().map(package_directory).collect();
        let companions = editable()
            .filter(|artifact| !artifact.profile.test && !artifact.target.is_custom_build())
            .collect();
        let source_directories = directories.into_iter().map(Path::to_owned).collect();
        Self { workspace, artifacts, stamps, companions, source_directories, began }
    }

    pub(super) fn targets(
        &self,
        runs: Vec<Run>,
        options: &BuildOptions,
    ) -> Result<Vec<Target>, Error> {
        self.check_all_were_recorded(&runs)?;
        let has_several_platforms = runs.iter().any(|run| run.platform != runs[0].platform);
        let uses_insta = self.artifacts.iter().any(|artifact| artifact.target.name == "insta");
        let insta_run = insta_run_id(self.began);
        let mut manifests = HashMap::new();
        let mut targets = Vec::new();
        for mut run in runs {
            let artifact = self.artifact_of(&run)?;
            let name = &artifact.target.name;
            let kind =
                if run.executable.is_some() { kind_of(&artifact.target) } else { TargetKind::Doc };
            let member = self.workspace.member(artifact.manifest_path.as_ref());
            let manifest = match manifests.entry(&artifact.manifest_path) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(read_manifest(artifact.manifest_path.as_ref())?),
            };
            let mut suite = suite_name(&run.package_name, kind, name, member);
            if has_several_platforms {
                suite = format!("{suite} ({})", run.platform);
            }
            if uses_insta && variable_of(&run.invocation, INSTA_RUN_VARIABLE).is_none() {
                run.invocation.set(INSTA_RUN_VARIABLE, &insta_run);
            }
            let dependencies = member.map_or(&[][..], |member| &member.dependencies);
            let is_proc_macro = artifact.target.is_proc_macro();
            let is_for_host = is_proc_macro || run.platform == HOST;
            targets.push(Target {
                name: name.clone(),
                suite,
                kind,
                source: artifact.target.src_path.clone().into(),
                file: relative_to(&self.workspace.root, artifact.target.src_path.as_ref()),
                is_proc_macro,
                platform: (!is_for_host).then(|| run.platform.clone()),
                build: BuildId { program: hash_of_program(&run, options), options: options.hash() },
                uses_libtest: uses_libtest(manifest, kind, name),
                files: self.files_of(&run),
                counting: doctest_counting(&run, options).cloned(),
                has_runner: run.has_runner,
                has_static_locks: dependencies.iter().any(|used| used.package == "serial_test"),
                archived: None,
                package: run.package_name,
                invocation: run.invocation,
            });
        }
        Ok(targets)
    }

    /// An executable that went past the recorder must not drop out of the run unnoticed.
    fn check_all_were_recorded(&self, runs: &[Run]) -> Result<(), Error> {
        let recorded: BTreeSet<&Path> =
            runs.iter().filter_map(|run| run.executable.as_deref()).collect();
        let tests = self.artifacts.iter().filter(|artifact| artifact.profile.test);
        match tests.filter_map(executable_of).find(|path| !recorded.contains(path)) {
            None => Ok(()),
            Some(path) => {
                Err(Error::Project(format!("it built {} but did not run it", path.display())))
            }
        }
    }

    fn artifact_of(&self, run: &Run) -> Result<&'a Artifact, Error> {
        let is_its_own = |artifact: &&Artifact| match &run.executable {
            Some(executable) => executable_of(artifact) == Some(executable),
            None => {
                package_directory(artifact) == run.package_directory
                    && !artifact.target.is_custom_build()
                    && kind_of(&artifact.target) == TargetKind::Lib
            }
        };
        self.artifacts.iter().find(is_its_own).ok_or_else(|| {
            let package = &run.package_name;
            Error::Project(format!("it runs a target of {package} that it did not build"))
        })
    }

    fn stamp_of(&self, file: &Path) -> Stamp {
        self.stamps.get(file).cloned().unwrap_or_else(|| Stamp::take(file))
    }

    fn files_of(&self, run: &Run) -> BuildFiles {
        let mut companions = Vec::new();
        for artifact in &self.companions {
            let is_library = artifact.executable.is_none();
            let is_used = |file: &Path| match run.executable {
                // Doctests are linked while they run.
                None if is_library => true,
                _ if is_library => {
                    file.extension().is_some_and(|extension| extension == DLL_EXTENSION)
                        && !artifact.target.is_proc_macro()
                }
                _ => {
                    executable_of(artifact) == Some(file)
                        && package_directory(artifact) == run.package_directory
                }
            };
            let files = artifact.filenames.iter().map(AsRef::<Path>::as_ref);
            let used = files.filter(|file| is_used(file));
            companions.extend(used.map(|file| self.stamp_of(file)));
        }
        BuildFiles {
            executable: run.executable.as_deref().map(|path| self.stamp_of(path)),
            companions,
            source_directories: Arc::clone(&self.source_directories),
            build_began: Some(self.began),
        }
    }
}

/// `None` unless `run` is of doctests that are to count for coverage.
pub(super) fn doctest_counting<'a>(
    run: &Run,
    options: &'a BuildOptions,
) -> Option<&'a DoctestCounting> {
    options.instrumentation.as_ref()?.doctests.as_ref().filter(|_| run.executable.is_none())
}

pub(super) fn insta_run_id(began: SystemTime) -> String {
    let began = began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    format!("{}-{}", began.as_secs(), began.subsec_nanos())
}

fn executable_of(artifact: &Artifact) -> Option<&Path> {
    artifact.executable.as_ref().map(AsRef::as_ref)
}

fn package_directory(artifact: &Artifact) -> &Path {
    let manifest: &Path = artifact.manifest_path.as_ref();
    manifest.parent().unwrap_or(manifest)
}

/// Cargo puts a hash of all features and dependencies into the name of each file that it builds.
/// The variables that `--config` gives a test are not in that.
fn hash_of_program(run: &Run, options: &BuildOptions) -> u32 {
    let words: Vec<&OsStr> = match &run.executable {
        Some(executable) => executable.file_name().into_iter().collect(),
        None => run.invocation.args.iter().map(AsRef::as_ref).collect(),
    };
    let words = words.iter().map(|word| word.as_encoded_bytes());
    Digester::default().add_all(words).add_all(&options.config).finish().short()
}

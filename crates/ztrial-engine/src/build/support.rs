//! Finds, among all that Cargo built, what tests may use as they run.

use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript};

use super::cargo::can_be_edited;
use crate::model::Support;

pub(super) fn support_of(
    artifacts: &[Artifact],
    scripts: &[BuildScript],
    target_directory: &Path,
    cargo_config: Vec<String>,
) -> Support {
    let mut support = Support { cargo_config, ..Support::default() };
    let is_for_tests = |artifact: &&Artifact| {
        !(artifact.profile.test
            || artifact.target.is_proc_macro()
            || artifact.target.is_custom_build())
    };
    for artifact in artifacts.iter().filter(is_for_tests) {
        let libraries =
            artifact.filenames.iter().filter(|file| file.extension() == Some(DLL_EXTENSION));
        support.files.extend(libraries.chain(&artifact.executable).map(PathBuf::from));
    }
    for script in scripts.iter().filter(|script| can_be_edited(&script.package_id)) {
        support.output_directories.insert(PathBuf::from(&script.out_dir));
        support.script_variables.extend(script.env.iter().map(|(name, _)| name.clone()));
    }
    for script in scripts {
        // Each is `[KIND=]DIRECTORY`.
        let searched = script.linked_paths.iter().map(|path| {
            PathBuf::from(path.as_str().split_once('=').map_or(path.as_str(), |(_, rest)| rest))
        });
        let is_made = |path: &PathBuf| {
            path.starts_with(&script.out_dir) || path.starts_with(target_directory)
        };
        support.library_directories.extend(searched.filter(is_made));
    }
    support
}

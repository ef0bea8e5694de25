//! How an archive of a build is made and opened.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// What goes into an archive beside the tests and what they were built with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ArchiveOptions {
    /// Further files and directories, relative to the target directory.
    pub include: Vec<PathBuf>,
    /// A file for whoever opens the archive, such as the project's configuration.
    pub attachment: Option<PathBuf>,
}

/// Where an archive's tests run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct UnpackOptions {
    /// The root of the workspace's checkout on this machine. By default that is the nearest one at
    /// or above the working directory, or else the one that was built.
    pub workspace_root: Option<PathBuf>,
    /// Unpack into this directory, and leave the files there. By default they go with the engine.
    pub directory: Option<PathBuf>,
    /// Replace files that are in `directory` already.
    pub overwrite: bool,
}

/// What a build made, beside the test executables, that tests may use as they run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Support {
    /// Programs and shared libraries.
    pub(crate) files: BTreeSet<PathBuf>,
    /// What the build scripts of the user's own packages wrote.
    pub(crate) output_directories: BTreeSet<PathBuf>,
    /// The directories that any build script has made for the linker to search.
    pub(crate) library_directories: BTreeSet<PathBuf>,
    /// The variables that the user's own scripts set.
    pub(crate) script_variables: BTreeSet<String>,
    /// The values of Cargo's `--config`.
    pub(crate) cargo_config: Vec<String>,
}

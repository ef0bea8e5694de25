//! The flags that take tests from an archive, in the place of a build.

use std::path::PathBuf;

use clap::Args;
use ztrial_engine::UnpackOptions;

/// These would change a build that is already made.
const BUILD_FLAGS: [&str; 14] = [
    "features",
    "all_features",
    "no_default_features",
    "release",
    "profile",
    "cargo_profile",
    "target",
    "target_dir",
    "manifest_path",
    "build_jobs",
    "cargo_config",
    "ignore_rust_version",
    "unstable",
    "doctests",
];

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Archives")]
pub(crate) struct ArchiveFlags {
    /// Take the tests from this file of `ztrial archive`, and build nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = BUILD_FLAGS)]
    pub(crate) archive_file: Option<PathBuf>,
    /// The workspace's checkout on this machine [default: the one that this command is run in]
    #[arg(long, value_name = "DIR", requires = "archive_file")]
    pub(crate) workspace_remap: Option<PathBuf>,
    /// Unpack into DIR/target, and leave the files there
    #[arg(long, value_name = "DIR", requires = "archive_file")]
    pub(crate) extract_to: Option<PathBuf>,
    /// Replace the files that are there already
    #[arg(long, requires = "extract_to")]
    extract_overwrite: bool,
}

impl ArchiveFlags {
    pub(crate) fn unpack_options(&self) -> UnpackOptions {
        let mut options = UnpackOptions::default();
        options.workspace_root = self.workspace_remap.clone();
        options.directory = self.extract_to.clone();
        options.overwrite = self.extract_overwrite;
        options
    }
}

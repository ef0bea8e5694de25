//! Locates the workspace and its configuration.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Metadata;

use super::CargoFlags;
use super::toolchain::Toolchain;
use crate::config::Config;
use crate::error::{Doing, Fault};

pub(crate) struct Project {
    /// Where Cargo is run, which decides the default packages and Cargo's own configuration.
    pub(super) directory: PathBuf,
    pub(super) metadata: Metadata,
    pub(super) toolchain: Toolchain,
    target_directory: PathBuf,
}

impl Project {
    pub(crate) fn locate(
        flags: &CargoFlags,
        config_file: Option<&Path>,
    ) -> Result<(Self, Config), Fault> {
        let here = std::env::current_dir().doing("find the working directory")?;
        let root_of = |config: &Config| {
            let root = config.root.as_ref().filter(|_| flags.manifest_path.is_none());
            root.map(|root| root.canonicalize().doing(format!("open the root {root:?}")))
                .transpose()
        };
        if let Some(path) = config_file {
            let config = Config::load(path)?;
            return Ok((Self::open(root_of(&config)?.unwrap_or(here), flags)?, config));
        }
        let nearby = Self::open(here.clone(), flags);
        let config_directory = nearby.as_ref().map_or(&*here, Self::root);
        let config = Config::find(config_directory)?.unwrap_or_default();
        // `root = "."` must not widen a run that was started in one member's directory.
        match root_of(&config)?.filter(|root| root != config_directory) {
            Some(root) => Ok((Self::open(root, flags)?, config)),
            None => Ok((nearby?, config)),
        }
    }

    fn open(directory: PathBuf, flags: &CargoFlags) -> Result<Self, Fault> {
        // Each takes a process or two to find out, and neither needs the other.
        let (metadata, toolchain) = std::thread::scope(|threads| {
            let toolchain = threads.spawn(|| Toolchain::discover(&directory, flags));
            let metadata = read_metadata(&directory, flags);
            (metadata, toolchain.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let metadata = metadata?;
        let target_directory = flags
            .target_dir
            .as_ref()
            .map_or_else(|| metadata.target_directory.clone().into(), |it| directory.join(it));
        Ok(Self { directory, metadata, toolchain: toolchain?, target_directory })
    }

    pub(crate) fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    /// Whether `source` is a file of the workspace, and not generated or from a dependency.
    pub(crate) fn owns(&self, source: &Path) -> bool {
        let is_member = |directory: &Path| {
            self.metadata.packages.iter().any(|it| it.manifest_path == directory.join("Cargo.toml"))
        };
        // A vendored or excluded package may lie inside a member's directory.
        let package = source.ancestors().find(|directory| directory.join("Cargo.toml").is_file());
        !source.starts_with(&self.target_directory) && package.is_some_and(is_member)
    }

    /// The compiler that builds this project.
    pub(crate) fn rustc(&self) -> Command {
        let mut rustc = Command::new(&self.toolchain.rustc);
        rustc.current_dir(&self.directory);
        rustc
    }

    /// The workspace, and the packages outside it that its members depend on by path.
    pub(crate) fn source_directories(&self) -> Vec<PathBuf> {
        let packages = self.metadata.packages.iter();
        let members = packages.clone().filter_map(|it| it.manifest_path.parent());
        let dependencies =
            packages.flat_map(|it| &it.dependencies).filter_map(|it| it.path.as_deref());
        let mut all: Vec<PathBuf> =
            members.chain(dependencies).map(Into::into).chain([self.root().into()]).collect();
        all.sort();
        all.dedup_by(|inner, outer| inner.starts_with(outer));
        all
    }

    /// Whether a suite's name, `PACKAGE` or `PACKAGE::TARGET`, still leads to a target.
    pub(crate) fn has_suite(&self, suite: &str) -> bool {
        let (name, target) = suite.split_once("::").unwrap_or((suite, "doc"));
        let target = target.rsplit('/').next().unwrap_or(target);
        let mut packages = self.metadata.packages.iter().filter(|it| it.name == name);
        packages
            .any(|package| target == "doc" || package.targets.iter().any(|it| it.name == target))
    }

    pub(crate) fn target_directory(&self) -> &Path {
        &self.target_directory
    }

    /// Where ztrial keeps files from one run to the next.
    pub(crate) fn state_directory(&self) -> PathBuf {
        self.target_directory.join("ztrial")
    }
}

fn read_metadata(directory: &Path, flags: &CargoFlags) -> Result<Metadata, Fault> {
    let output = super::command(directory)
        .args(["metadata", "--no-deps", "--format-version", "1", "--color", "never"])
        .args(flags.project_args())
        .output()
        .doing("run cargo")?;
    if !output.status.success() {
        return Err(Fault::Project(String::from_utf8_lossy(&output.stderr).trim_end().to_owned()));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| Fault::Project(error.to_string()))
}

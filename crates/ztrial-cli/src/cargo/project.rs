//! Locates the workspace and its configuration.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Metadata;

use super::{CargoFlags, Target};
use crate::config::Config;
use crate::error::{Doing, Fault};

pub(crate) struct Project {
    /// Where Cargo is run, which decides the default packages and Cargo's own configuration.
    pub(crate) directory: PathBuf,
    pub(super) metadata: Metadata,
    target_directory: PathBuf,
}

impl Project {
    /// The directory that `locate` will most likely choose, if it is safe to start Cargo there
    /// beside it.
    pub(crate) fn guess_directory(flags: &CargoFlags) -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        // Two Cargos would both have rustup install a pinned toolchain, over each other.
        let pins = |directory: &Path| {
            ["rust-toolchain", "rust-toolchain.toml"].iter().any(|it| directory.join(it).exists())
        };
        let stays = |directory: &Path| {
            Config::find(directory).is_ok_and(|found| found.is_none_or(|it| it.root.is_none()))
        };
        let manifest = here.join(flags.manifest_path.as_deref().unwrap_or("Cargo.toml".as_ref()));
        let is_set = |name| std::env::var_os(name).is_some();
        let is_pinned =
            !is_set("CARGO") && (is_set("RUSTUP_TOOLCHAIN") || here.ancestors().any(pins));
        (!is_pinned && manifest.ancestors().skip(1).all(stays)).then_some(here)
    }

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
        let metadata = read_metadata(&directory, flags)?;
        let target_directory = flags
            .target_dir
            .as_ref()
            .map_or_else(|| metadata.target_directory.clone().into(), |it| directory.join(it));
        Ok(Self { directory, metadata, target_directory })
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

    /// Makes commands of the compiler that builds this project.
    pub(crate) fn rustc(&self) -> Result<impl Fn() -> Command, Fault> {
        let config = cargo_config2::Config::load_with_cwd(&self.directory)?;
        let program = config.build.rustc.unwrap_or_else(|| "rustc".into());
        Ok(move || {
            let mut rustc = Command::new(&program);
            rustc.current_dir(&self.directory);
            rustc
        })
    }

    /// Whether a suite's name, `PACKAGE` or `PACKAGE::TARGET`, still leads to a target.
    pub(crate) fn has_suite(&self, suite: &str) -> bool {
        let suite = Target::without_platform(suite);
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

pub(super) fn read_metadata(directory: &Path, flags: &CargoFlags) -> Result<Metadata, Fault> {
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

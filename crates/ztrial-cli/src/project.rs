//! Finds the workspace and its configuration file, each of which can lead to the other.

use std::path::{Path, PathBuf};

use ztrial_engine::{BuildOptions, Engine, Workspace};

use crate::config::Config;
use crate::error::{Doing, Fault};

pub(crate) struct Project {
    pub(crate) workspace: Workspace,
    pub(crate) config: Config,
}

impl Project {
    pub(crate) fn locate(
        engine: &Engine,
        build: &BuildOptions,
        config_file: Option<&Path>,
    ) -> Result<Self, Fault> {
        let locate_from = |directory: Option<PathBuf>| {
            let mut options = build.clone();
            options.directory = directory;
            engine.locate(&options)
        };
        let root_of = |config: &Config| match &config.root {
            Some(root) if build.manifest_path.is_none() => {
                root.canonicalize().doing(format!("open the root {root:?}")).map(Some)
            }
            _ => Ok(None),
        };
        if let Some(path) = config_file {
            let config = Config::load(path)?;
            return Ok(Self { workspace: locate_from(root_of(&config)?)?, config });
        }

        let here = std::env::current_dir().doing("find the working directory")?;
        let nearby = locate_from(None);
        let config_directory = nearby.as_ref().map_or(here.as_path(), Workspace::root);
        let config = Config::find(config_directory)?.unwrap_or_default();
        // `root = "."` must not widen a run that was started in one member's directory.
        let workspace = match root_of(&config)?.filter(|root| root != config_directory) {
            Some(root) => locate_from(Some(root))?,
            None => nearby?,
        };
        Ok(Self { workspace, config })
    }

    /// The directory in which `locate` will most likely have Cargo run, if it is safe to start a
    /// build there beside it.
    pub(crate) fn guess_directory(build: &BuildOptions) -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        let manifest = here.join(build.manifest_path.as_deref().unwrap_or("Cargo.toml".as_ref()));
        let has_no_root = |directory: &Path| {
            Config::find(directory)
                .is_ok_and(|found| found.is_none_or(|config| config.root.is_none()))
        };
        let stays_here = manifest.ancestors().skip(1).all(has_no_root);
        (stays_here && !may_install_a_toolchain(&here)).then_some(here)
    }
}

/// Two Cargos would both have rustup install a pinned toolchain, over each other.
fn may_install_a_toolchain(here: &Path) -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    let pins = |directory: &Path| {
        ["rust-toolchain", "rust-toolchain.toml"].iter().any(|name| directory.join(name).exists())
    };
    !is_set("CARGO") && (is_set("RUSTUP_TOOLCHAIN") || here.ancestors().any(pins))
}

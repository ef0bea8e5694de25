//! Finds the workspace and its configuration file, each of which can lead to the other.

use std::path::{Path, PathBuf};

use ztrial_engine::{BuildOptions, Engine, Manifest, Workspace};

use crate::config::{Config, DEFAULT_PROFILE};
use crate::error::{Doing, Fault};

/// Where nextest's configuration is, from the workspace's root.
pub(crate) const NEXTEST_FILE: &str = ".config/nextest.toml";

pub(crate) struct Project {
    pub(crate) workspace: Workspace,
    pub(crate) config: Config,
    /// `None` if there is none, and `config` holds the defaults.
    pub(crate) config_file: Option<PathBuf>,
}

/// What the command line says of the configuration.
#[derive(Clone, Copy)]
pub(crate) struct ConfigChoice<'a> {
    pub(crate) file: Option<&'a Path>,
    pub(crate) profile: Option<&'a str>,
}

impl Project {
    pub(crate) fn locate(
        engine: &Engine,
        build: &BuildOptions,
        choice: ConfigChoice<'_>,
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
        if let Some(path) = choice.file {
            let config = choice.load_given(path)?;
            let workspace = locate_from(root_of(&config)?)?;
            return Ok(Self { workspace, config, config_file: Some(path.to_owned()) });
        }

        let here = std::env::current_dir().doing("find the working directory")?;
        let nearby = locate_from(None);
        let config_directory = nearby.as_ref().map_or(here.as_path(), Workspace::root);
        let config_file = Config::file_in(config_directory)?;
        let config = choice.load(config_file.as_deref(), config_directory)?;
        // `root = "."` must not widen a run that was started in one member's directory.
        let workspace = match root_of(&config)?.filter(|root| root != config_directory) {
            Some(root) => locate_from(Some(root))?,
            None => nearby?,
        };
        Ok(Self { workspace, config, config_file })
    }

    /// The checkout's configuration ranks above the one that came with the archive.
    pub(crate) fn of_archive(manifest: &Manifest, choice: ConfigChoice<'_>) -> Result<Self, Fault> {
        let workspace = manifest.workspace().clone();
        if let Some(path) = choice.file {
            return Ok(Self {
                workspace,
                config: choice.load_given(path)?,
                config_file: Some(path.to_owned()),
            });
        }
        let config_file =
            Config::file_in(workspace.root())?.or(manifest.attachment().map(Path::to_owned));
        let config = choice.load(config_file.as_deref(), workspace.root())?;
        Ok(Self { workspace, config, config_file })
    }

    pub(crate) fn has_only_nextests_file(&self) -> bool {
        self.config_file.is_none() && self.workspace.root().join(NEXTEST_FILE).is_file()
    }

    /// The directory in which `locate` will most likely have Cargo run, if it is safe to start a
    /// build there beside it.
    pub(crate) fn guess_directory(build: &BuildOptions) -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        let manifest = here.join(build.manifest_path.as_deref().unwrap_or("Cargo.toml".as_ref()));
        let stays_here = !manifest.ancestors().skip(1).any(Config::may_change_the_build);
        (stays_here && !may_install_a_toolchain(&here)).then_some(here)
    }
}

impl ConfigChoice<'_> {
    fn load_given(self, file: &Path) -> Result<Config, Fault> {
        if !file.exists() && file.to_string_lossy().contains('=') {
            let advice =
                "--config names ztrial's own file; Cargo's --config is --cargo-config here";
            return Err(Fault::Usage(advice.into()));
        }
        self.load(Some(file), file.parent().unwrap_or(file))
    }

    fn load(self, file: Option<&Path>, directory: &Path) -> Result<Config, Fault> {
        match (file, self.profile) {
            (Some(file), _) => Ok(Config::load(file, self.profile, directory)?),
            (None, None | Some(DEFAULT_PROFILE)) => Ok(Config::default()),
            (None, Some(profile)) => {
                let mut message =
                    format!("there is no profile `{profile}`, since there is no ztrial.toml");
                if directory.join(NEXTEST_FILE).is_file() {
                    message += &format!("; `ztrial import nextest` makes one from {NEXTEST_FILE}");
                }
                Err(Fault::Usage(message))
            }
        }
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

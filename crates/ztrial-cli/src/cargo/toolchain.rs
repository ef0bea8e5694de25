//! The user's own target runners and rustdoc, which recording hides from Cargo.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use cargo_config2::{Config, TargetTriple};

use super::CargoFlags;
use crate::error::Fault;

/// Cargo's word for the host, whatever its triple.
const HOST: &str = "host-tuple";

pub(super) struct Toolchain {
    /// The platforms that are built for, and last the host, which runs the tests of proc-macros.
    pub(super) platforms: Vec<Platform>,
    config: Config,
}

pub(super) struct Platform {
    /// `None` for the host, if nothing depends on its name.
    pub(super) triple: Option<String>,
    /// The program and arguments that tests are run through; empty if they run directly.
    pub(super) runner: Vec<OsString>,
}

impl Platform {
    pub(super) fn name(&self) -> &str {
        self.triple.as_deref().unwrap_or(HOST)
    }
}

impl Toolchain {
    pub(super) fn discover(directory: &Path, flags: &CargoFlags) -> Result<Self, Fault> {
        let config = Config::load_with_cwd(directory)?;
        let built = config.build_target_for_cli(&flags.target)?;
        // Asking for the host's name takes as long as Cargo's check of a small project.
        if built.is_empty() && !has_any_runner(directory)? {
            return Ok(Self { platforms: vec![Platform { triple: None, runner: vec![] }], config });
        }
        let host = config.host_triple()?;
        let named = built.iter().map(|name| if name == HOST { host } else { name });
        let mut platforms: Vec<Platform> = Vec::new();
        for target in named.chain([host]).map(|name| TargetTriple::from(name.to_owned())) {
            if platforms.iter().all(|known| known.name() != target.triple()) {
                let runner = config.runner(&target)?.into_iter();
                platforms.push(Platform {
                    triple: Some(target.triple().to_owned()),
                    runner: runner.flat_map(|r| [vec![r.path.into()], r.args].concat()).collect(),
                });
            }
        }
        Ok(Self { platforms, config })
    }

    /// The user's, for the first platform.
    pub(super) fn rustflags(&self) -> Result<Vec<String>, Fault> {
        Ok(self.config.rustflags(self.platforms[0].name())?.unwrap_or_default().flags)
    }

    /// The rustdoc that Cargo would call in `environment`. Under rustup that is the one beside
    /// Cargo, and not the proxy, which is slower and changes the environment.
    pub(super) fn rustdoc(&self, environment: &BTreeMap<OsString, OsString>) -> OsString {
        let beside_cargo = || {
            environment.get(OsStr::new("RUSTUP_TOOLCHAIN"))?;
            let path = Path::new(environment.get(OsStr::new("CARGO"))?).with_file_name("rustdoc");
            path.is_file().then_some(path)
        };
        self.config.build.rustdoc.clone().or_else(beside_cargo).map_or("rustdoc".into(), Into::into)
    }
}

fn has_any_runner(directory: &Path) -> Result<bool, Fault> {
    let is_runner = |name: &str| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER");
    let in_files = cargo_config2::de::Config::load_with_cwd(directory)?.target;
    Ok(in_files.values().any(|target| target.runner.is_some())
        || std::env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_runner)))
}

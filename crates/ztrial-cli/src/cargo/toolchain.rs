//! The user's own target runners and rustdoc, which recording hides from Cargo.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use cargo_config2::{Config, TargetTriple};

use super::CargoFlags;
use crate::error::Fault;

pub(super) struct Toolchain {
    /// The platforms that are built for, and last the host, which runs the tests of proc-macros.
    pub(super) platforms: Vec<Platform>,
    /// The one that the user configured, if any.
    rustdoc: Option<PathBuf>,
    pub(super) rustc: PathBuf,
    /// The user's, for the first platform.
    pub(super) rustflags: Vec<String>,
}

pub(super) struct Platform {
    pub(super) triple: String,
    /// The program and arguments that tests are run through; empty if they run directly.
    pub(super) runner: Vec<OsString>,
}

impl Platform {
    pub(super) fn runner_variable(&self) -> String {
        format!("CARGO_TARGET_{}_RUNNER", self.triple.to_uppercase().replace(['-', '.'], "_"))
    }
}

impl Toolchain {
    pub(super) fn discover(directory: &Path, flags: &CargoFlags) -> Result<Self, Fault> {
        flags.cargo_config.iter().try_for_each(|value| refuse_hidden_keys(directory, value))?;
        let config = Config::load_with_cwd(directory)?;
        let host = config.host_triple()?;
        let built = config.build_target_for_cli(&flags.target)?;
        let named = built.iter().map(|name| if name == "host-tuple" { host } else { name });
        let mut platforms: Vec<Platform> = Vec::new();
        for target in named.chain([host]).map(|name| TargetTriple::from(name.to_owned())) {
            if platforms.iter().all(|known| known.triple != target.triple()) {
                let runner = config.runner(&target)?.into_iter();
                platforms.push(Platform {
                    triple: target.triple().to_owned(),
                    runner: runner.flat_map(|r| [vec![r.path.into()], r.args].concat()).collect(),
                });
            }
        }
        let rustflags = config.rustflags(&platforms[0].triple)?.unwrap_or_default().flags;
        let rustc = config.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        Ok(Self { platforms, rustdoc: config.build.rustdoc.clone(), rustc, rustflags })
    }

    /// The rustdoc that Cargo would call in `environment`. Under rustup that is the one beside
    /// Cargo, and not the proxy, which is slower and changes the environment.
    pub(super) fn rustdoc(&self, environment: &BTreeMap<OsString, OsString>) -> OsString {
        let beside_cargo = || {
            environment.get(OsStr::new("RUSTUP_TOOLCHAIN"))?;
            let path = Path::new(environment.get(OsStr::new("CARGO"))?).with_file_name("rustdoc");
            path.is_file().then_some(path)
        };
        self.rustdoc.clone().or_else(beside_cargo).map_or("rustdoc".into(), Into::into)
    }
}

/// Only files and variables are searched for these keys. One that came by flag would be lost,
/// and the tests would run without their runner.
fn refuse_hidden_keys(directory: &Path, value: &str) -> Result<(), Fault> {
    let text = std::fs::read_to_string(directory.join(value)).unwrap_or_else(|_| value.to_owned());
    // Cargo itself reports a value that is not TOML.
    let Ok(table) = text.parse::<toml::Table>() else { return Ok(()) };
    let in_build = |key| table.get("build").is_some_and(|build| build.get(key).is_some());
    let targets = table.get("target").and_then(toml::Value::as_table);
    let has_runner = targets.is_some_and(|all| all.values().any(|one| one.get("runner").is_some()));
    let (key, instead) = if has_runner {
        ("a runner", "CARGO_TARGET_<TRIPLE>_RUNNER")
    } else if in_build("target") {
        ("build.target", "--target")
    } else if in_build("rustdoc") {
        ("build.rustdoc", "RUSTDOC")
    } else {
        return Ok(());
    };
    Err(Fault::Usage(format!(
        "--cargo-config cannot set {key}; use {instead} or .cargo/config.toml"
    )))
}

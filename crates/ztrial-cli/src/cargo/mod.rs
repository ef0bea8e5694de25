//! Everything that ztrial asks of Cargo: what the workspace holds, and how to run its tests.

mod build;
mod flags;
mod harness;
mod hidden_keys;
mod invocation;
mod project;
mod recorder;
mod sources;
mod target;
mod toolchain;

pub(crate) use build::{Build, BuildDisplay, BuildOrder, Built, Instrumented};
pub(crate) use flags::CargoFlags;
pub(crate) use harness::Harness;
pub(crate) use project::Project;
pub(crate) use recorder::serve_cargo;
pub(crate) use target::Target;

use std::path::Path;
use std::process::{Command, Stdio};

/// The Cargo that started this process, or else the one on the path.
fn command(directory: &Path) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(directory).stdin(Stdio::null());
    cargo
}

/// One of Cargo's files. Cargo itself reports one that is missing, or is not TOML.
fn read_table(path: &Path) -> toml::Table {
    std::fs::read_to_string(path).unwrap_or_default().parse().unwrap_or_default()
}

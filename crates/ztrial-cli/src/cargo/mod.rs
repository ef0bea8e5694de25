//! Everything that ztrial asks of Cargo: what the workspace holds, and how to run its tests.

mod build;
mod flags;
mod harness;
mod hidden_keys;
mod invocation;
mod project;
mod recorder;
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

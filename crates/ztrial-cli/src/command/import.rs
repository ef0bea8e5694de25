//! `ztrial import`.

use std::fs;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use ztrial_engine::{BuildOptions, Engine};

use super::exit::{Exit, Refusal};
use crate::config::FILE_NAMES;
use crate::error::{Doing, Fault};
use crate::import::{self, Converted};
use crate::project::NEXTEST_FILE;
use crate::{input, terminal};

const MAX_MEBIBYTES: u64 = 1;

#[derive(Subcommand)]
pub(super) enum ImportCommand {
    /// Write a ztrial.toml that means the same as cargo-nextest's file
    Nextest(NextestCommand),
}

#[derive(Args)]
pub(super) struct NextestCommand {
    /// The file to convert [default: .config/nextest.toml in the workspace's root]
    file: Option<PathBuf>,
    /// Replace a ztrial.toml that is there already
    #[arg(long, alias = "force")]
    overwrite: bool,
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

impl ImportCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self::Nextest(command) = self;
        Ok(command.execute()?)
    }
}

impl NextestCommand {
    fn execute(self) -> Result<Exit, Fault> {
        let mut build = BuildOptions::default();
        build.manifest_path = self.manifest_path;
        let workspace = Engine::new()?.locate(&build)?;
        let [destination, in_json] = FILE_NAMES.map(|name| workspace.root().join(name));
        if in_json.symlink_metadata().is_ok() {
            let why = format!("{} exists, and a project has only one such file", in_json.display());
            return Err(Fault::Usage(why));
        }
        if destination.symlink_metadata().is_ok() && !self.overwrite {
            let why = format!("{} exists, and only --overwrite replaces it", destination.display());
            return Err(Fault::Usage(why));
        }

        let source = self.file.unwrap_or_else(|| workspace.root().join(NEXTEST_FILE));
        let Converted { text, not_carried } =
            import::convert(&source, input::read_text(&source, MAX_MEBIBYTES)?)?;
        fs::write(&destination, text).doing(format!("write {}", destination.display()))?;

        for key in &not_carried {
            terminal::warning(&format!("not carried: {key}"));
        }
        terminal::status("Wrote", &destination.display().to_string());
        terminal::hint(
            "as under nextest, each test gets a process and no doctest runs; the file says how to \
             change both",
        );
        Ok(Exit::Green)
    }
}

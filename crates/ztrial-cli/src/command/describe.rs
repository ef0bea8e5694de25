//! `ztrial completions`, `ztrial man` and `ztrial schema`, which describe the command and its files
//! to other tools.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use clap_complete::Shell;

use super::exit::{Exit, Refusal};
use super::stdout::print;
use crate::config::Config;
use crate::error::Doing;

#[derive(Args)]
pub(super) struct CompletionsCommand {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(Args)]
pub(super) struct ManCommand {
    /// Where to put ztrial.1, and a page for each command
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
}

#[derive(Args)]
pub(super) struct SchemaCommand {
    /// The kind of file
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// ztrial.toml and ztrial.config.json
    Config,
    /// The results document
    Results,
}

impl CompletionsCommand {
    pub(super) fn execute(self, mut cli: clap::Command) -> Result<Exit, Refusal> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "ztrial", &mut script);
        print(&script)?;
        Ok(Exit::Green)
    }
}

impl ManCommand {
    pub(super) fn execute(self, cli: clap::Command) -> Result<Exit, Refusal> {
        let write = || {
            std::fs::create_dir_all(&self.dir)?;
            clap_mangen::generate_to(cli, &self.dir)
        };
        write().doing(format!("write the man pages into {}", self.dir.display()))?;
        Ok(Exit::Green)
    }
}

impl SchemaCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let schema = match self.format {
            Format::Config => schemars::schema_for!(Config).to_value(),
            Format::Results => ztrial_schema::Document::json_schema(),
        };
        print(format!("{schema:#}\n").as_bytes())?;
        Ok(Exit::Green)
    }
}

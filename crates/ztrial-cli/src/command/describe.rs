//! `ztrial completions` and `ztrial schema`, which describe the command and its files to other tools.

use clap::{Args, ValueEnum};
use clap_complete::Shell;

use super::exit::{Exit, Refusal};
use super::stdout::print;
use crate::config::Config;

#[derive(Args)]
pub(super) struct CompletionsCommand {
    /// The shell that will read the script
    shell: Shell,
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

//! `ztrial experiment`.

mod assign;
mod catalog;
mod ratio;
mod store;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ztrial_experiments::Catalog;

use self::catalog::{MAX_MEBIBYTES, read_catalog};
use super::exit::{Exit, Refusal};
use super::stdout::print;
use crate::error::Fault;
use crate::input::read_text;
use crate::terminal;

#[derive(Subcommand)]
pub(super) enum ExperimentCommand {
    /// Validate a catalog and print its fingerprint
    Check(CheckCommand),
    /// Read subjects from stdin, and print a decision for each
    Assign(assign::AssignCommand),
    /// Check that the recorded exposures are spread as the weights say
    Ratio(ratio::RatioCommand),
}

#[derive(Args)]
pub(super) struct CheckCommand {
    /// A JSON array of definitions
    #[arg(value_name = "CATALOG.json")]
    catalog: PathBuf,

    /// Fail if a definition of this earlier catalog was changed or dropped
    #[arg(long, value_name = "OLD.json")]
    previous: Option<PathBuf>,
}

impl ExperimentCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        Ok(match self {
            Self::Check(command) => command.execute()?,
            Self::Assign(command) => command.execute()?,
            Self::Ratio(command) => command.execute()?,
        })
    }
}

impl CheckCommand {
    fn execute(self) -> Result<Exit, Fault> {
        let previous = self.previous.as_deref().map(read_catalog).transpose()?;
        let problems = match Catalog::from_json(&read_text(&self.catalog, MAX_MEBIBYTES)?) {
            Err(invalid) => vec![invalid],
            Ok(catalog) => {
                let rewrites = previous.map(|it| catalog.rewrites_of(&it)).unwrap_or_default();
                if rewrites.is_empty() {
                    print(format!("{}\n", catalog.fingerprint()).as_bytes())?;
                    return Ok(Exit::Green);
                }
                rewrites
            }
        };
        for problem in &problems {
            terminal::error(&format!("{}: {problem}", self.catalog.display()));
        }
        Ok(Exit::Failed)
    }
}

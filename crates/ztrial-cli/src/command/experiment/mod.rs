//! `ztrial experiment`.

mod assign;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use ztrial_experiments::Catalog;

use super::reporting::print;
use super::{Exit, Refusal};
use crate::error::Fault;
use crate::input::{parse_file, read_text};
use crate::terminal;

/// The largest valid catalog is under half a mebibyte.
const MAX_MEBIBYTES: u64 = 8;

#[derive(Subcommand)]
pub(super) enum ExperimentCommand {
    /// Validate a catalog and print its fingerprint
    Check(CheckCommand),
    /// Read subjects from stdin, and print a decision for each
    Assign(assign::AssignCommand),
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

fn read_catalog(path: &Path) -> Result<Catalog, Fault> {
    parse_file(path, MAX_MEBIBYTES, Catalog::from_json)
}

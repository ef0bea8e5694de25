//! `ztrial experiment ratio`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ztrial_experiments::{Evaluator, Name, OnFailure, RatioVerdict, Secret, Token};

use super::catalog::read_catalog;
use super::store::Address;
use crate::command::exit::Exit;
use crate::command::runtime::runtime;
use crate::command::stdout::print;
use crate::error::Fault;
use crate::input::parse_file;
use crate::terminal;

#[derive(Args)]
pub(in crate::command) struct RatioCommand {
    /// A JSON array of definitions
    #[arg(value_name = "CATALOG.json")]
    catalog: PathBuf,

    /// The experiment's name
    #[arg(long, value_name = "ID")]
    experiment: Name,

    /// The experiment's version, if not the current one
    #[arg(long, value_name = "N")]
    of_version: Option<u32>,

    /// The tenant's token
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    tenant: Token,

    /// A file with the tenant's secret as 64 hex digits
    #[arg(long, value_name = "HEXFILE")]
    secret_file: PathBuf,

    /// Where the exposures are: sqlite:PATH or postgres://...
    #[arg(long, value_name = "URL", env = "ZTRIAL_EXPERIMENT_STORE", hide_env_values = true)]
    store: String,
}

impl RatioCommand {
    pub(super) fn execute(self) -> Result<Exit, Fault> {
        let (catalog, runtime) = (read_catalog(&self.catalog)?, runtime()?);
        let secret = parse_file(&self.secret_file, 1, Secret::from_hex)?;
        let database = match Address::parse(&self.store)? {
            Address::Sqlite(path) if !path.exists() => {
                return Err(Fault::Usage(format!("there is no store at {}", path.display())));
            }
            address => address.open(&runtime)?,
        };
        let evaluator = Evaluator::builder(catalog, self.tenant, secret)
            .store(database.clone())
            .recorder(database, OnFailure::Error)
            .timeout(Duration::from_secs(60))
            .build()?;
        let ratio =
            runtime.block_on(evaluator.sample_ratio(self.experiment.as_str(), self.of_version))?;
        print(format!("{}\n", serde_json::json!(ratio)).as_bytes())?;
        let (exit, problem) = match ratio.verdict() {
            RatioVerdict::Balanced => return Ok(Exit::Green),
            RatioVerdict::Mismatch => {
                (Exit::Failed, "the exposures are not spread as the weights say")
            }
            RatioVerdict::MixedWeights => (
                Exit::Trouble,
                "this version preserves subjects from other weights, so no ratio is expected",
            ),
            _ if ratio.variants().iter().all(|share| share.observed == 0) => {
                (Exit::Trouble, "the store has no exposures for this tenant, secret and version")
            }
            _ => (Exit::Trouble, "there are too few exposures to tell; each variant must expect 5"),
        };
        terminal::error(problem);
        Ok(exit)
    }
}

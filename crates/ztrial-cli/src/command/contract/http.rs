//! `ztrial contract http`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};
use ztrial_contract::{Envelope, Inventory, Reset, Sweep, Target, Webhook};

use super::output::Output;
use super::request::{refused_url, split_headers};
use crate::command::exit::Exit;
use crate::error::Fault;
use crate::input::parse_file;

const MAX_MEBIBYTES: u64 = 64;

#[derive(Args)]
pub(in crate::command) struct HttpCommand {
    #[command(flatten)]
    flags: SweepFlags,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
#[command(group(ArgGroup::new("inventory").required(true).args(["openapi", "endpoints"])))]
struct SweepFlags {
    /// Where every request goes
    #[arg(long, value_name = "URL")]
    base_url: String,

    /// OpenAPI 3.0 to 3.2, or Swagger 2.0, in JSON or YAML
    #[arg(long, value_name = "FILE|URL")]
    openapi: Option<String>,

    /// A list of endpoints, or LuckyStack's maps or apiTypes.generated.ts
    #[arg(long, value_name = "FILE")]
    endpoints: Option<PathBuf>,

    /// Send this header; any but the likes of Accept counts as a credential
    #[arg(short = 'H', long = "header", value_name = "K: V")]
    headers: Vec<String>,

    /// Run only these of contract, auth, rate-limit, csrf, zeruxjs and fuzz
    #[arg(long, value_name = "L,...", value_delimiter = ',')]
    layers: Vec<String>,

    /// Run only the checks whose name holds this text
    #[arg(long = "match", value_name = "TEXT")]
    matching: Vec<String>,

    /// Send nothing to these endpoints, such as '/accounts*' or 'fuzz > POST /imports'
    #[arg(long, value_name = "SELECTOR")]
    skip: Vec<String>,

    /// Guards, limits, inputs and fixtures, in JSON or YAML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The shape of answers: none, problem, luckystack or zeruxjs
    #[arg(long, value_name = "NAME")]
    envelope: Option<Envelope>,

    /// Send POST, PUT, PATCH and DELETE with the credentials; this changes data
    #[arg(long)]
    allow_writes: bool,

    /// Count a check that never reached its subject as unavailable, not skipped
    #[arg(long)]
    require_reached: bool,

    /// Also fail accepted invalid input, refused bounds, unlisted refusals and made-up credentials
    #[arg(long)]
    strict: bool,

    /// Fail an answer with a wrong `format`, which is otherwise a note
    #[arg(long)]
    check_formats: bool,

    /// Accept a host that is not loopback
    #[arg(long)]
    allow_remote: bool,

    /// How long a request and its whole answer may take
    #[arg(long, value_name = "MS", default_value_t = Sweep::DEFAULT_TIMEOUT.as_millis() as u64, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,

    /// POST here to clear the rate limiter, with ZTRIAL_RESET_TOKEN as X-Test-Reset-Token
    #[arg(long, value_name = "PATH")]
    reset_path: Option<String>,

    /// Chooses the values that fuzz sends
    #[arg(long, value_name = "N", default_value_t = Sweep::DEFAULT_SEED)]
    seed: u64,

    /// The most cases that fuzz makes from an endpoint's schemas
    #[arg(long, value_name = "N", default_value_t = Sweep::DEFAULT_FUZZ_CASES)]
    fuzz_cases: usize,

    /// POST the summary here, with ZTRIAL_WEBHOOK_TOKEN as a bearer token
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
}

impl HttpCommand {
    pub(super) fn execute(self) -> Result<Exit, Fault> {
        self.output.present(async |audience| {
            let sweep = tokio::select! {
                sweep = self.flags.sweep() => sweep?,
                () = audience.clone().interrupt() => return Err(Fault::Interrupted),
            };
            Ok(sweep.on_progress(audience.observer()).until(audience.interrupt()).run().await?)
        })
    }
}

impl SweepFlags {
    async fn sweep(&self) -> Result<Sweep, Fault> {
        let headers = split_headers(&self.headers)?;
        let target = self.target("--base-url", &self.base_url)?;
        let mut sweep = Sweep::new(self.inventory(&target, &headers).await?, target)
            .allow_writes(self.allow_writes)
            .timeout(Duration::from_millis(self.timeout))
            .require_reached(self.require_reached)
            .seed(self.seed)
            .fuzz_cases(self.fuzz_cases);
        if let Some(path) = &self.config {
            sweep = parse_file(path, MAX_MEBIBYTES, |text| sweep.configure(text))?;
        }
        if self.strict {
            sweep = sweep.strict(true);
        }
        if self.check_formats {
            sweep = sweep.check_formats(true);
        }
        sweep = headers.iter().fold(sweep, |sweep, (name, value)| sweep.header(name, value));
        sweep = self.skip.iter().fold(sweep, |sweep, entry| sweep.skip(entry));
        sweep = self.matching.iter().fold(sweep, |sweep, text| sweep.matching(text));
        sweep = self.envelope.into_iter().fold(sweep, Sweep::envelope);
        if !self.layers.is_empty() {
            sweep = sweep.layers(self.layers.iter().map(|name| name.trim()));
        }
        if let Some(path) = &self.reset_path {
            sweep =
                sweep.reset(Reset::post(path, std::env::var("ZTRIAL_RESET_TOKEN").ok().as_deref()));
        }
        if let Some(url) = &self.webhook {
            let webhook = Webhook::new(url, std::env::var("ZTRIAL_WEBHOOK_TOKEN").ok().as_deref());
            sweep = sweep
                .webhook(webhook.map_err(|error| Fault::Usage(format!("--webhook: {error}")))?);
        }
        Ok(sweep)
    }

    async fn inventory(
        &self,
        target: &Target,
        headers: &[(&str, &str)],
    ) -> Result<Inventory, Fault> {
        let source = self.openapi.as_deref().unwrap_or_default();
        match &self.endpoints {
            Some(path) => Ok(Inventory::from_endpoints_file(path)?),
            None if source.starts_with("http://") || source.starts_with("https://") => {
                let document = self.target("--openapi", source)?;
                // Credentials are for the target alone.
                let headers = if document.origin() == target.origin() { headers } else { &[] };
                let inventory = Inventory::download_openapi(&document, headers).await;
                inventory.map_err(|error| {
                    Fault::Usage(format!("the document of --openapi is unavailable: {error}"))
                })
            }
            None => Ok(Inventory::from_openapi_file(source)?),
        }
    }

    fn target(&self, flag: &str, url: &str) -> Result<Target, Fault> {
        let target = if self.allow_remote { Target::remote(url) } else { Target::url(url) };
        target.map_err(|error| refused_url(flag, &error))
    }
}

//! `ztrial experiment assign`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde::Serialize;
use tokio::runtime::Runtime;
use ztrial_experiments::{Consent, Context, Evaluator, Name, OnFailure, Secret, Token};

use super::catalog::read_catalog;
use super::store::Address;
use crate::command::exit::Exit;
use crate::command::runtime::runtime;
use crate::error::{Doing, Fault, with_causes};
use crate::input::parse_file;
use crate::terminal;

/// A subject has at most 128 bytes; the rest is room for stray spaces.
const MAX_LINE: u64 = 4096;

#[derive(Args)]
pub(in crate::command) struct AssignCommand {
    /// A JSON array of definitions
    #[arg(value_name = "CATALOG.json")]
    catalog: PathBuf,

    /// The experiment's name
    #[arg(long, value_name = "ID")]
    experiment: Name,

    /// The tenant's token
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    tenant: Token,

    /// The environment that the subjects are in
    #[arg(long, value_name = "E")]
    environment: Name,

    /// A file with the tenant's secret as 64 hex digits
    #[arg(long, value_name = "HEXFILE")]
    secret_file: PathBuf,

    /// Keep assignments in sqlite:PATH or postgres://...
    #[arg(long, value_name = "URL", env = "ZTRIAL_EXPERIMENT_STORE", hide_env_values = true)]
    store: Option<String>,

    /// Also record each exposure in the store
    #[arg(long, requires = "store")]
    record: bool,
}

#[derive(Serialize)]
#[serde(tag = "status", rename = "error")]
struct ErrorLine {
    line: u64,
    code: &'static str,
    message: String,
}

impl AssignCommand {
    pub(super) fn execute(self) -> Result<Exit, Fault> {
        let runtime = runtime()?;
        let evaluator = self.evaluator(&runtime)?;
        let mut failures = 0;
        let streamed = stream(|line, subject, out| {
            let (tenant, environment) = (self.tenant.as_str(), self.environment.as_str());
            let context = Context::new(tenant, subject, environment, Consent::Granted);
            let written =
                match runtime.block_on(evaluator.evaluate(self.experiment.as_str(), context)) {
                    Ok(decision) => serde_json::to_writer(out, &decision),
                    Err(error) => {
                        let (code, message) = (error.code().as_str(), with_causes(&error));
                        if failures == 0 {
                            terminal::error(&format!("line {line}: {message}"));
                        }
                        failures += 1;
                        serde_json::to_writer(out, &ErrorLine { line, code, message })
                    }
                };
            Ok(written?)
        });
        if !streamed.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            streamed.doing("read subjects or write decisions")?;
        }
        if failures > 1 {
            terminal::error(&format!("{failures} lines failed in all"));
        }
        Ok(if failures == 0 { Exit::Green } else { Exit::Failed })
    }

    fn evaluator(&self, runtime: &Runtime) -> Result<Evaluator, Fault> {
        let catalog = read_catalog(&self.catalog)?;
        let (path, name, environment) =
            (self.catalog.display(), &self.experiment, &self.environment);
        let unknown =
            || Fault::Usage(format!("{path} has no experiment `{name}` (UNKNOWN_EXPERIMENT)"));
        if !catalog.current(name.as_str()).ok_or_else(unknown)?.environments().contains(environment)
        {
            terminal::warning(&format!(
                "`{name}` does not list `{environment}`, so every subject is denied"
            ));
        }
        let secret = parse_file(&self.secret_file, 1, Secret::from_hex)?;
        // Nobody waits for a page here, and the store may be busy with other imports.
        let mut builder = Evaluator::builder(catalog, self.tenant.clone(), secret)
            .timeout(Duration::from_secs(60))
            .max_records(10_000_000);
        if let Some(url) = &self.store {
            let database = Address::parse(url)?.open(runtime)?;
            builder = builder.store(database.clone());
            if self.record {
                builder = builder.recorder(database, OnFailure::Error);
            }
        }
        Ok(builder.build()?)
    }
}

/// Calls `answer` with the number and text of each line of stdin that is not blank.
fn stream(mut answer: impl FnMut(u64, &str, &mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (mut input, mut output) =
        (BufReader::new(io::stdin()), BufWriter::new(io::stdout().lock()));
    let mut bytes = Vec::new();
    for number in 1.. {
        // Whoever waits for an answer before writing more must get it.
        if !input.buffer().contains(&b'\n') {
            output.flush()?;
        }
        bytes.clear();
        let length = input.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)?;
        if length == 0 {
            break;
        }
        if number == 1 && is_utf16(&bytes) {
            return Err(io::Error::other("the subjects are in UTF-16; save them as UTF-8"));
        }
        let text = String::from_utf8_lossy(&bytes);
        let is_cut = length as u64 == MAX_LINE && !text.ends_with('\n');
        // A line that was cut stays too long, whatever it starts with.
        let subject = if is_cut { &text } else { text.trim_start_matches('\u{feff}').trim() };
        if is_cut {
            input.skip_until(b'\n')?;
        }
        if !subject.is_empty() {
            answer(number, subject, &mut output)?;
            output.write_all(b"\n")?;
        }
    }
    output.flush()
}

/// By its byte order mark, or by the zero beside each of its first two letters.
fn is_utf16(first_line: &[u8]) -> bool {
    matches!(
        first_line,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [1..=0xff, 0, 1..=0xff, 0, ..]
            | [0, 1..=0xff, 0, 1..=0xff, ..]
    )
}

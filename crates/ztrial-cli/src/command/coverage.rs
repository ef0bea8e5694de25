//! `ztrial coverage`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;
use ztrial_coverage::{CoverageRecord, Summary, summarize};

use super::exit::{Exit, Refusal};
use super::stdout::{print_json, print_lines};
use crate::coverage::Collector;
use crate::error::{Doing, Fault};
use crate::terminal;

#[derive(Args)]
pub(super) struct CoverageCommand {
    /// Files or directories of NODE_V8_COVERAGE, or the JSON of `llvm-cov export`
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// What ran the code, with its version, such as node:v20.20.2
    #[arg(long, value_name = "LABEL")]
    runtime: String,

    /// A URL or path that should have run [default: every file that did, outside node_modules]
    #[arg(long = "source", value_name = "LABEL")]
    sources: Vec<String>,

    /// What stdout gets
    #[arg(long, value_name = "FORMAT", default_value = "pretty")]
    reporter: Form,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Pretty,
    Json,
}

#[derive(Serialize)]
struct Report {
    summary: Summary,
    records: Vec<CoverageRecord>,
}

impl CoverageCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let mut collector = Collector::new(&self.runtime, &self.sources);
        self.files.iter().try_for_each(|path| collector.read(path))?;
        let (records, warnings) = collector.finish()?;
        warnings.iter().for_each(|warning| terminal::warning(warning));
        let report = Report { summary: summarize(&records).map_err(Fault::from)?, records };
        match self.reporter {
            Form::Pretty => print_lines(&table(&report))?,
            Form::Json => {
                let json = serde_json::to_string_pretty(&report);
                print_json(&(json.map_err(Into::into).doing("write the records")? + "\n"))?;
            }
        }
        Ok(Exit::Green)
    }
}

fn table(Report { summary, records }: &Report) -> String {
    let mut text = format!("{:>20}  Source\n", "Ranges that ran");
    for record in records {
        let covered = record.ranges().iter().filter(|range| range.count() > 0).count();
        let counted = format!("{covered} of {}", record.ranges().len());
        let source = terminal::plain(record.source());
        let _ = writeln!(text, "{:>20}  {source}", record.reason().unwrap_or(&counted));
    }
    let _ = writeln!(
        text,
        "\n{} of {} {} ran. Sources: {} instrumented, {} uninstrumented, {} unsupported",
        summary.covered_ranges,
        summary.total_ranges,
        summary.unit,
        summary.instrumented_sources,
        summary.uninstrumented_sources,
        summary.unsupported_sources
    );
    text
}

//! `ztrial report`.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use ztrial_reports::{Merger, ReportOptions};

use super::delivery::Delivery;
use super::exit::{Exit, Refusal};
use super::exporting::ExportFlags;
use super::stdout::print_report;
use crate::config::Reporter;
use crate::error::Fault;
use crate::{input, terminal};

#[derive(Args)]
pub(super) struct ReportCommand {
    /// Results documents, as `--export json` writes them. What they disclose stays as it is
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// What stdout gets
    #[arg(long, value_name = "FORMAT", required_unless_present = "export")]
    reporter: Option<Reporter>,

    #[command(flatten)]
    exports: ExportFlags,
}

impl ReportCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        Ok(self.convert()?)
    }

    fn convert(self) -> Result<Exit, Fault> {
        let exports = self.exports.prepare(false)?;
        let options = ReportOptions::new().largest_limits();
        let (mut merger, mut seen) = (Merger::new(&options), HashSet::new());
        for path in &self.files {
            let name = path.display().to_string();
            merger.add(&name, input::read_text(path, 2048)?.as_bytes())?;
            if path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                return Err(Fault::Usage(format!("{name} is given twice, and would count twice")));
            }
        }
        let document = merger.finish()?;
        if let Some(reporter) = self.reporter {
            print_report(&document, reporter, &exports.exporters, &options)?;
        }
        let mut delivery = Delivery::default();
        exports.write(&document, &options, &mut delivery);
        terminal::status("Read", &document.counts().to_string());
        Ok(delivery.announce(Exit::Green))
    }
}

//! Delivers a run's results to stdout and to files, under the disclosure rules.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use ztrial_engine::Workspace;
use ztrial_reports::{ReportError, ReportOptions};
use ztrial_schema::{Document, EventKind, EventWriter, RunInfo, RunSummary, TestResult};

use super::delivery::Delivery;
use super::exporting::{ExportFlags, Exports};
use super::fitting::{fit_row, fit_run};
use super::{github, sharing, stdout};
use crate::config::{Config, Reporter};
use crate::error::{Doing, Fault, with_causes};
use crate::origin::Checkout;
use crate::terminal;

#[derive(Args, Clone)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportFlags {
    /// What stdout gets [default: pretty into a pipe, nothing on a terminal]
    #[arg(long, value_name = "FORMAT")]
    pub(super) reporter: Option<Reporter>,

    #[command(flatten)]
    exports: ExportFlags,

    /// Put failure text and output into reports; they may hold secrets
    #[arg(long)]
    include_errors: bool,

    /// Put the paths of artifacts into reports, not opaque IDs
    #[arg(long)]
    include_artifact_paths: bool,

    /// Put the names of covered sources into reports, not opaque IDs
    #[arg(long)]
    include_source_labels: bool,

    /// Write each row to FILE as soon as it is settled, one JSON event on each line
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
}

pub(super) struct Reporting {
    reporter: Option<Reporter>,
    options: ReportOptions,
    pub(super) exports: Exports,
    /// What the rows' locations are relative to.
    source_root: PathBuf,
    /// `None` if no report is to say which run it is, which saves asking Git.
    checkout: Option<Checkout>,
    events: Option<EventWriter>,
    pub(super) events_file: Option<PathBuf>,
    delivery: Delivery,
}

impl ReportFlags {
    pub(super) fn out(&self) -> Option<&Path> {
        self.exports.out()
    }

    /// Refuses now what would otherwise be found wrong only after the run.
    #[cfg(feature = "contract")]
    pub(super) fn prepare(self) -> Result<Reporting, Fault> {
        let exports = self.exports.clone().prepare(false)?;
        self.require_a_use_of_out(&exports)?;
        self.into_reporting(exports, Path::new(""), None)
    }

    /// The same for a run, whose configuration says what the flags do not. `earlier` is that of the
    /// command's last run.
    pub(super) fn prepare_run(
        &self,
        config: &Config,
        workspace: &Workspace,
        has_coverage: bool,
        earlier: Option<Reporting>,
    ) -> Result<Reporting, Fault> {
        let mut flags = self.clone();
        flags.exports.fill_in(config, &workspace.state_directory(), has_coverage);
        flags.reporter = flags.reporter.or(config.reporter);
        flags.include_errors |= config.include_errors;
        flags.include_artifact_paths |= config.include_artifact_paths;
        flags.include_source_labels |= config.include_source_labels;
        flags.events = flags.events.or(config.events.clone());

        let mut exports = flags.exports.clone().prepare(has_coverage)?;
        if !has_coverage {
            self.require_a_use_of_out(&exports)?;
        }
        if let Some(earlier) = &earlier {
            exports.replace_files_of(&earlier.exports);
        }
        flags.into_reporting(exports, workspace.root(), earlier.and_then(|earlier| earlier.events))
    }

    fn require_a_use_of_out(&self, exports: &Exports) -> Result<(), Fault> {
        if self.out().is_some() && !exports.has_formats() {
            return Err(Fault::Usage("--out needs --export, which says what to write".into()));
        }
        Ok(())
    }

    /// `events` is the file for those, if it is open already.
    fn into_reporting(
        self,
        exports: Exports,
        source_root: &Path,
        mut events: Option<EventWriter>,
    ) -> Result<Reporting, Fault> {
        for path in exports.taken()? {
            terminal::warning(&format!(
                "{} exists, and only --overwrite replaces it",
                path.display()
            ));
        }
        if let (None, Some(path)) = (&events, &self.events) {
            let opened = fs::write(path, "").and_then(|()| EventWriter::open(path));
            events = Some(opened.doing(format!("write {}", path.display()))?);
        }
        let options = ReportOptions::new()
            .largest_limits()
            .include_errors(self.include_errors)
            .name_errors_setting("--include-errors")
            .include_artifact_paths(self.include_artifact_paths)
            .include_source_labels(self.include_source_labels);
        let names_its_run =
            exports.has_files() || self.reporter == Some(Reporter::Json) || github::is_active();
        Ok(Reporting {
            checkout: names_its_run.then(|| Checkout::at(&Path::new(".").join(source_root))),
            reporter: self.reporter,
            options,
            exports,
            source_root: source_root.to_owned(),
            events,
            events_file: self.events,
            delivery: Delivery::default(),
        })
    }
}

impl Reporting {
    /// Adds a row to the `--events` file.
    pub(super) fn stream(&mut self, result: &TestResult) {
        let Some(events) = &self.events else { return };
        let document = self.document(RunSummary::new(vec![result.clone()], Duration::ZERO));
        let written = document.map_err(Fault::from).and_then(|document| {
            let event = |row: &TestResult| EventKind::Finished { result: Box::new(row.clone()) };
            document
                .results()
                .iter()
                .try_for_each(|row| events.emit(event(row)))
                .doing("write an event")
        });
        if let Err(problem) = written {
            self.delivery.problems.push(problem);
            self.events = None;
        }
    }

    /// Prints the reporter's text and writes the exports. `run` is called only if one of them needs it.
    pub(super) fn deliver(
        &mut self,
        summary: RunSummary,
        run: impl FnOnce() -> RunInfo,
    ) -> Delivery {
        let piped = (!io::stdout().is_terminal()).then_some(Reporter::Pretty);
        let reporter = self.reporter.or(piped);
        let mut delivery = std::mem::take(&mut self.delivery);
        let run = self.checkout.as_ref().map(|checkout| checkout.add_to(run()));
        match self.document(summary.with_runs(Vec::from_iter(run))) {
            Err(error) => delivery.problems.push(error.into()),
            Ok(document) => {
                self.exports.write(&document, &self.options, &mut delivery);
                if let (Some(out), Some(mode)) = (self.exports.out(), self.exports.file_mode()) {
                    delivery.problems.extend(sharing::share_artifacts(&document, out, mode).err());
                }
                if github::is_active() {
                    self.tell_github(&document);
                }
                if let Some(reporter) = reporter {
                    let exporters = &self.exports.exporters;
                    let printed =
                        stdout::print_report(&document, reporter, exporters, &self.options);
                    delivery.problems.extend(printed.err());
                }
            }
        }
        delivery
    }

    /// Nobody asked for the summary, so its failure spoils no run.
    fn tell_github(&self, document: &Document) {
        github::annotations(document, &self.source_root)
            .iter()
            .for_each(|it| terminal::command(it));
        let markdown = self.exports.exporters.render(document, "markdown", &self.options);
        let added = markdown
            .map_err(Fault::from)
            .and_then(|it| github::add_to_summary(it.bytes()).doing("add to the job summary"));
        if let Err(problem) = added {
            terminal::warning(&with_causes(&problem));
        }
    }

    fn document(&self, summary: RunSummary) -> Result<Document, ReportError> {
        let (duration, shard) = (summary.duration(), summary.shard());
        let runs = summary.runs().iter().map(fit_run).collect();
        let rows = summary.into_results().into_iter().map(fit_row).collect();
        ztrial_reports::build_document(
            &RunSummary::new(rows, duration).with_shard(shard).with_runs(runs),
            &self.options,
        )
    }
}

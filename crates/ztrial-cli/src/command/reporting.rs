//! Delivers a run's results to stdout and to files, under the disclosure rules.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use ztrial_engine::Workspace;
use ztrial_reports::{ReportError, ReportOptions};
use ztrial_schema::{Document, EventKind, EventWriter, RunSummary, TestResult};

use super::exporting::{Delivery, ExportFlags, Exports};
use super::fitting::fit_row;
use super::github;
use crate::config::{Config, Reporter};
use crate::error::{Doing, Fault, with_causes};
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
    include_errors: bool,
    options: ReportOptions,
    pub(super) exports: Exports,
    /// What the rows' locations are relative to.
    pub(super) source_root: PathBuf,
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
        let exports = self.exports.clone().prepare()?;
        self.require_a_use_of_out(&exports)?;
        self.into_reporting(exports, None)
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
        flags.exports.fill_in(config, &workspace.state_directory());
        flags.reporter = flags.reporter.or(config.reporter);
        flags.include_errors |= config.include_errors;
        flags.include_artifact_paths |= config.include_artifact_paths;
        flags.include_source_labels |= config.include_source_labels;
        flags.events = flags.events.or(config.events.clone());

        let mut exports = flags.exports.clone().prepare()?;
        if !has_coverage {
            self.require_a_use_of_out(&exports)?;
        }
        if let Some(earlier) = &earlier {
            exports.replace_files_of(&earlier.exports);
        }
        let reporting =
            flags.into_reporting(exports, earlier.and_then(|earlier| earlier.events))?;
        Ok(Reporting { source_root: workspace.root().into(), ..reporting })
    }

    fn require_a_use_of_out(&self, exports: &Exports) -> Result<(), Fault> {
        if self.out().is_some() && exports.formats().is_empty() {
            return Err(Fault::Usage("--out needs --export, which says what to write".into()));
        }
        Ok(())
    }

    /// `events` is the file for those, if it is open already.
    fn into_reporting(
        self,
        exports: Exports,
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
            .include_artifact_paths(self.include_artifact_paths)
            .include_source_labels(self.include_source_labels);
        Ok(Reporting {
            reporter: self.reporter,
            include_errors: self.include_errors,
            options,
            exports,
            source_root: PathBuf::new(),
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

    /// Prints the reporter's text and writes the exports.
    pub(super) fn deliver(&mut self, summary: RunSummary) -> Delivery {
        let piped = (!io::stdout().is_terminal()).then_some(Reporter::Pretty);
        let reporter = self.reporter.or(piped);
        let mut delivery = std::mem::take(&mut self.delivery);
        if self.exports.has_junit() && summary.counts().failed > 0 && !self.include_errors {
            delivery.hint =
                Some("the JUnit report holds no failure text; --include-errors adds it");
        }
        match self.document(summary) {
            Err(error) => delivery.problems.push(error.into()),
            Ok(document) => {
                self.exports.write(&document, &self.options, &mut delivery);
                if github::is_active() {
                    self.tell_github(&document);
                }
                delivery.problems.extend(reporter.and_then(|it| self.print(&document, it).err()));
            }
        }
        delivery
    }

    /// Nobody asked for the summary, so its failure spoils no run.
    fn tell_github(&self, document: &Document) {
        github::annotations(document, &self.source_root).lines().for_each(terminal::log);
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
        let rows = summary.into_results().into_iter().map(fit_row).collect();
        ztrial_reports::build_document(
            &RunSummary::new(rows, duration).with_shard(shard),
            &self.options,
        )
    }

    fn print(&self, document: &Document, reporter: Reporter) -> Result<(), Fault> {
        print(self.exports.exporters.render(document, reporter.format(), &self.options)?.bytes())
    }
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(bytes: &[u8]) -> Result<(), Fault> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to stdout"),
    }
}

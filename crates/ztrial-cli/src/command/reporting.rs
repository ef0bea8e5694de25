//! Delivers a run's results to stdout and to files, under the disclosure rules.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use ztrial_reports::{Destination, ErrorCode, Exporters, Field, ReportError, ReportOptions};
use ztrial_schema::{Document, EventKind, EventWriter, RunSummary, TestError, TestResult};

use super::Exit;
use crate::config::Reporter;
use crate::error::{Doing, Fault, with_causes};
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub(super) struct ReportFlags {
    /// What stdout gets [default: pretty into a pipe, nothing on a terminal]
    #[arg(long, value_name = "FORMAT")]
    pub(super) reporter: Option<Reporter>,

    /// Write these files into --out: json, junit, csv, tap
    #[arg(long, value_name = "FORMAT,...", value_delimiter = ',', requires = "out")]
    export: Vec<String>,

    /// The directory for --export; it is made if it is missing
    #[arg(long, value_name = "DIR", requires = "export")]
    out: Option<PathBuf>,

    /// The start of the exported files' names
    #[arg(long, value_name = "PREFIX", default_value = "ztrial")]
    name: String,

    /// Replace exported files that are there already
    #[arg(long)]
    overwrite: bool,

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
    flags: ReportFlags,
    options: ReportOptions,
    exporters: Exporters,
    events: Option<EventWriter>,
    problems: Vec<Fault>,
}

impl ReportFlags {
    /// Refuses now what would otherwise be found wrong only after the run.
    pub(super) fn prepare(mut self) -> Result<Reporting, Fault> {
        let exporters = Exporters::new();
        let mut formats: Vec<String> = Vec::new();
        for format in self.export.iter().map(|format| format.trim().to_owned()) {
            let path =
                exporters.path(&format, &self.destination(self.out.clone().unwrap_or_default()))?;
            if !self.overwrite && path.exists() {
                terminal::warning(&format!(
                    "{} exists, and only --overwrite replaces it",
                    path.display()
                ));
            }
            if !formats.contains(&format) {
                formats.push(format);
            }
        }
        self.export = formats;
        let events = self.events.as_ref().map(|path| {
            let opened = fs::write(path, "").and_then(|()| EventWriter::open(path));
            opened.doing(format!("write {}", path.display()))
        });
        let options = ReportOptions::new()
            .largest_limits()
            .include_errors(self.include_errors)
            .include_artifact_paths(self.include_artifact_paths)
            .include_source_labels(self.include_source_labels);
        Ok(Reporting {
            flags: self,
            options,
            exporters,
            events: events.transpose()?,
            problems: vec![],
        })
    }

    fn destination(&self, directory: PathBuf) -> Destination {
        Destination::new(directory).name(&self.name).overwrite(self.overwrite)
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
            self.problems.push(problem);
            self.events = None;
        }
    }

    /// Prints the reporter's text and writes the exports. One that fails does not stop the others.
    pub(super) fn deliver(mut self, summary: RunSummary, configured: Option<Reporter>) -> Delivery {
        let piped = (!io::stdout().is_terminal()).then_some(Reporter::Pretty);
        let reporter = self.flags.reporter.or(configured).or(piped);
        let (mut written, mut problems) = (Vec::new(), std::mem::take(&mut self.problems));
        let mut lacks_failure_text = false;
        let has_failures = summary.counts().failed > 0;
        match self.document(summary) {
            Err(error) => problems.push(error.into()),
            Ok(document) => {
                for format in &self.flags.export {
                    match self.export(&document, format) {
                        Ok(path) => {
                            lacks_failure_text |=
                                format == "junit" && has_failures && !self.flags.include_errors;
                            written.push(path);
                        }
                        Err(problem) => problems.push(problem),
                    }
                }
                problems
                    .extend(reporter.and_then(|reporter| self.print(&document, reporter).err()));
            }
        }
        Delivery { written, problems, lacks_failure_text }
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
        print(self.exporters.render(document, reporter.format(), &self.options)?.bytes())
    }

    fn export(&self, document: &Document, format: &str) -> Result<PathBuf, Fault> {
        let out = self.flags.out.clone().unwrap_or_default();
        // The library refuses symlinks. Here the user named the path, so it is resolved for them.
        let real = fs::create_dir_all(&out).and_then(|()| out.canonicalize());
        let destination =
            self.flags.destination(real.doing(format!("use the directory {}", out.display()))?);
        let published = self.exporters.write(document, format, &destination, &self.options)?;
        Ok(out.join(published.path().file_name().unwrap_or_default()))
    }
}

/// What became of the reports.
pub(super) struct Delivery {
    written: Vec<PathBuf>,
    problems: Vec<Fault>,
    lacks_failure_text: bool,
}

impl Delivery {
    /// Says so on stderr. A report that is missing spoils a green run, and never mends a red one.
    pub(super) fn announce(self, verdict: Exit) -> Exit {
        self.written.iter().for_each(|path| terminal::status("Wrote", &path.display().to_string()));
        if self.lacks_failure_text {
            terminal::hint("the JUnit report holds no failure text; --include-errors adds it");
        }
        for problem in &self.problems {
            terminal::error(&with_causes(problem));
            if matches!(problem, Fault::Report(error) if error.code() == ErrorCode::OutputExists) {
                terminal::hint("--overwrite replaces it, and --name chooses another name");
            }
        }
        if verdict == Exit::Green && !self.problems.is_empty() { Exit::Trouble } else { verdict }
    }
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(bytes: &[u8]) -> Result<(), Fault> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to stdout"),
    }
}

/// Strips colour codes from a row's text, and clips what is too long for a document.
fn fit_row(row: TestResult) -> TestResult {
    let fitted = |text: Option<&str>, field| text.map(|text| fit(text, field));
    let (name, suite) = (fit(row.name(), Field::Name), fitted(row.suite(), Field::Suite));
    let (reason, output) =
        (fitted(row.reason(), Field::Reason), fitted(row.output(), Field::Output));
    let error = row.error().map(|error| {
        TestError::new(
            fit(error.name(), Field::ErrorName),
            fit(error.message(), Field::ErrorMessage),
        )
    });
    let location = row.location().filter(|at| Field::LocationFile.fits(at.file())).cloned();
    let row = row.with_name(name).with_suite(suite).with_reason(reason).with_location(location);
    row.with_output(output).with_error(error)
}

fn fit(text: &str, field: Field) -> String {
    const MARK: &str = " [... clipped ...] ";
    let text = terminal::plain(text);
    if field.fits(&text) {
        return text.into_owned();
    }
    // A UTF-16 unit takes at least one byte, so counting bytes stays within the limit.
    let each_end = (field.max_length() - MARK.len()) / 2;
    let (head, tail) =
        (text.floor_char_boundary(each_end), text.ceil_char_boundary(text.len() - each_end));
    format!("{}{MARK}{}", &text[..head], &text[tail..])
}

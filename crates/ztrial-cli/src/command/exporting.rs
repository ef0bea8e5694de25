//! Writes a document's files into `--out`.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use clap::Args;
use ztrial_reports::{Coverage, Destination, Exporters, ReportError, ReportOptions};
use ztrial_schema::Document;

use super::delivery::Delivery;
use super::sharing::make_directory;
use crate::config::{Config, FileMode, JunitFormat};
use crate::error::{Doing, Fault};
use crate::terminal;

const COBERTURA: &str = "cobertura";

#[derive(Args, Clone)]
pub(super) struct ExportFlags {
    /// Write these files into --out: html, junit-suites, json, markdown, junit, json-js, csv, tap,
    /// pdf, xlsx, png, and under `run --coverage` cobertura
    #[arg(long, value_name = "FORMAT,...", value_delimiter = ',')]
    export: Vec<String>,

    /// The directory for exported files; it is made if it is missing
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The start of the exported files' names [default: ztrial]
    #[arg(long, value_name = "PREFIX")]
    name: Option<String>,

    /// Replace exported files that are there already
    #[arg(long)]
    overwrite: bool,

    /// The permissions of exported files, such as 644 to let other users read them [default: 600]
    #[arg(long, value_name = "MODE")]
    file_mode: Option<FileMode>,

    /// A TrueType or OpenType font for pdf and png, in place of the embedded one
    #[cfg(any(feature = "pdf", feature = "png"))]
    #[arg(long, value_name = "FILE")]
    font: Option<PathBuf>,
    /// Only the configuration names this.
    #[arg(skip)]
    junit_file: Option<(PathBuf, JunitFormat)>,
}

pub(super) struct Exports {
    flags: ExportFlags,
    pub(super) exporters: Exporters,
    /// It joins the formats once there is coverage for it.
    wants_cobertura: bool,
    /// Whether the last run wrote every file, which shows that the names are this command's to use.
    has_written: Cell<bool>,
}

impl ExportFlags {
    pub(super) fn out(&self) -> Option<&Path> {
        self.out.as_deref()
    }

    /// Takes from `config` what no flag has said. `fallback` is the directory if neither names one.
    pub(super) fn fill_in(&mut self, config: &Config, fallback: &Path, has_coverage: bool) {
        if self.export.is_empty() {
            self.export = config.export.clone();
            self.export.retain(|format| has_coverage || format.trim() != COBERTURA);
        }
        // A directory that the project has set aside for its reports gets them run after run.
        self.overwrite |= config.overwrite.unwrap_or(self.out.is_none());
        let fallback = (!config.export.is_empty()).then(|| fallback.to_owned());
        self.out = self.out.take().or(config.out.clone()).or(fallback);
        self.name = self.name.take().or(config.name.clone());
        self.file_mode = self.file_mode.or(config.file_mode);
        let junit_format = config.junit_format.unwrap_or_default();
        self.junit_file = config.junit_file.clone().map(|file| (file, junit_format));
        #[cfg(any(feature = "pdf", feature = "png"))]
        {
            self.font = self.font.take().or(config.font.clone());
        }
    }

    /// Refuses now what would otherwise be found wrong only after the run.
    pub(super) fn prepare(mut self, has_coverage: bool) -> Result<Exports, Fault> {
        if self.out.is_none() && !self.export.is_empty() {
            return Err(Fault::Usage("--export needs --out, which says where to write".into()));
        }
        let known = self.exporters()?.with_coverage(Coverage::default());
        let mut formats: Vec<String> = Vec::new();
        for format in self.export.iter().map(|format| format.trim()) {
            let format = if format == "md" { "markdown" } else { format };
            known.path(format, &self.destination(PathBuf::new()))?;
            if !formats.iter().any(|known| known == format) {
                formats.push(format.into());
            }
        }
        let wants_cobertura = formats.iter().any(|format| format == COBERTURA);
        if wants_cobertura && !has_coverage {
            return Err(Fault::Usage("only `ztrial run --coverage` can export cobertura".into()));
        }
        formats.retain(|format| format != COBERTURA);
        self.export = formats;
        let exporters = self.exporters()?;
        Ok(Exports { flags: self, exporters, wants_cobertura, has_written: Cell::new(false) })
    }

    /// Every format, with limits that fit any run.
    fn exporters(&self) -> Result<Exporters, Fault> {
        let mut exporters = Exporters::new();
        if std::env::var_os("GITLAB_CI").is_some_and(|value| value == "true") {
            exporters = exporters.for_gitlab();
        }
        // The library refuses a symlink, which is how many systems install fonts.
        #[cfg(any(feature = "pdf", feature = "png"))]
        let font = match &self.font {
            None => None,
            Some(path) => {
                let real =
                    path.canonicalize().doing(format!("read the font {}", path.display()))?;
                Some(ztrial_reports::Font::from_file(real)?)
            }
        };
        #[cfg(feature = "pdf")]
        let exporters = {
            let pdf = ztrial_reports::Pdf::new().max_pages(100)?.shorten(true);
            exporters.with(font.iter().cloned().fold(pdf, ztrial_reports::Pdf::font))?
        };
        #[cfg(feature = "png")]
        let exporters = {
            let png = ztrial_reports::Png::new().max_sources(32)?.shorten(true);
            exporters.with(font.into_iter().fold(png, ztrial_reports::Png::font))?
        };
        #[cfg(feature = "xlsx")]
        let exporters =
            exporters.with(ztrial_reports::Xlsx::new().max_rows(1_000_000)?.shorten(true))?;
        Ok(exporters)
    }

    fn destination(&self, directory: PathBuf) -> Destination {
        let destination = Destination::new(directory)
            .name(self.name.as_deref().unwrap_or("ztrial"))
            .overwrite(self.overwrite);
        match self.file_mode {
            Some(mode) => destination.mode(mode.of_files()),
            None => destination,
        }
    }
}

impl Exports {
    fn formats(&self) -> &[String] {
        &self.flags.export
    }

    pub(super) fn out(&self) -> Option<&Path> {
        self.flags.out()
    }

    pub(super) fn file_mode(&self) -> Option<FileMode> {
        self.flags.file_mode
    }

    pub(super) fn has_formats(&self) -> bool {
        self.wants_cobertura || !self.formats().is_empty()
    }

    pub(super) fn has_files(&self) -> bool {
        self.has_formats() || self.flags.junit_file.is_some()
    }

    pub(super) fn add_coverage(&mut self, coverage: Coverage) {
        self.exporters = std::mem::take(&mut self.exporters).with_coverage(coverage);
        if std::mem::take(&mut self.wants_cobertura) {
            self.flags.export.push(COBERTURA.into());
        }
    }

    /// Lets it replace the files of an `earlier` run of the same command.
    pub(super) fn replace_files_of(&mut self, earlier: &Self) {
        self.has_written.set(earlier.has_written.get());
        self.flags.overwrite |= self.has_written.get();
    }

    /// The files that are there already and may not be replaced.
    pub(super) fn taken(&self) -> Result<Vec<PathBuf>, ReportError> {
        let destination = self.flags.destination(self.flags.out.clone().unwrap_or_default());
        let paths = self.formats().iter().map(|format| self.exporters.path(format, &destination));
        let mut paths = paths.collect::<Result<Vec<_>, _>>()?;
        paths.retain(|path| !self.flags.overwrite && path.exists());
        Ok(paths)
    }

    /// One export that fails does not stop the others.
    pub(super) fn write(
        &self,
        document: &Document,
        options: &ReportOptions,
        delivery: &mut Delivery,
    ) {
        for format in self.formats() {
            delivery.note(self.write_one(document, format, options));
        }
        if let Some((file, format)) = &self.flags.junit_file {
            delivery.note(self.write_junit_file(document, file, *format, options));
        }
        delivery.hint = self.withholding_hint(document);
        self.has_written.set(delivery.problems.is_empty());
    }

    /// The formats `junit` and `csv` have no room to say so themselves.
    fn withholding_hint(&self, document: &Document) -> Option<String> {
        let exports_junit = self.formats().iter().any(|format| format.starts_with("junit"));
        let exports_csv = self.formats().iter().any(|format| format == "csv");
        let report = if exports_junit || self.flags.junit_file.is_some() {
            "JUnit report"
        } else if exports_csv {
            "CSV report"
        } else {
            return None;
        };
        let flag = document.results().iter().find_map(|row| row.withheld())?;
        Some(format!("the {report} holds no failure text; {} adds it", terminal::plain(flag)))
    }

    fn write_one(
        &self,
        document: &Document,
        format: &str,
        options: &ReportOptions,
    ) -> Result<PathBuf, Fault> {
        let out = self.out().unwrap_or(Path::new(""));
        let destination = self.flags.destination(self.real_directory(out)?);
        let published = self.exporters.write(document, format, &destination, options)?;
        Ok(out.join(published.path().file_name().unwrap_or_default()))
    }

    fn write_junit_file(
        &self,
        document: &Document,
        file: &Path,
        format: JunitFormat,
        options: &ReportOptions,
    ) -> Result<PathBuf, Fault> {
        let junit = self.exporters.render(document, format.format(), options)?;
        let directory = self.real_directory(&Path::new(".").join(file).with_file_name(""))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.flags.destination(directory).overwrite(true).write_file(&name, junit.bytes())?;
        Ok(file.to_owned())
    }

    /// Publishes a file that is no view of the document, in `--out` or else in `fallback`.
    pub(super) fn write_other(
        &self,
        name: &str,
        bytes: &[u8],
        fallback: &Path,
    ) -> Result<PathBuf, Fault> {
        let out = self.out().unwrap_or(fallback);
        let destination = self.flags.destination(self.real_directory(out)?);
        destination
            .overwrite(self.flags.overwrite || self.out().is_none())
            .write_file(name, bytes)?;
        Ok(out.join(name))
    }

    /// The library refuses symlinks. Here the user named the path, so it is resolved for them.
    fn real_directory(&self, out: &Path) -> Result<PathBuf, Fault> {
        let real = make_directory(out, self.flags.file_mode).and_then(|()| out.canonicalize());
        real.doing(format!("use the directory {}", out.display()))
    }
}

//! Writes a document's files into `--out`.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use ztrial_reports::{Destination, ErrorCode, Exporters, ReportError, ReportOptions};
use ztrial_schema::Document;

use super::exit::Exit;
use crate::config::Config;
use crate::error::{Doing, Fault, with_causes};
use crate::terminal;

#[derive(Args, Clone)]
pub(super) struct ExportFlags {
    /// Write these files into --out: json, junit, csv, tap, html, markdown, pdf, xlsx, png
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

    /// A TrueType or OpenType font for pdf and png, in place of the embedded one
    #[cfg(any(feature = "pdf", feature = "png"))]
    #[arg(long, value_name = "FILE")]
    font: Option<PathBuf>,
    /// Only the configuration names this.
    #[arg(skip)]
    junit_file: Option<PathBuf>,
}

pub(super) struct Exports {
    flags: ExportFlags,
    pub(super) exporters: Exporters,
    /// Whether the last run wrote every file, which shows that the names are this command's to use.
    has_written: Cell<bool>,
}

impl ExportFlags {
    pub(super) fn out(&self) -> Option<&Path> {
        self.out.as_deref()
    }

    /// Takes from `config` what no flag has said. `fallback` is the directory if neither names one.
    pub(super) fn fill_in(&mut self, config: &Config, fallback: &Path) {
        if self.export.is_empty() {
            self.export = config.export.clone();
        }
        // A directory that the project has set aside for its reports gets them run after run.
        self.overwrite |= config.overwrite.unwrap_or(self.out.is_none());
        let fallback = (!config.export.is_empty()).then(|| fallback.to_owned());
        self.out = self.out.take().or(config.out.clone()).or(fallback);
        self.name = self.name.take().or(config.name.clone());
        self.junit_file = config.junit_file.clone();
        #[cfg(any(feature = "pdf", feature = "png"))]
        {
            self.font = self.font.take().or(config.font.clone());
        }
    }

    /// Refuses now what would otherwise be found wrong only after the run.
    pub(super) fn prepare(mut self) -> Result<Exports, Fault> {
        if self.out.is_none() && !self.export.is_empty() {
            return Err(Fault::Usage("--export needs --out, which says where to write".into()));
        }
        let exporters = self.exporters()?;
        let mut formats: Vec<String> = Vec::new();
        for format in self.export.iter().map(|format| format.trim()) {
            let format = if format == "md" { "markdown" } else { format };
            exporters.path(format, &self.destination(PathBuf::new()))?;
            if !formats.iter().any(|known| known == format) {
                formats.push(format.into());
            }
        }
        self.export = formats;
        Ok(Exports { flags: self, exporters, has_written: Cell::new(false) })
    }

    /// Every format, with limits that fit any run.
    fn exporters(&self) -> Result<Exporters, Fault> {
        let exporters = Exporters::new();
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
        Destination::new(directory)
            .name(self.name.as_deref().unwrap_or("ztrial"))
            .overwrite(self.overwrite)
    }
}

impl Exports {
    pub(super) fn formats(&self) -> &[String] {
        &self.flags.export
    }

    pub(super) fn out(&self) -> Option<&Path> {
        self.flags.out()
    }

    pub(super) fn has_junit(&self) -> bool {
        self.flags.junit_file.is_some() || self.formats().iter().any(|format| format == "junit")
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
        if let Some(file) = &self.flags.junit_file {
            delivery.note(self.write_junit_file(document, file, options));
        }
        self.has_written.set(delivery.problems.is_empty());
    }

    fn write_one(
        &self,
        document: &Document,
        format: &str,
        options: &ReportOptions,
    ) -> Result<PathBuf, Fault> {
        let out = self.out().unwrap_or(Path::new(""));
        let destination = self.flags.destination(real_directory(out)?);
        let published = self.exporters.write(document, format, &destination, options)?;
        Ok(out.join(published.path().file_name().unwrap_or_default()))
    }

    fn write_junit_file(
        &self,
        document: &Document,
        file: &Path,
        options: &ReportOptions,
    ) -> Result<PathBuf, Fault> {
        let junit = self.exporters.render(document, "junit", options)?;
        let directory = real_directory(&Path::new(".").join(file).with_file_name(""))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        Destination::new(directory).overwrite(true).write_file(&name, junit.bytes())?;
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
        let destination = Destination::new(real_directory(out)?);
        destination
            .overwrite(self.flags.overwrite || self.out().is_none())
            .write_file(name, bytes)?;
        Ok(out.join(name))
    }
}

/// The library refuses symlinks. Here the user named the path, so it is resolved for them.
fn real_directory(out: &Path) -> Result<PathBuf, Fault> {
    let real = fs::create_dir_all(out).and_then(|()| out.canonicalize());
    real.doing(format!("use the directory {}", out.display()))
}

/// What became of the reports.
#[derive(Default)]
pub(super) struct Delivery {
    pub(super) written: Vec<PathBuf>,
    pub(super) problems: Vec<Fault>,
    pub(super) hint: Option<&'static str>,
}

impl Delivery {
    pub(super) fn note(&mut self, outcome: Result<PathBuf, Fault>) {
        match outcome {
            Ok(path) => self.written.push(path),
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Says so on stderr. A report that is missing spoils a green run, and never mends a red one.
    pub(super) fn announce(self, verdict: Exit) -> Exit {
        self.written.iter().for_each(|path| terminal::status("Wrote", &path.display().to_string()));
        self.hint.into_iter().for_each(terminal::hint);
        for problem in &self.problems {
            terminal::error(&with_causes(problem));
            if matches!(problem, Fault::Report(error) if error.code() == ErrorCode::OutputExists) {
                terminal::hint("--overwrite replaces it");
            }
        }
        if verdict == Exit::Green && !self.problems.is_empty() { Exit::Trouble } else { verdict }
    }
}

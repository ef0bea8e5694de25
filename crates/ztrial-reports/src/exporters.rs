//! The registry of export formats.

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use ztrial_schema::{BoxError, Document};

use crate::budget::Budget;
use crate::{Coverage, Destination, ErrorCode, Limit, ReportError, ReportOptions, format};

const MAX_CUSTOM_EXPORTERS: usize = 32;

/// One export format.
///
/// ```
/// use std::io::Write;
/// use ztrial_reports::{BoxError, Document, Exporter, Exporters};
///
/// struct Totals;
///
/// impl Exporter for Totals {
///     fn format(&self) -> &str { "totals" }
///     fn extension(&self) -> &str { "totals.txt" }
///     fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError> {
///         Ok(writeln!(out, "{}", document.counts())?)
///     }
/// }
///
/// let exporters = Exporters::new().with(Totals)?;
/// assert!(exporters.formats().any(|format| format == "totals"));
/// # Ok::<(), ztrial_reports::ReportError>(())
/// ```
pub trait Exporter: Send + Sync {
    /// The format's name, matching `[a-z][a-z0-9-]{0,31}`.
    fn format(&self) -> &str;

    /// The end of its file names: one or two `[a-z0-9]+` parts with a dot between them, at most
    /// 24 characters in all.
    fn extension(&self) -> &str;

    /// What the report shows.
    fn kind(&self) -> ReportKind {
        ReportKind::Summary
    }

    /// Writes the report. `out` fails once the report is over its byte limit.
    ///
    /// # Errors
    /// Any; the export then fails and publishes nothing.
    fn render(&self, document: &Document, out: &mut dyn Write) -> Result<(), BoxError>;
}

/// What a report shows. Neither kind is a recording of a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReportKind {
    /// The rows.
    Summary,
    /// A chart of the totals.
    SummaryChart,
}

/// A set of export formats: `json`, `json-js`, `junit`, `junit-suites`, `csv`, `tap`, `html`,
/// `markdown` and `pretty`, plus any that are added, such as those of the features `pdf`, `xlsx`
/// and `png`.
pub struct Exporters {
    built_in: Vec<Box<dyn Exporter>>,
    custom: Vec<Box<dyn Exporter>>,
}

impl Exporters {
    /// The built-in formats.
    pub fn new() -> Self {
        Self { built_in: format::built_in(), custom: Vec::new() }
    }

    /// Has `html` show each file's source with its lines marked, and `markdown` the total. It also
    /// adds the format `cobertura`.
    #[must_use]
    pub fn with_coverage(self, coverage: Coverage) -> Self {
        format::showing(coverage).into_iter().fold(self, Self::replacing)
    }

    /// Has `junit-suites` name a `file` on each `testcase`, where GitLab looks for it. Jenkins's
    /// schema does not allow that.
    #[must_use]
    pub fn for_gitlab(self) -> Self {
        self.replacing(format::junit_suites_for_gitlab())
    }

    /// Adds a format.
    ///
    /// # Errors
    /// Its name or extension is malformed or taken, or 32 formats were already added.
    pub fn with(mut self, exporter: impl Exporter + 'static) -> Result<Self, ReportError> {
        let (format, extension) = (exporter.format(), exporter.extension());
        let clashes =
            |other: &dyn Exporter| other.format() == format || other.extension() == extension;
        let lasting = self.built_in.iter().filter(|it| !format::REPLACEABLE.contains(&it.format()));
        let is_taken = lasting.chain(&self.custom).any(|other| clashes(&**other));
        let fault = if self.custom.len() == MAX_CUSTOM_EXPORTERS {
            "there are already 32 custom exporters"
        } else if !is_format(format) {
            "its format must match [a-z][a-z0-9-]{0,31}"
        } else if !is_extension(extension) {
            "its extension must be one or two [a-z0-9]+ parts, at most 24 characters in all"
        } else if is_taken {
            "another exporter has its format or extension"
        } else {
            self.custom.push(Box::new(exporter));
            return Ok(self);
        };
        Err(ReportError::new(ErrorCode::InvalidExporter, format!("exporter {format:?}: {fault}")))
    }

    /// The names of the formats.
    pub fn formats(&self) -> impl Iterator<Item = &str> {
        self.all().map(Exporter::format)
    }

    /// Renders `document` in memory.
    ///
    /// # Errors
    /// The format is unknown, its exporter failed, the report is over its byte limit, or the
    /// export was cancelled.
    pub fn render(
        &self,
        document: &Document,
        format: &str,
        options: &ReportOptions,
    ) -> Result<Rendered, ReportError> {
        let exporter = self.find(format)?;
        options.check_not_cancelled()?;
        let mut bytes = Vec::new();
        Budget::new(Limit::OutputBytes, options)
            .meter(&mut bytes, |out| exporter.render(document, out))?
            .map_err(|cause| match cause.downcast() {
                Ok(coded) => *coded,
                Err(cause) => {
                    let detail = format!("the {format} exporter failed");
                    ReportError::new(ErrorCode::RenderFailed, detail).caused_by(cause)
                }
            })?;
        Ok(Rendered { bytes, extension: exporter.extension().to_owned(), kind: exporter.kind() })
    }

    /// The file that [`Self::write`] would publish, whether or not it could.
    ///
    /// # Errors
    /// The format is unknown, or the destination's name is not allowed.
    pub fn path(&self, format: &str, destination: &Destination) -> Result<PathBuf, ReportError> {
        destination.path(self.find(format)?.extension())
    }

    /// Renders `document` and publishes it in one step: a reader sees the whole new file, or
    /// what was there before.
    ///
    /// # Errors
    /// Those of [`Self::render`]; or the destination is unsafe, taken or cannot be written.
    pub fn write(
        &self,
        document: &Document,
        format: &str,
        destination: &Destination,
        options: &ReportOptions,
    ) -> Result<Published, ReportError> {
        let path = self.path(format, destination)?;
        destination.check(&path)?;
        let Rendered { bytes, kind, .. } = self.render(document, format, options)?;
        destination.publish(&path, &bytes, options)?;
        Ok(Published { path, size: bytes.len(), kind })
    }

    fn replacing(mut self, new: Box<dyn Exporter>) -> Self {
        match self.built_in.iter_mut().find(|old| old.format() == new.format()) {
            Some(old) => *old = new,
            None => self.built_in.push(new),
        }
        self
    }

    fn all(&self) -> impl Iterator<Item = &dyn Exporter> {
        let is_replaced = |built_in: &dyn Exporter| {
            self.custom.iter().any(|custom| custom.format() == built_in.format())
        };
        let built_in = self.built_in.iter().map(Box::as_ref).filter(move |it| !is_replaced(*it));
        built_in.chain(self.custom.iter().map(Box::as_ref))
    }

    fn find(&self, format: &str) -> Result<&dyn Exporter, ReportError> {
        self.all().find(|exporter| exporter.format() == format).ok_or_else(|| {
            let known = self.formats().collect::<Vec<_>>().join(", ");
            let detail = format!("there is no format {format:?}; the formats are {known}");
            ReportError::new(ErrorCode::UnsupportedFormat, detail)
        })
    }
}

impl Default for Exporters {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Exporters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.formats()).finish()
    }
}

fn is_format(text: &str) -> bool {
    text.len() <= 32
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

pub(crate) fn is_extension(text: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))
    };
    text.len() <= 24 && text.splitn(2, '.').all(is_part)
}

/// A report in memory.
#[derive(Clone, Debug)]
pub struct Rendered {
    bytes: Vec<u8>,
    extension: String,
    kind: ReportKind,
}

impl Rendered {
    /// The report.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The end of the file name that it should get, such as `junit.xml`.
    pub fn extension(&self) -> &str {
        &self.extension
    }

    /// What it shows.
    pub fn kind(&self) -> ReportKind {
        self.kind
    }
}

/// A report on disk.
#[derive(Clone, Debug)]
pub struct Published {
    path: PathBuf,
    size: usize,
    kind: ReportKind,
}

impl Published {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What it shows.
    pub fn kind(&self) -> ReportKind {
        self.kind
    }
}

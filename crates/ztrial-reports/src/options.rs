//! What a report discloses, and how large it may be.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{ErrorCode, Field, ReportError};

type Redactor = dyn Fn(&str, Field) -> String + Send + Sync;

/// Settings for one export. By default nothing private is disclosed.
#[derive(Clone, Default)]
#[must_use]
pub struct ReportOptions {
    pub(crate) include_errors: bool,
    pub(crate) include_source_labels: bool,
    pub(crate) include_artifact_paths: bool,
    pub(crate) errors_setting: Option<String>,
    pub(crate) redactor: Option<Arc<Redactor>>,
    cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    limits: Vec<(Limit, usize)>,
}

impl ReportOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Discloses each row's error and output, and failure locations that are absolute paths.
    pub fn include_errors(self, include_errors: bool) -> Self {
        Self { include_errors, ..self }
    }

    /// Names the flag or key by which a reader gets [`Self::include_errors`]. Each failure whose
    /// text is left out then says so in the document, with this name.
    pub fn name_errors_setting(self, setting: impl Into<String>) -> Self {
        Self { errors_setting: Some(setting.into()), ..self }
    }

    /// Discloses the names of covered sources, which are otherwise opaque IDs.
    pub fn include_source_labels(self, include_source_labels: bool) -> Self {
        Self { include_source_labels, ..self }
    }

    /// Discloses the paths of artifacts, which are otherwise opaque IDs.
    pub fn include_artifact_paths(self, include_artifact_paths: bool) -> Self {
        Self { include_artifact_paths, ..self }
    }

    /// Passes every text that goes into the document through `redactor`.
    pub fn redact(self, redactor: impl Fn(&str, Field) -> String + Send + Sync + 'static) -> Self {
        Self { redactor: Some(Arc::new(redactor)), ..self }
    }

    /// Abandons the export once `cancelled` returns true. It is asked before rendering, between
    /// writes of 64 KiB, and before the file is published.
    pub fn cancel_when(self, cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancelled: Some(Arc::new(cancelled)), ..self }
    }

    /// Changes one limit.
    ///
    /// # Errors
    /// `value` is outside [`Limit::range`].
    pub fn limit(mut self, limit: Limit, value: usize) -> Result<Self, ReportError> {
        self.limits.push((limit, in_range(&format!("the {limit:?} limit"), value, limit.range())?));
        Ok(self)
    }

    /// Raises every limit to its ceiling.
    pub fn largest_limits(self) -> Self {
        Self { limits: Limit::ALL.map(|limit| (limit, *limit.range().end())).into(), ..self }
    }

    pub(crate) fn value_of(&self, wanted: Limit) -> usize {
        let set = self.limits.iter().rfind(|(limit, _)| *limit == wanted);
        set.map_or(wanted.default_value(), |&(_, value)| value)
    }

    pub(crate) fn check_not_cancelled(&self) -> Result<(), ReportError> {
        if self.cancelled.as_ref().is_some_and(|cancelled| cancelled()) {
            return Err(ReportError::new(ErrorCode::Cancelled, "the export was cancelled"));
        }
        Ok(())
    }
}

/// `value`, if the setting that `what` names may have it.
pub(crate) fn in_range<T: PartialOrd + fmt::Display>(
    what: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<T, ReportError> {
    if range.contains(&value) {
        return Ok(value);
    }
    let detail = format!("{what} must be from {} to {}, not {value}", range.start(), range.end());
    Err(ReportError::new(ErrorCode::InvalidLimit, detail))
}

impl fmt::Debug for ReportOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReportOptions")
            .field("include_errors", &self.include_errors)
            .field("include_source_labels", &self.include_source_labels)
            .field("include_artifact_paths", &self.include_artifact_paths)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

/// A bound on a report's size. Going over one is an error: nothing is cut silently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// Rows: 1000 by default.
    Results,
    /// Bytes of the document as compact JSON: 4 MiB by default.
    InputBytes,
    /// Bytes of the rendered report: 8 MiB by default.
    OutputBytes,
    /// Artifact references in the whole report: 64 by default.
    Attachments,
    /// Bytes of all artifact paths: 64 KiB by default.
    AttachmentBytes,
}

impl Limit {
    const ALL: [Self; 5] = [
        Self::Results,
        Self::InputBytes,
        Self::OutputBytes,
        Self::Attachments,
        Self::AttachmentBytes,
    ];

    /// The values that this limit may take. Counts end at a million, and sizes at 2 GiB.
    pub fn range(self) -> RangeInclusive<usize> {
        const COUNT: usize = 1_000_000;
        const BYTES: usize = 2 << 30;
        match self {
            Self::Results => 1..=COUNT,
            Self::InputBytes | Self::OutputBytes => 1..=BYTES,
            Self::Attachments => 0..=COUNT,
            Self::AttachmentBytes => 0..=BYTES,
        }
    }

    fn default_value(self) -> usize {
        match self {
            Self::Results => 1000,
            Self::InputBytes => 4 << 20,
            Self::OutputBytes => 8 << 20,
            Self::Attachments => 64,
            Self::AttachmentBytes => 64 << 10,
        }
    }
}

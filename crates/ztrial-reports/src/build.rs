//! The one step from raw results to a document: disclosure, redaction, cleaning and limits.

use std::io;

use serde_json::Value;
use ztrial_schema::{
    Artifact, CoverageRecord, Document, Location, RunInfo, RunSummary, Span, Status, TestError,
    TestResult,
};

use crate::budget::Budget;
use crate::text::{is_safe_relative_path, is_xml_char, opaque_id};
use crate::{ErrorCode, Field, Limit, ReportError, ReportOptions};

const MAX_COVERAGE_RECORDS: usize = 1000;

/// Makes the document that every export format shows.
///
/// Each text is checked for length, redacted, checked again, and rid of characters that XML
/// cannot hold. What `options` does not disclose is left out or replaced by an opaque ID.
///
/// # Errors
/// A text, the rows or the artifacts are over their limit, or an artifact's path is unsafe.
pub fn build_document(
    summary: &RunSummary,
    options: &ReportOptions,
) -> Result<Document, ReportError> {
    Budget::new(Limit::Results, options).spend(summary.results().len())?;
    let mut builder = Builder::new(options);
    let row = |row: &TestResult| match row.reason() {
        None if row.status() == Status::Skipped => {
            builder.row(row, Some("intentional-or-filtered"))
        }
        reason => builder.row(row, reason.filter(|reason| !reason.is_empty())),
    };
    let rows = summary.results().iter().map(row).collect::<Result<_, _>>()?;
    let runs = builder.runs(summary.runs())?;
    let redacted =
        RunSummary::new(rows, summary.duration()).with_shard(summary.shard()).with_runs(runs);
    // Measuring the JSON is a third of the work, and most documents are nowhere near the limit.
    if most_json_bytes(&redacted, builder.input_bytes.spent())
        <= options.value_of(Limit::InputBytes)
    {
        return Ok(Document::from_redacted(redacted));
    }
    within_limits(redacted, options)
}

/// A size that the document's JSON cannot pass, if its texts and ranges take `text_bytes`.
fn most_json_bytes(summary: &RunSummary, text_bytes: usize) -> usize {
    const LONGEST_ESCAPE: usize = r"\u0000".len();
    /// The keys, numbers and opaque IDs of the document, or of a row, run, span, artifact or record.
    const MOST_FOR_A_PART: usize = 2048;
    fn parts_of(row: &TestResult) -> usize {
        let of_attempts: usize = row.failed_attempts().iter().map(parts_of).sum();
        1 + row.artifacts().len() + row.coverage().map_or(0, <[_]>::len) + of_attempts
    }
    let of_runs: usize = summary.runs().iter().map(|run| 1 + run.timeline().len()).sum();
    let parts = 1 + of_runs + summary.results().iter().map(parts_of).sum::<usize>();
    text_bytes.saturating_mul(LONGEST_ESCAPE).saturating_add(parts.saturating_mul(MOST_FOR_A_PART))
}

/// The rows of a document that was read from a file, which anyone may have written.
pub(crate) fn stored_rows(
    document: &Document,
    options: &ReportOptions,
) -> Result<Vec<TestResult>, ReportError> {
    let mut builder = Builder::new(options);
    let row = |(row, number): (&TestResult, usize)| {
        builder.row(row, row.reason()).map_err(|error| error.about(&format!("row {number}")))
    };
    document.results().iter().zip(1..).map(row).collect()
}

/// The same for its runs.
pub(crate) fn stored_runs(
    document: &Document,
    options: &ReportOptions,
) -> Result<Vec<RunInfo>, ReportError> {
    Builder::new(options).runs(document.runs())
}

pub(crate) fn within_limits(
    redacted: RunSummary,
    options: &ReportOptions,
) -> Result<Document, ReportError> {
    let document = Document::from_redacted(redacted);
    // A sink cannot fail, so the budget's verdict is the only one.
    let _ = Budget::new(Limit::InputBytes, options)
        .meter(io::sink(), |out| document.write_compact_json(out))?;
    Ok(document)
}

struct Builder<'a> {
    options: &'a ReportOptions,
    input_bytes: Budget,
    attachments: Budget,
    attachment_bytes: Budget,
}

impl<'a> Builder<'a> {
    fn new(options: &'a ReportOptions) -> Self {
        Self {
            options,
            input_bytes: Budget::new(Limit::InputBytes, options),
            attachments: Budget::new(Limit::Attachments, options),
            attachment_bytes: Budget::new(Limit::AttachmentBytes, options),
        }
    }

    fn row(&mut self, row: &TestResult, reason: Option<&str>) -> Result<TestResult, ReportError> {
        let disclosed = self.options.include_errors;
        // A path outside the project can hold a user's name.
        let location = row.location().filter(|at| disclosed || is_safe_relative_path(at.file()));
        let file = row.file().filter(|file| disclosed || is_safe_relative_path(file));
        let error = row.error().filter(|_| disclosed);
        let has_failure_text =
            !row.status().is_green() && (row.error().is_some() || row.output().is_some());
        let setting = self.options.errors_setting.as_deref();
        let withheld = row.withheld().or(setting.filter(|_| has_failure_text && !disclosed));
        let attempts = row.failed_attempts().iter().map(|it| self.row(it, it.reason()));
        let failed_attempts = attempts.collect::<Result<_, _>>()?;
        Ok(TestResult::new(self.text(row.name(), Field::Name)?, row.status())
            .with_suite(self.optional_text(row.suite(), Field::Suite)?)
            .with_environment(row.environment())
            .with_duration(row.duration())
            .with_reason(self.optional_text(reason, Field::Reason)?)
            .with_attempts(row.attempts().max(1))
            .with_flaky(row.is_flaky())
            .with_cached(row.is_cached())
            .with_failed_attempts(failed_attempts)
            .with_withheld(self.optional_text(withheld, Field::Reason)?)
            .with_file(self.optional_text(file, Field::File)?)
            .with_location(location.map(|at| self.location(at)).transpose()?)
            .with_proof(self.optional_text(row.proof(), Field::Proof)?)
            .with_http_status(row.http_status())
            .with_error_code(self.optional_text(row.error_code(), Field::ErrorCode)?)
            .with_metadata(self.metadata(row.metadata())?)
            .with_coverage(row.coverage().map(|records| self.coverage(records)).transpose()?)
            .with_artifacts(self.artifacts(row.artifacts())?)
            .with_output(self.optional_text(row.output().filter(|_| disclosed), Field::Output)?)
            .with_error(error.map(|error| self.error(error)).transpose()?))
    }

    fn runs(&mut self, runs: &[RunInfo]) -> Result<Vec<RunInfo>, ReportError> {
        runs.iter().map(|run| self.run(run)).collect()
    }

    fn run(&mut self, run: &RunInfo) -> Result<RunInfo, ReportError> {
        let spans = run.timeline().iter().map(|span| self.span(span));
        let timeline = spans.collect::<Result<_, _>>()?;
        Ok(RunInfo::new(run.started_at())
            .with_project(self.optional_text(run.project(), Field::Run)?)
            .with_commit(self.optional_text(run.commit(), Field::Run)?)
            .with_uncommitted_changes(run.has_uncommitted_changes())
            .with_toolchain(self.optional_text(run.toolchain(), Field::Run)?)
            .with_shard(run.shard())
            .with_timeline(timeline))
    }

    fn span(&mut self, span: &Span) -> Result<Span, ReportError> {
        Ok(Span::new(span.activity(), span.start(), span.duration())
            .with_worker(span.worker())
            .with_suite(self.optional_text(span.suite(), Field::Suite)?)
            .with_name(self.optional_text(span.name(), Field::Name)?))
    }

    fn metadata<'m, Members: FromIterator<(String, Value)>>(
        &mut self,
        members: impl IntoIterator<Item = (&'m String, &'m Value)>,
    ) -> Result<Members, ReportError> {
        let member = |(key, value): (&String, &Value)| {
            Ok((self.text(key, Field::Metadata)?, self.metadata_value(value)?))
        };
        members.into_iter().map(member).collect()
    }

    fn metadata_value(&mut self, value: &Value) -> Result<Value, ReportError> {
        match value {
            Value::String(text) => self.text(text, Field::Metadata).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.metadata_value(item)).collect(),
            Value::Object(members) => self.metadata(members).map(Value::Object),
            other => Ok(other.clone()),
        }
    }

    fn text(&mut self, text: &str, field: Field) -> Result<String, ReportError> {
        let too_long = |code| {
            ReportError::new(code, format!("`{field}` is over {} UTF-16 units", field.max_length()))
        };
        if !field.fits(text) {
            return Err(too_long(ErrorCode::InvalidText));
        }
        let mut text = match &self.options.redactor {
            Some(redact) => redact(text, field),
            None => text.to_owned(),
        };
        if !field.fits(&text) {
            return Err(too_long(ErrorCode::InvalidRedaction));
        }
        text.retain(is_xml_char);
        self.input_bytes.spend(text.len())?;
        Ok(text)
    }

    fn optional_text(
        &mut self,
        text: Option<&str>,
        field: Field,
    ) -> Result<Option<String>, ReportError> {
        text.map(|text| self.text(text, field)).transpose()
    }

    fn location(&mut self, at: &Location) -> Result<Location, ReportError> {
        Ok(Location::new(self.text(at.file(), Field::LocationFile)?, at.line(), at.column()))
    }

    fn error(&mut self, error: &TestError) -> Result<TestError, ReportError> {
        let name = self.text(error.name(), Field::ErrorName)?;
        Ok(TestError::new(name, self.text(error.message(), Field::ErrorMessage)?))
    }

    fn coverage(&mut self, records: &[CoverageRecord]) -> Result<Vec<CoverageRecord>, ReportError> {
        if records.len() > MAX_COVERAGE_RECORDS {
            let detail = format!("a row has over {MAX_COVERAGE_RECORDS} coverage records");
            return Err(ReportError::new(ErrorCode::CoverageLimit, detail));
        }
        records.iter().map(|record| self.coverage_record(record)).collect()
    }

    fn coverage_record(&mut self, record: &CoverageRecord) -> Result<CoverageRecord, ReportError> {
        let mut source = self.text(record.source(), Field::CoverageSource)?;
        if !self.options.include_source_labels {
            source = opaque_id("source", &source);
        }
        let runtime = self.text(record.runtime(), Field::CoverageRuntime)?;
        let reason = record.reason().filter(|reason| !reason.is_empty());
        let reason = self.optional_text(reason, Field::CoverageReason)?;
        for range in record.ranges() {
            let _ = self.input_bytes.meter(io::sink(), |out| serde_json::to_writer(out, range))?;
        }
        Ok(record.relabelled(runtime, source)?.with_reason(reason))
    }

    fn artifacts(&mut self, artifacts: &[Artifact]) -> Result<Vec<Artifact>, ReportError> {
        self.attachments.spend(artifacts.len())?;
        artifacts.iter().map(|artifact| self.artifact(artifact)).collect()
    }

    fn artifact(&mut self, artifact: &Artifact) -> Result<Artifact, ReportError> {
        let check = |path: &str| {
            is_safe_relative_path(path).then_some(()).ok_or_else(|| {
                let detail = "an artifact's path must be relative, with no `.`, `..`, empty \
                              segment, backslash or control character";
                ReportError::new(ErrorCode::UnsafeAttachmentReference, detail)
            })
        };
        check(artifact.path())?;
        let mut path = self.text(artifact.path(), Field::ArtifactPath)?;
        // Redacting or cleaning can itself produce a `..`.
        check(&path)?;
        self.attachment_bytes.spend(path.len())?;
        if !self.options.include_artifact_paths {
            path = opaque_id("artifact", &path);
        }
        Ok(Artifact::new(artifact.kind(), path))
    }
}

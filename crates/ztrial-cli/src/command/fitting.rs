//! Makes a row's text fit into a results document.

use ztrial_reports::Field;
use ztrial_schema::{RunInfo, Span, TestError, TestResult};

use crate::terminal;

/// Strips colour codes from a row's text, and clips what is too long.
pub(super) fn fit_row(mut row: TestResult) -> TestResult {
    if let Some(name) = refit(row.name(), Field::Name) {
        row = row.with_name(name);
    }
    if let Some(suite) = row.suite().and_then(|text| refit(text, Field::Suite)) {
        row = row.with_suite(suite);
    }
    if let Some(reason) = row.reason().and_then(|text| refit(text, Field::Reason)) {
        row = row.with_reason(reason);
    }
    if let Some(output) = row.output().and_then(|text| refit(text, Field::Output)) {
        row = row.with_output(output);
    }
    if let Some(error) = row.error() {
        let name = fit(error.name(), Field::ErrorName);
        let error = TestError::new(name, fit(error.message(), Field::ErrorMessage));
        row = row.with_error(error);
    }
    if row.location().is_some_and(|at| !Field::LocationFile.fits(at.file())) {
        row = row.with_location(None);
    }
    if row.file().is_some_and(|file| !Field::File.fits(file)) {
        row = row.with_file(None);
    }
    if !row.failed_attempts().is_empty() {
        let attempts = row.failed_attempts().iter().cloned().map(fit_row).collect();
        row = row.with_failed_attempts(attempts);
    }
    row
}

/// The same for a run, so that its spans go by the names that their rows have.
pub(super) fn fit_run(run: &RunInfo) -> RunInfo {
    let fit_span = |span: &Span| {
        let suite = span.suite().map(|text| fit(text, Field::Suite));
        span.clone().with_suite(suite).with_name(span.name().map(|text| fit(text, Field::Name)))
    };
    run.clone()
        .with_toolchain(run.toolchain().map(|text| fit(text, Field::Run)))
        .with_timeline(run.timeline().iter().map(fit_span).collect())
}

fn fit(text: &str, field: Field) -> String {
    refit(text, field).unwrap_or_else(|| text.into())
}

/// `None` if the text can stay as it is, as nearly all of a large run's can.
fn refit(original: &str, field: Field) -> Option<String> {
    const MARK: &str = " [... clipped ...] ";
    let text = terminal::plain(original);
    if field.fits(&text) {
        return (text != original).then(|| text.into_owned());
    }
    // A UTF-16 unit takes at least one byte, so counting bytes stays within the limit.
    let each_end = (field.max_length() - MARK.len()) / 2;
    let (head, tail) =
        (text.floor_char_boundary(each_end), text.ceil_char_boundary(text.len() - each_end));
    Some(format!("{}{MARK}{}", &text[..head], &text[tail..]))
}

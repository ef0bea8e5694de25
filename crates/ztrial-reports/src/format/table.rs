//! A row as spreadsheet cells.

use std::borrow::Cow;

use ztrial_schema::{Document, TestResult};

pub(super) const COLUMNS: [&str; 11] = [
    "schema",
    "version",
    "name",
    "environment",
    "status",
    "durationMs",
    "reason",
    "error",
    "coverageStatus",
    "coverage",
    "artifacts",
];

/// The row's text for each of [`COLUMNS`], not yet guarded.
pub(super) fn cells(row: &TestResult) -> serde_json::Result<[Cow<'_, str>; 11]> {
    Ok([
        Document::SCHEMA.into(),
        Document::VERSION.to_string().into(),
        row.name().into(),
        row.environment().as_str().into(),
        row.status().as_str().into(),
        row.duration().to_string().into(),
        row.reason().unwrap_or_default().into(),
        row.error().map(ToString::to_string).unwrap_or_default().into(),
        row.coverage_status().into(),
        serde_json::to_string(row.coverage().unwrap_or_default())?.into(),
        serde_json::to_string(row.artifacts())?.into(),
    ])
}

/// Puts an apostrophe before text that a spreadsheet would take for a formula.
pub(super) fn guard(cell: Cow<'_, str>) -> Cow<'_, str> {
    // JavaScript's idea of white space, which differs from Rust's in two characters.
    let is_space = |c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}');
    if cell.starts_with(['\t', '\r', '\n'])
        || cell.trim_start_matches(is_space).starts_with(['=', '+', '-', '@'])
    {
        format!("'{cell}").into()
    } else {
        cell
    }
}

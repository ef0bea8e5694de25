//! Says that a report leaves failure text out, and which setting adds it.

use ztrial_schema::{Document, Status, TestResult};

/// The setting that would have disclosed the row's own failure text, if that is left out. Not every
/// document says so, but a failure without any cause must have had a text.
pub(super) fn setting_for(row: &TestResult) -> Option<&str> {
    let has_a_cause = row.error().is_some() || row.output().or(row.reason()).is_some();
    let is_bare = row.status() == Status::Failed && !has_a_cause;
    row.withheld().or(is_bare.then_some("--include-errors"))
}

/// The same for any row or attempt.
pub(super) fn setting_in(document: &Document) -> Option<&str> {
    with_attempts(document).find_map(setting_for)
}

/// The notice, but only if the document itself says that text is left out. It is for the formats
/// that are otherwise the JavaScript package's.
pub(super) fn stated_notice(document: &Document) -> Option<String> {
    with_attempts(document).find_map(TestResult::withheld).map(notice)
}

pub(super) fn notice(setting: &str) -> String {
    format!("The failure text is left out of this report; run the tests with {setting} to get it.")
}

fn with_attempts(document: &Document) -> impl Iterator<Item = &TestResult> {
    document.results().iter().flat_map(|row| std::iter::once(row).chain(row.failed_attempts()))
}

//! Annotations and the job summary on GitHub Actions. Both come from the document, and so disclose
//! no more than any report.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ztrial_schema::{Document, Status, TestResult};

use crate::terminal::counted;

/// GitHub shows no more errors for a step, and as many warnings.
const MOST_OF_A_KIND: usize = 10;

pub(super) fn is_active() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Workflow commands: errors for the red rows, and warnings for the flaky passes. Locations are
/// relative to `root`.
pub(super) fn annotations(document: &Document, root: &Path) -> Vec<String> {
    let rows = || document.results().iter();
    let mut red: Vec<&TestResult> = rows().filter(|row| !row.status().is_green()).collect();
    // One crash can leave thousands of tests unavailable.
    let has_no_text = |row: &TestResult| row.error().is_none() && row.withheld().is_none();
    red.sort_by_key(|row| (row.status() != Status::Failed, has_no_text(row)));
    let flaky: Vec<&TestResult> =
        rows().filter(|row| row.status().is_green() && row.is_flaky()).collect();

    let checkout =
        std::env::var_os("GITHUB_WORKSPACE").and_then(|it| PathBuf::from(it).canonicalize().ok());
    let checkout = checkout.as_deref().unwrap_or(root);
    let mut commands = Vec::new();
    for row in red.iter().take(MOST_OF_A_KIND) {
        commands.push(annotation("error", row, row.status().as_str(), root, checkout));
    }
    for row in flaky.iter().take(MOST_OF_A_KIND) {
        let failure = row.failed_attempts().last().unwrap_or(row);
        commands.push(annotation("warning", failure, "passed only on a retry", root, checkout));
    }
    let left_out = red.len() + flaky.len() - commands.len();
    if left_out > 0 {
        let tests = counted(left_out, "more red or flaky test");
        commands.push(format!("::notice title=ztrial::The job summary has {tests}."));
    }
    commands
}

/// `outcome` follows the test's name in the message. GitHub wants paths from `checkout`.
fn annotation(kind: &str, row: &TestResult, outcome: &str, root: &Path, checkout: &Path) -> String {
    let place = row.location().map(|at| {
        let path = root.join(at.file());
        let file = path.strip_prefix(checkout).unwrap_or(&path);
        format!("file={},line={},", property(&file.to_string_lossy()), at.line())
    });
    let title = row.suite().map_or(row.name().into(), |suite| format!("{suite} {}", row.name()));
    let reason = row.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
    let error = row.error().map(|error| format!("\n{}", error.message())).unwrap_or_default();
    let message = format!("{} {outcome}{reason}{error}", row.name());
    format!("::{kind} {}title={}::{}", place.unwrap_or_default(), property(&title), data(&message))
}

pub(super) fn add_to_summary(markdown: &[u8]) -> io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    File::options().create(true).append(true).open(path)?.write_all(&[b"\n", markdown].concat())
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

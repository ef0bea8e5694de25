//! Annotations and the job summary on GitHub Actions. Both come from the document, and so disclose
//! no more than any report.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ztrial_schema::{Document, TestResult};

/// GitHub shows no more for a job.
const MAX_ANNOTATIONS: usize = 50;

pub(super) fn is_active() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// A workflow command for each red row. Locations are relative to `root`.
pub(super) fn annotations(document: &Document, root: &Path) -> String {
    let checkout =
        std::env::var_os("GITHUB_WORKSPACE").and_then(|it| PathBuf::from(it).canonicalize().ok());
    let annotation = |row: &TestResult| {
        let place = row.location().map(|at| {
            let path = root.join(at.file());
            let file = path.strip_prefix(checkout.as_deref().unwrap_or(root)).unwrap_or(&path);
            format!("file={},line={},", property(&file.to_string_lossy()), at.line())
        });
        let title =
            row.suite().map_or(row.name().into(), |suite| format!("{suite} {}", row.name()));
        let reason = row.reason().map(|reason| format!(": {reason}")).unwrap_or_default();
        let error = row.error().map(|error| format!("\n{}", error.message())).unwrap_or_default();
        let message = format!("{} {}{reason}{error}", row.name(), row.status());
        format!(
            "::error {}title={}::{}\n",
            place.unwrap_or_default(),
            property(&title),
            data(&message)
        )
    };
    document
        .results()
        .iter()
        .filter(|row| !row.status().is_green())
        .take(MAX_ANNOTATIONS)
        .map(annotation)
        .collect()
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

//! The results document as the JavaScript package takes it.

use std::io::{self, Write};

use ztrial_schema::{CoverageFormat, Document, Environment, RunSummary, TestResult};

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let rows = document.results().iter().map(as_known_there).collect();
    Document::from_redacted(RunSummary::new(rows, document.duration())).write_json(out)
}

/// That package refuses `native` and LLVM's regions. It ignores `suite`, which only names a row.
fn as_known_there(row: &TestResult) -> TestResult {
    let environment = match row.environment() {
        Environment::Browser => Environment::Browser,
        _ => Environment::Node,
    };
    let coverage = row.coverage().map(|records| {
        let known = records.iter().filter(|record| record.format() == CoverageFormat::V8Ranges);
        known.cloned().collect()
    });
    TestResult::new(row.name(), row.status())
        .with_suite(row.suite().map(str::to_owned))
        .with_environment(environment)
        .with_duration(row.duration())
        .with_reason(row.reason().map(str::to_owned))
        .with_coverage(coverage)
        .with_artifacts(row.artifacts().to_vec())
        .with_error(row.error().cloned())
}

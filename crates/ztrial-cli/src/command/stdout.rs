//! Writes to stdout.

use std::io::{self, Write};

use ztrial_reports::{Exporters, LogGuard, ReportOptions};
use ztrial_schema::Document;

use super::github;
use crate::config::Reporter;
use crate::error::{Doing, Fault};

pub(super) fn print_report(
    document: &Document,
    reporter: Reporter,
    exporters: &Exporters,
    options: &ReportOptions,
) -> Result<(), Fault> {
    let report = exporters.render(document, reporter.format(), options)?;
    match reporter {
        Reporter::Json => print_json(&String::from_utf8_lossy(report.bytes())),
        _ => print(report.bytes()),
    }
}

/// Writes lines that hold users' text to stdout, which may be a CI job's log.
pub(super) fn print_lines(lines: &str) -> Result<(), Fault> {
    print(&LogGuard::new().defuse(lines.as_bytes()))
}

/// GitHub obeys `##[` anywhere in a line. In JSON that can only be in a string, which has an escape.
pub(super) fn print_json(json: &str) -> Result<(), Fault> {
    if github::is_active() {
        return print(json.replace("##[", r"##\u005b").as_bytes());
    }
    print(json.as_bytes())
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(bytes: &[u8]) -> Result<(), Fault> {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.doing("write to stdout"),
    }
}

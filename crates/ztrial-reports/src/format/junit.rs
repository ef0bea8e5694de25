//! JUnit XML: one suite, with the rest of each row in properties.

use std::fmt;
use std::io::{self, Write};

use ztrial_schema::{Document, Status, TestResult};

use super::table::cells;
use crate::text::is_xml_char;

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let counts = document.counts();
    let totals = format!(
        r#"name="ztrial" tests="{}" failures="{}" errors="{}" skipped="{}" time="{}""#,
        counts.total(),
        counts.failed,
        counts.unavailable,
        counts.skipped,
        document.duration().seconds_text(),
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, "<testsuites {totals}><testsuite {totals}>")?;
    for row in document.results() {
        write_case(row, out)?;
    }
    writeln!(out, "</testsuite></testsuites>")
}

fn write_case(row: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    let [
        schema,
        version,
        name,
        environment,
        status,
        duration,
        reason,
        details,
        coverage_status,
        coverage,
        artifacts,
    ] = cells(row)?;
    write!(
        out,
        r#"<testcase name="{}" classname="{}" time="{}"><properties>"#,
        Xml(&name),
        Xml(row.suite().unwrap_or(&environment)),
        row.duration().seconds_text(),
    )?;
    let attempts = (row.attempts() > 1).then(|| row.attempts().to_string());
    let location = row.location().map(ToString::to_string);
    let http_status = row.http_status().map(|status| status.to_string());
    let metadata = Some(row.metadata()).filter(|all| !all.is_empty());
    let metadata = metadata.map(serde_json::to_string).transpose()?;
    let properties = [
        ("schema", Some(&*schema)),
        ("version", Some(&version)),
        ("status", Some(&status)),
        ("reason", Some(&reason)),
        ("environment", Some(&environment)),
        ("durationMs", Some(&duration)),
        ("coverageStatus", Some(&coverage_status)),
        ("coverage", Some(&coverage)),
        ("artifacts", Some(&artifacts)),
        ("attempts", attempts.as_deref()),
        ("flaky", row.is_flaky().then_some("true")),
        ("cached", row.is_cached().then_some("true")),
        ("location", location.as_deref()),
        ("proof", row.proof()),
        ("httpStatus", http_status.as_deref()),
        ("errorCode", row.error_code()),
        ("metadata", metadata.as_deref()),
    ];
    for (name, value) in properties {
        if let Some(value) = value {
            write!(out, r#"<property name="{name}" value="{}"/>"#, Xml(value))?;
        }
    }
    write!(out, "</properties>")?;

    let details_or = |default| Xml(if details.is_empty() { default } else { &details });
    match row.status() {
        Status::Passed => {}
        Status::Skipped => {
            let message = Xml(row.reason().unwrap_or("Intentional skip"));
            write!(out, r#"<skipped message="{message}"/>"#)?;
        }
        Status::Unavailable => {
            let message = details_or("Environment unavailable");
            write!(out, r#"<error type="EnvironmentUnavailable" message="{message}"/>"#)?;
        }
        _ => {
            let (message, text) = (details_or("Test failed"), Xml(&details));
            write!(out, r#"<failure type="TestFailure" message="{message}">{text}</failure>"#)?;
        }
    }
    if let Some(output) = row.output() {
        write!(out, "<system-out>{}</system-out>", Xml(output))?;
    }
    write!(out, "</testcase>")
}

/// Displays text so that it stays text in an attribute or an element.
struct Xml<'a>(&'a str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = 0;
        for (at, c) in self.0.char_indices() {
            let escape = match c {
                '&' => "&amp;",
                '<' => "&lt;",
                '>' => "&gt;",
                '"' => "&quot;",
                '\'' => "&apos;",
                '\t' => "&#9;",
                '\n' => "&#10;",
                '\r' => "&#13;",
                // A document that was read from a file has not been cleaned.
                _ if !is_xml_char(c) => "",
                _ => continue,
            };
            f.write_str(&self.0[written..at])?;
            f.write_str(escape)?;
            written = at + c.len_utf8();
        }
        f.write_str(&self.0[written..])
    }
}

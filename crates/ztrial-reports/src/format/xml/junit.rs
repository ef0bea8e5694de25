//! JUnit XML as the JavaScript package writes it: one suite, with the rest of each row in properties.

use std::io::{self, Write};

use ztrial_schema::{Document, Status, TestResult};

use super::writer::{Layout, Xml};
use crate::format::table::cells;

pub(in crate::format) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let counts = document.counts();
    let totals = [
        ("name", "ztrial"),
        ("tests", &counts.total().to_string()),
        ("failures", &counts.failed.to_string()),
        ("errors", &counts.unavailable.to_string()),
        ("skipped", &counts.skipped.to_string()),
        ("time", &document.duration().seconds_text()),
    ];
    let mut xml = Xml::begin(out, Layout::OneLine)?;
    xml.parent("testsuites", &totals, |xml| {
        xml.parent("testsuite", &totals, |xml| {
            document.results().iter().try_for_each(|row| write_case(row, xml))
        })
    })?;
    xml.end()
}

fn write_case(row: &TestResult, xml: &mut Xml<'_>) -> io::Result<()> {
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
    let attributes = [
        ("name", &*name),
        ("classname", row.suite().unwrap_or(&environment)),
        ("time", &row.duration().seconds_text()),
    ];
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
    xml.parent("testcase", &attributes, |xml| {
        xml.properties(&properties)?;
        write_status(row, &details, xml)?;
        row.output().map_or(Ok(()), |output| xml.text("system-out", &[], output))
    })
}

fn write_status(row: &TestResult, details: &str, xml: &mut Xml<'_>) -> io::Result<()> {
    let message_or = |usual| ("message", if details.is_empty() { usual } else { details });
    match row.status() {
        Status::Passed => Ok(()),
        Status::Skipped => {
            xml.empty("skipped", &[("message", row.reason().unwrap_or("Intentional skip"))])
        }
        Status::Unavailable => xml.empty(
            "error",
            &[("type", "EnvironmentUnavailable"), message_or("Environment unavailable")],
        ),
        _ => xml.text("failure", &[("type", "TestFailure"), message_or("Test failed")], details),
    }
}

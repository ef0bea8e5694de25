//! JUnit XML as CI systems read it: a `testsuite` for each suite, within Jenkins's `junit-10.xsd`.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use ztrial_schema::{Counts, Document, Millis, RunInfo, Status, TestResult};

use super::writer::{Layout, Xml};
use crate::format::{names, origin, withholding};

/// Where a suite's source file is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::format) enum Files {
    /// Jenkins's schema allows it nowhere else.
    OnSuites,
    /// GitLab reads it nowhere else.
    OnCasesToo,
}

struct Suite<'a> {
    name: &'a str,
    rows: Vec<&'a TestResult>,
    /// The run in which it first began, and when.
    origin: Option<Origin<'a>>,
}

type Origin<'a> = (&'a RunInfo, SystemTime);

pub(in crate::format) fn write(
    document: &Document,
    files: Files,
    out: &mut dyn Write,
) -> io::Result<()> {
    let counts = document.counts();
    let mut xml = Xml::begin(out, Layout::Indented)?;
    let attributes = [
        ("name", origin::project(document)),
        ("tests", &counts.total().to_string()),
        ("failures", &counts.failed.to_string()),
        ("errors", &counts.unavailable.to_string()),
        ("time", &seconds(document.duration().to_duration())),
    ];
    xml.parent("testsuites", &attributes, |xml| {
        suites_of(document).iter().try_for_each(|suite| write_suite(suite, files, xml))
    })?;
    xml.end()
}

/// The shards of a run each have rows of the same suite.
fn suites_of(document: &Document) -> Vec<Suite<'_>> {
    let mut origins: HashMap<&str, Origin<'_>> = HashMap::new();
    for run in document.runs() {
        for span in run.timeline() {
            let start = run.started_at().checked_add(span.start().to_duration());
            if let (Some(suite), Some(start)) = (span.suite(), start) {
                let origin = origins.entry(suite).or_insert((run, start));
                if start < origin.1 {
                    *origin = (run, start);
                }
            }
        }
    }
    let first_run = document.runs().first().map(|run| (run, run.started_at()));

    let mut by_name: BTreeMap<&str, Vec<&TestResult>> = BTreeMap::new();
    for row in document.results() {
        by_name.entry(row.suite().unwrap_or(row.environment().as_str())).or_default().push(row);
    }
    let suite =
        |(name, rows)| Suite { name, rows, origin: origins.get(name).copied().or(first_run) };
    by_name.into_iter().map(suite).collect()
}

fn write_suite(suite: &Suite<'_>, files: Files, xml: &mut Xml<'_>) -> io::Result<()> {
    let counts: Counts = suite.rows.iter().map(|row| row.status()).collect();
    let durations = suite.rows.iter().map(|row| row.duration().to_duration());
    let time = seconds(durations.fold(Duration::ZERO, Duration::saturating_add));
    let [tests, failures, errors, skipped] =
        [counts.total(), counts.failed, counts.unavailable, counts.skipped]
            .map(|count| count.to_string());
    let mut attributes = vec![
        ("name", suite.name),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", &errors),
        ("skipped", &skipped),
        ("time", &time),
    ];
    let timestamp =
        suite.origin.map(|(_, start)| origin::timestamp(start)).filter(|text| !text.is_empty());
    attributes.extend(timestamp.as_deref().map(|timestamp| ("timestamp", timestamp)));
    attributes.extend(suite.rows.iter().find_map(|row| row.file()).map(|file| ("file", file)));

    xml.parent("testsuite", &attributes, |xml| {
        if let Some((run, _)) = suite.origin {
            xml.properties(&[
                ("project", run.project()),
                ("commit", run.commit()),
                ("toolchain", run.toolchain()),
            ])?;
        }
        // Both Jenkins and GitLab keep only one of the cases that share a name.
        let names = names::unique(suite.rows.iter().map(|row| row.name().into()).collect());
        for (row, name) in suite.rows.iter().zip(&names) {
            let time = seconds(row.duration().to_duration());
            let mut attributes =
                vec![("name", &**name), ("classname", suite.name), ("time", &time)];
            if files == Files::OnCasesToo {
                let file = row.location().map(|at| at.file()).filter(|file| !file.starts_with('/'));
                attributes.extend(file.or(row.file()).map(|file| ("file", file)));
            }
            write_case(row, &attributes, xml)?;
        }
        Ok(())
    })
}

fn write_case(row: &TestResult, attributes: &[(&str, &str)], xml: &mut Xml<'_>) -> io::Result<()> {
    if row.status() == Status::Passed && row.failed_attempts().is_empty() && row.output().is_none()
    {
        return xml.empty("testcase", attributes);
    }
    xml.parent("testcase", attributes, |xml| {
        match row.status() {
            Status::Passed => {}
            Status::Skipped => {
                xml.empty("skipped", &[("message", row.reason().unwrap_or_default())])?
            }
            Status::Unavailable => write_fault("error", row, xml)?,
            _ => write_fault("failure", row, xml)?,
        }
        let element = if row.status().is_green() { "flakyFailure" } else { "rerunFailure" };
        for attempt in row.failed_attempts() {
            let Fault { kind, message, text } = Fault::of(attempt);
            xml.parent(element, &[("type", kind), ("message", &message)], |xml| {
                xml.text("stackTrace", &[], &text)?;
                write_output(attempt, xml)
            })?;
        }
        write_output(row, xml)
    })
}

fn write_fault(element: &str, row: &TestResult, xml: &mut Xml<'_>) -> io::Result<()> {
    let Fault { kind, message, text } = Fault::of(row);
    xml.text(element, &[("type", kind), ("message", &message)], &text)
}

fn write_output(row: &TestResult, xml: &mut Xml<'_>) -> io::Result<()> {
    row.output().map_or(Ok(()), |output| xml.text("system-out", &[], output))
}

struct Fault<'a> {
    kind: &'a str,
    /// One line, which Jenkins shows in lists.
    message: String,
    /// All that is known, since GitLab shows nothing else.
    text: String,
}

impl<'a> Fault<'a> {
    fn of(row: &'a TestResult) -> Self {
        let (usual_kind, usual_message) = match row.status() {
            Status::Unavailable => ("EnvironmentUnavailable", "Environment unavailable"),
            _ => ("TestFailure", "Test failed"),
        };
        let notice = withholding::setting_for(row).map(withholding::notice);
        let first_line = row.error().and_then(|error| error.message().trim_start().lines().next());
        let mut message = first_line.or(row.reason()).unwrap_or(usual_message).to_owned();
        if let Some(notice) = &notice {
            message = format!("{message}. {notice}");
        }
        let lines = [
            row.reason().map(str::to_owned),
            row.error().map(ToString::to_string),
            row.location().map(|at| format!("at {at}")),
            notice,
        ];
        let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Self { kind: row.error().map_or(usual_kind, |error| error.name()), message, text }
    }
}

/// The schema allows no exponent, and no more than three decimals.
fn seconds(duration: Duration) -> String {
    format!("{:.3}", Millis::from(duration).get() / 1000.0)
}

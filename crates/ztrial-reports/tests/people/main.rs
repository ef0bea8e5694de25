//! The formats that people read, opened by readers that share no code with their writers.

mod markdown;
mod merge;
mod pdf;
mod png;
mod xlsx;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use ztrial_reports::{ErrorCode, Exporter, Exporters, ReportOptions};
use ztrial_schema::{CoverageRecord, Document, Instrumentation, RunSummary, Status, TestResult};

const HOSTILE: [&str; 9] = [
    "=cmd|' /C calc'!A0",
    "</script><img src=x onerror=alert(1)>",
    "a | b",
    "]]>",
    "Привет",
    "<r><t>rich</t></r>",
    "_x0041_",
    "``` **@all** [x](y) `",
    "日本語 🦀",
];

fn document(rows: impl IntoIterator<Item = TestResult>) -> Document {
    let took = Duration::from_millis(1500);
    Document::from_redacted(RunSummary::new(rows.into_iter().collect(), took))
}

fn rows(count: usize, status: Status) -> impl Iterator<Item = TestResult> {
    (0..count).map(move |number| TestResult::new(format!("{status}-{number}."), status))
}

fn hostile(status: Status) -> impl Iterator<Item = TestResult> {
    HOSTILE.into_iter().map(move |name| TestResult::new(name, status))
}

/// A pass with a record for each of `sources`.
fn covering(sources: impl IntoIterator<Item = String>) -> TestResult {
    let record = |source| {
        CoverageRecord::unmeasured(
            "node:20",
            source,
            Instrumentation::Uninstrumented,
            "not-observed",
        )
    };
    let records: Result<Vec<_>, _> = sources.into_iter().map(record).collect();
    TestResult::new("covers", Status::Passed).with_coverage(records.unwrap())
}

fn render(exporter: impl Exporter + 'static, document: &Document) -> Result<Vec<u8>, ErrorCode> {
    let format = exporter.format().to_owned();
    let rendered =
        Exporters::new().with(exporter).unwrap().render(document, &format, &ReportOptions::new());
    rendered.map(|it| it.bytes().to_vec()).map_err(|error| error.code())
}

/// What a program prints when `input` is piped in. It must read all before it prints much.
fn through(words: &[&str], input: &[u8]) -> String {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| {
        panic!("cannot run {} ({error}); `cargo xtask verify --setup` installs it", words[0])
    });
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    String::from_utf8(output.stdout).unwrap()
}

//! Private text stays out, and users' text stays text.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use ztrial_reports::{ErrorCode, Exporters, Field, Limit, LogGuard, ReportOptions, build_document};
use ztrial_schema::{
    Activity, Artifact, ArtifactKind, CoverageRecord, Document, Instrumentation, Location, RunInfo,
    RunSummary, Span, Status, TestError, TestResult,
};

fn summary(rows: Vec<TestResult>) -> RunSummary {
    RunSummary::new(rows, Duration::ZERO)
}

fn render(document: &Document, format: &str) -> String {
    let rendered = Exporters::new().render(document, format, &ReportOptions::new()).unwrap();
    String::from_utf8(rendered.bytes().to_vec()).unwrap()
}

fn record(source: &str) -> CoverageRecord {
    CoverageRecord::unmeasured("firefox", source, Instrumentation::Unsupported, "no engine")
        .unwrap()
}

fn private_row() -> TestResult {
    TestResult::new("pays", Status::Failed)
        .with_suite("shop".to_owned())
        .with_reason("timeout".to_owned())
        .with_proof("network".to_owned())
        .with_location(Location::new("/home/SECRET/lib.rs", 1, None))
        .with_output("token SECRET".to_owned())
        .with_error(TestError::new("Panic", "password SECRET"))
        .with_coverage(vec![record("https://SECRET/app.js")])
        .with_artifacts(vec![Artifact::new(ArtifactKind::Video, "SECRET/video.webm")])
}

fn disclose_all() -> ReportOptions {
    ReportOptions::new()
        .include_errors(true)
        .include_source_labels(true)
        .include_artifact_paths(true)
}

#[test]
fn nothing_private_is_in_any_format_by_default() {
    let summary = summary(vec![private_row()]);
    let document = build_document(&summary, &ReportOptions::new()).unwrap();
    for format in Exporters::new().formats() {
        assert!(!render(&document, format).contains("SECRET"), "{format}");
    }
    let disclosed = build_document(&summary, &disclose_all()).unwrap();
    assert_eq!(render(&disclosed, "json").matches("SECRET").count(), 5);
}

#[test]
fn failed_attempts_files_and_runs_keep_to_the_same_rules() {
    let flaky = TestResult::new("pays", Status::Passed)
        .with_file("/home/SECRET/lib.rs".to_owned())
        .with_failed_attempts(vec![private_row()]);
    let summary = summary(vec![flaky]);
    let options = ReportOptions::new().name_errors_setting("SHOW_ERRORS");
    let document = build_document(&summary, &options).unwrap();
    for format in Exporters::new().formats() {
        let report = render(&document, format);
        let has_fixed_fields = ["junit", "csv", "tap", "json-js"].contains(&format);
        assert!(!report.contains("SECRET"), "{format}");
        assert_eq!(report.contains("SHOW_ERRORS"), !has_fixed_fields, "{format}");
    }

    let secret = || "SECRET".to_owned();
    let span = Span::new(Activity::Attempt, Duration::ZERO, Duration::ZERO)
        .with_suite(secret())
        .with_name(secret());
    let run = RunInfo::new(SystemTime::now())
        .with_project(secret())
        .with_commit(secret())
        .with_toolchain(secret());
    let summary = summary.with_runs(vec![run.with_timeline(vec![span])]);
    let options = disclose_all().redact(|text, _| text.replace("SECRET", "hidden"));
    let json = render(&build_document(&summary, &options).unwrap(), "json");
    assert_eq!((json.matches("SECRET").count(), json.matches("hidden").count()), (0, 11));
}

#[test]
fn a_location_inside_the_project_is_public() {
    let row = private_row().with_location(Location::new("src/lib.rs", 7, Some(9)));
    let document = build_document(&summary(vec![row]), &ReportOptions::new()).unwrap();
    assert_eq!(document.results()[0].location().unwrap().to_string(), "src/lib.rs:7:9");
}

#[test]
fn the_redactor_sees_every_field() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let options = disclose_all().redact(move |text, field| {
        log.lock().unwrap().push(field.to_string());
        text.replace("SECRET", "hidden")
    });
    let document = build_document(&summary(vec![private_row()]), &options).unwrap();
    assert!(!render(&document, "json").contains("SECRET"));
    assert_eq!(
        seen.lock().unwrap().join(" "),
        "name suite reason location.file proof coverage.source coverage.runtime coverage.reason \
         artifact.path output error.name error.message"
    );
}

#[test]
fn what_a_sweep_attaches_is_public_redacted_and_read_back() {
    let attached = |text: &str| [("seen".to_owned(), serde_json::json!({"at": [text, 1]}))].into();
    let row = TestResult::new("auth", Status::Passed)
        .with_http_status(401)
        .with_error_code("SECRET".to_owned());
    let options = ReportOptions::new().redact(|text, _| text.replace("SECRET", "<hidden>"));
    let document =
        build_document(&summary(vec![row.with_metadata(attached("SECRET"))]), &options).unwrap();
    let read = ztrial_schema::Document::from_json(render(&document, "json").as_bytes()).unwrap();
    let row = &read.results()[0];
    assert_eq!(
        (row.http_status(), row.error_code(), row.metadata()),
        (Some(401), Some("<hidden>"), &attached("<hidden>"))
    );
    for format in ["html", "junit"] {
        assert_eq!(render(&document, format).matches("&lt;hidden&gt;").count(), 2, "{format}");
    }
}

#[test]
fn a_redactor_cannot_break_the_rules() {
    let code = |field: Field, text: String| {
        let options = disclose_all()
            .redact(move |old, seen| if seen == field { text.clone() } else { old.to_owned() });
        build_document(&summary(vec![private_row()]), &options).unwrap_err().code()
    };
    assert_eq!(code(Field::Name, "x".repeat(2049)), ErrorCode::InvalidRedaction);
    assert_eq!(code(Field::ArtifactPath, "../x".into()), ErrorCode::UnsafeAttachmentReference);
    assert_eq!(code(Field::CoverageRuntime, String::new()), ErrorCode::InvalidCoverage);
}

#[test]
fn limits_have_defaults_and_ceilings() {
    let rows = |count| summary(vec![TestResult::new("t", Status::Passed); count]);
    let defaults = ReportOptions::new();
    assert!(build_document(&rows(1000), &defaults).is_ok());
    let error = build_document(&rows(1001), &defaults).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Result report export failed (INPUT_LIMIT_OR_SCHEMA): over 1000 rows (the Results limit)"
    );
    assert!(build_document(&rows(10_001), &defaults.clone().largest_limits()).is_ok());
    for value in [0, 1_000_001] {
        let error = ReportOptions::new().limit(Limit::Results, value).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidLimit);
    }
    let covered = private_row().with_coverage(vec![record("a.js"); 1001]);
    let error = build_document(&summary(vec![covered]), &defaults).unwrap_err();
    assert_eq!(error.code(), ErrorCode::CoverageLimit);
}

#[test]
fn a_failure_cannot_pose_as_a_tap_directive() {
    let rows = vec![
        TestResult::new(r"a # TODO b \# SKIP", Status::Failed).with_suite("shop".to_owned()),
        TestResult::new("c", Status::Skipped).with_reason("no\ndatabase".to_owned()),
    ];
    let document = build_document(&summary(rows), &ReportOptions::new()).unwrap();
    assert_eq!(
        render(&document, "tap"),
        "TAP version 13\n# shop\nnot ok 1 - a \\# TODO b \\\\\\# SKIP\nok 2 - c # SKIP no database\n1..2\n"
    );
}

#[test]
fn random_text_reads_back_from_every_parser() {
    let pieces = [
        "<", ">", "&", "\"", "'", "]]>", ",", "\r", "\n", "\t", "\0", "\u{1b}", "\u{ffff}", "=",
        " ", "#", "\\", "雪", "😀", "a",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut text =
        || (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    let rows = (0..300).map(|_| {
        let [name, suite, output, message]: [String; 4] = [text(), text(), text(), text()];
        TestResult::new(name, Status::Failed)
            .with_suite(suite)
            .with_output(output)
            .with_error(TestError::new("Panic", message))
    });
    let raw = summary(rows.collect());
    let document = build_document(&raw, &disclose_all()).unwrap();
    assert_eq!(Document::from_json(render(&document, "json").as_bytes()).unwrap(), document);

    // An uncleaned document, as one read from a file may be, gives the same XML.
    let junit = render(&document, "junit");
    assert_eq!(render(&Document::from_redacted(raw), "junit"), junit);
    let xml = roxmltree::Document::parse(&junit).unwrap();
    let cases: Vec<_> = xml.descendants().filter(|node| node.has_tag_name("testcase")).collect();
    let csv = render(&document, "csv");
    let records: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().collect();
    assert_eq!((cases.len(), records.len()), (300, 300));
    for ((row, case), record) in document.results().iter().zip(cases).zip(records) {
        assert_eq!(case.attribute("name"), Some(row.name()));
        assert_eq!(case.attribute("classname"), row.suite());
        assert_eq!(case.last_child().unwrap().text().unwrap_or_default(), row.output().unwrap());
        let name = record.unwrap()[2].to_owned();
        assert!(name == row.name() || name == format!("'{}", row.name()));
        assert!(!name.trim_start().starts_with('='));
    }
    let suites = render(&document, "junit-suites");
    let xml = roxmltree::Document::parse(&suites).unwrap();
    let texts = |element| {
        let fitting = xml.descendants().filter(move |node| node.has_tag_name(element));
        fitting.map(|node| node.text().unwrap_or_default()).collect::<BTreeSet<_>>()
    };
    assert_eq!(
        texts("system-out"),
        document.results().iter().filter_map(TestResult::output).collect()
    );
    let tap = render(&document, "tap");
    assert_eq!(tap.lines().filter(|line| line.starts_with("not ok ")).count(), 300);
}

#[test]
fn no_stream_in_any_pieces_gives_a_runner_a_command() {
    let pieces = [":", "::", "#", "##", "[", " ", "\t", "\r", "\n", "\u{a0}", "\u{85}", "a"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let text: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let mut guard = LogGuard::new();
        let chunks = text.as_bytes().chunks(random.usize(1..5));
        let log =
            String::from_utf8(chunks.flat_map(|chunk| guard.defuse(chunk).to_vec()).collect())
                .unwrap();
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!log.split(['\r', '\n']).any(is_command), "{log:?}");
        assert_eq!(log.replace('\\', ""), text);
    }
}

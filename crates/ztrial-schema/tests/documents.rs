//! Stored documents and events open whole, and bad ones are refused with their cause.

use ztrial_schema::{
    Document, Event, EventKind, EventWriter, InvalidValue, Millis, ReadError, RunSummary, Status,
    TestResult,
};

const RESULTS_V1: &str = include_str!("../../../fixtures/formats/results-v1.json");
/// It has the optional fields that the other lacks.
const MERGED_V1: &str = include_str!("../../../fixtures/formats/results-v1-merged.json");
const EVENTS_V1: &str = include_str!("../../../fixtures/formats/events-v1.jsonl");

fn written(document: &Document) -> String {
    let mut bytes = Vec::new();
    document.write_json(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn read(text: &str) -> Result<Document, ReadError> {
    Document::from_json(text.as_bytes())
}

#[test]
fn the_version_1_samples_are_written_back_unchanged() {
    for sample in [RESULTS_V1, MERGED_V1] {
        assert_eq!(written(&read(sample).unwrap()), sample);
    }
}

#[test]
fn a_document_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{}\r\n\r\n", RESULTS_V1.replace('\n', "\r\n"));
    assert_eq!(read(&saved).unwrap(), read(RESULTS_V1).unwrap());
}

#[test]
fn unknown_fields_and_stated_totals_are_ignored() {
    let edited = RESULTS_V1
        .replace(r#""passed": 1,"#, r#""passed": 99, "extra": {"a": [1]},"#)
        .replace(r#""name": "cart::adds","#, r#""name": "cart::adds", "owner": "payments","#);
    assert_eq!(written(&read(&edited).unwrap()), RESULTS_V1);
}

#[test]
fn a_newer_version_is_refused_by_number_whatever_its_shape() {
    let error = read(r#"{"schema": "ztrial-results", "version": 2, "results": {}}"#).unwrap_err();
    assert_eq!(
        error.to_string(),
        "format version 2 is not supported; this ztrial reads up to version 1"
    );
}

#[test]
fn foreign_truncated_and_invalid_documents_name_their_fault() {
    assert!(matches!(read(r#"{"version": "1.0.0"}"#), Err(ReadError::ForeignSchema)));
    assert!(matches!(read(&RESULTS_V1[..400]), Err(ReadError::Truncated { .. })));
    assert!(matches!(read("<testsuites/>"), Err(ReadError::Malformed(_))));
    assert!(matches!(
        read(&RESULTS_V1.replace(r#""index": 2"#, r#""index": 4"#)),
        Err(ReadError::InvalidRun(InvalidValue::Shard { index: 4, count: 3 }))
    ));
    let error = read(&RESULTS_V1.replace(r#""status": "failed""#, r#""status": "todo""#));
    assert_eq!(error.unwrap_err().to_string(), r#"row 2: unknown status "todo""#);
}

#[test]
fn any_duration_survives_a_round_trip() {
    let mut random = fastrand::Rng::with_seed(1);
    let durations = std::iter::repeat_with(|| f64::from_bits(random.u64(..)).abs());
    let rows = durations
        .filter_map(|millis| Millis::try_from(millis).ok())
        .take(2000)
        .map(|millis| TestResult::new("t", Status::Passed).with_duration(millis));
    let document = Document::from_redacted(RunSummary::new(rows.collect(), Millis::default()));
    assert_eq!(read(&written(&document)).unwrap(), document);
}

#[test]
fn the_version_1_events_are_written_back_unchanged() {
    for line in EVENTS_V1.lines() {
        let event = Event::from_json(line.as_bytes()).unwrap();
        assert_eq!(serde_json::to_string(&event).unwrap(), line);
    }
}

#[test]
fn the_version_1_request_is_written_back_unchanged() {
    let sample = include_str!("../../../fixtures/formats/suite-request-v1.json").trim_end();
    let request = ztrial_schema::suite::Request::from_json(sample.as_bytes()).unwrap();
    assert_eq!(serde_json::to_string(&request).unwrap(), sample);
}

#[test]
fn a_newer_event_is_refused() {
    let error = Event::from_json(br#"{"version":2,"pid":1,"event":"new"}"#).unwrap_err();
    assert!(matches!(error, ReadError::UnsupportedVersion { found: 2, newest: 1 }));
}

#[test]
fn events_from_many_threads_stay_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let kind = EventKind::Skip { reason: "line\n".repeat(5000) };
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| EventWriter::open(file.path()).unwrap().emit(kind.clone()).unwrap());
        }
    });
    let text = std::fs::read_to_string(file.path()).unwrap();
    assert_eq!(text.lines().count(), 8);
    for line in text.lines() {
        let event = Event::from_json(line.as_bytes()).unwrap();
        assert_eq!(event.pid(), std::process::id());
        assert_eq!(event.into_kind(), kind);
    }
}

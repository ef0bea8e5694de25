//! The matrix on a server in memory, under a paused clock, and on processes that misbehave.

mod client;
mod http;
mod library;
mod notes;
#[cfg(unix)]
mod processes;
mod routes;

use std::sync::{Arc, Mutex};

use ztrial_contract::mcp::{Fixtures, Manifest, Matrix, Server};
use ztrial_schema::{RunSummary, Status, TestResult};

use self::library::Store;

async fn run(fault: &'static str) -> (RunSummary, Store) {
    let store = Arc::new(Mutex::new(Store::default()));
    let shared = store.clone();
    let server = Server::in_memory(move |stream| library::serve(stream, fault, shared.clone()));
    let fixtures =
        Fixtures::parse(include_str!("../../../../fixtures/formats/mcp-fixtures-v1.json"));
    let manifest = include_str!("../../../../fixtures/formats/mcp-manifest-v1.json");
    let manifest =
        if fault == "other state" { manifest.replace("jobs", "tasks") } else { manifest.into() };
    let planned = Arc::new(Mutex::new(None));
    let told = planned.clone();
    let matrix = Matrix::new(server, fixtures.unwrap())
        .manifest(Manifest::parse(&manifest).unwrap())
        .on_progress(move |it| {
            if let ztrial_contract::Progress::Planned(rows) = it {
                *told.lock().unwrap() = Some(rows);
            }
        });
    let summary = tokio::spawn(matrix.run()).await.unwrap();
    assert!(planned.lock().unwrap().is_none_or(|rows| rows == summary.results().len()));
    (summary, std::mem::take(&mut store.lock().unwrap()))
}

fn with(summary: &RunSummary, status: Status) -> Vec<&TestResult> {
    summary.results().iter().filter(|row| row.status() == status).collect()
}

#[tokio::test(start_paused = true)]
async fn the_sound_server_passes_every_check() {
    let (summary, store) = run("").await;
    assert!(summary.counts().is_green(), "{:#?}", with(&summary, Status::Failed));
    let passed = with(&summary, Status::Passed);
    let checks: std::collections::BTreeSet<_> =
        passed.iter().map(|row| row.name().rsplit(' ').next()).collect();
    assert_eq!(checks.len(), 23, "{checks:?}");
    assert!(
        passed.iter().any(|row| row.name() == "tool:time > sweep"),
        "a tool may give only text"
    );
    assert!(summary.results().iter().all(|row| row.proof() == Some("in-memory")));
    assert!(with(&summary, Status::Skipped).iter().all(|row| row.reason().is_some()));

    let inputs = |tool: &str| -> Vec<_> {
        let calls = store.requests.iter().filter(|it| it["params"]["name"] == tool);
        calls.map(|it| it["params"]["arguments"].to_string().replace('"', "")).collect()
    };
    let negatives =
        ["{}", "{limit:wrong,query:dune}", "{query:0}", "{query:dune,ztrialUnknownKey:true}"];
    assert_eq!(
        inputs("search"),
        [&["{query:dune}"][..], &negatives, &["{query:slow}", "{query:dune}"]].concat()
    );
    assert_eq!((inputs("time"), inputs("wipe").len(), store.starts), (vec!["{}".into()], 0, 2));
}

#[tokio::test(start_paused = true)]
async fn each_fault_fails_the_check_that_is_meant_for_it_and_no_other() {
    let cases: [(_, &[_], _); _] = [
        ("endless pages", &["server > handshake"], "do not end"),
        (
            "other version",
            &["server > server-info"],
            "is library@2.0, and the manifest says library@1.0",
        ),
        ("bad input schema", &["tool:wipe > input-schema"], "at /properties/all/type"),
        ("new tool", &["tool:surprise > coverage"], "no fixture"),
        (
            "lost tool",
            &["tool:time > coverage", "tool:time > surface-completeness"],
            "does not list",
        ),
        (
            "no prompts",
            &["prompt:review > coverage", "prompt:review > surface-completeness"],
            "does not list",
        ),
        ("prompt error", &["prompt:review > sweep"], "error -32601"),
        ("empty app", &["resource:ui://shelf > sweep"], "no `contents`"),
        ("bad content", &["tool:time > sweep"], "malformed"),
        ("always errs", &["tool:search > sweep"], "isError"),
        ("only text", &["tool:search > sweep"], "no structuredContent"),
        ("exits", &["tool:search > sweep"], "closed the connection"),
        ("stalls", &["tool:search > sweep"], "within 10s"),
        ("wrong type", &["tool:search > serialized-round-trip"], "at /count"),
        ("closed schema", &["tool:search > compat-probe"], "declared additive"),
        ("new field", &["tool:search > version-skew"], "previous result 1"),
        ("needs nothing", &["tool:search > negative-inputs"], "missing-required:query"),
        ("takes any type", &["tool:search > negative-inputs"], "wrong-type:limit"),
        ("ignores cancel", &["tool:search > cancellation"], "950 ms after"),
        ("breaks on cancel", &["tool:search > cancellation"], "after the cancellation"),
        (
            "wrong phase",
            &["tool:job > lifecycle-replay", "tool:job > restart-durability"],
            "must contain",
        ),
        ("phase misfit", &["tool:job > lifecycle-serialized-round-trip"], "result 4"),
        ("open job", &["tool:job > lifecycle-compat-probe"], "declared closed"),
        ("late progress", &["tool:job > live-progress-before-terminal"], "1 of 2"),
        ("short journal", &["tool:job > state-journal"], "/journal must contain"),
        ("no notice", &["tool:job > state-notice"], "/journal must contain"),
        (
            "repeats",
            &[
                "tool:job > state-idempotency",
                "tool:job > state-budget",
                "tool:job > restart-durability",
            ],
            "must contain",
        ),
        ("spends anyway", &["tool:job > state-budget"], "the revision"),
        ("other state", &["tool:job > state-catalog"], "no state `jobs`"),
        ("forgets", &["tool:job > restart-durability"], "after a restart"),
        ("starts once", &["tool:job > restart-durability"], "the restart failed"),
        ("new instance", &["server > runtime-instance-identity"], "the instance changed"),
        ("old release", &["server > runtime-instance-identity"], "not library@1.0"),
    ];
    for (fault, rows, text) in cases {
        let (summary, store) = run(fault).await;
        let failed = with(&summary, Status::Failed);
        assert_eq!(
            failed.iter().map(|row| row.name()).collect::<Vec<_>>(),
            rows,
            "{fault}: {failed:#?}"
        );
        let message = failed.last().unwrap().error().unwrap().message();
        assert!(
            message.contains(text) && message.ends_with("proof: in-memory"),
            "{fault}: {message}"
        );
        assert!(store.requests.iter().all(|it| it["params"]["name"] != "surprise"));
    }
}

#[test]
fn a_bad_fixtures_file_names_the_cause() {
    for (text, cause) in [
        ("[]", "an object of routes"),
        ("search: {}", "must be tool:NAME"),
        ("tool:a: {inptu: {}}", "tool:a: inptu: unknown field"),
        ("tool:a: {input: 3}", "tool:a: input: invalid type"),
        (r#"{"tool:a": {"inputs": [{"n": 1, "n": 2}]}}"#, "repeated: \"n\""),
        ("prompt:a: {lifecycle: {transitions: []}}", "only a tool can have `lifecycle`"),
        (r#"{"tool:a": {"skip": "no"}, "tool:a": {}}"#, "repeated: \"tool:a\""),
        ("version: 2", "version 2"),
    ] {
        let error = Fixtures::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// Each row that is not green, as `NAME: ERROR OR REASON`.
fn troubles(summary: &RunSummary) -> Vec<String> {
    let red = summary.results().iter().filter(|row| !row.status().is_green());
    let told = |row: &TestResult| {
        row.error().map(|it| it.message()).or(row.reason()).unwrap_or_default().to_owned()
    };
    red.map(|row| format!("{}: {}", row.name(), told(row))).collect()
}

#[track_caller]
fn assert_one_trouble(summary: &RunSummary, row: &str, text: &str) {
    let troubles = troubles(summary);
    assert!(
        troubles.len() == 1 && troubles[0].starts_with(row) && troubles[0].contains(text),
        "{troubles:#?}"
    );
}

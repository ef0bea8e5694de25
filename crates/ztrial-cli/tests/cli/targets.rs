//! `ztrial contract`, on services and servers that others' code runs.

#[path = "../../../../xtask/src/targets/kinto.rs"]
pub(crate) mod kinto;
#[path = "../../../../xtask/src/targets/planted.rs"]
mod planted;

use std::path::PathBuf;

use ztrial_schema::{Status, TestResult};

use crate::project::{Project, Run, fixture};
use crate::service::Service;

pub(crate) fn installed(path: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).with_file_name("targets").join(path);
    assert!(
        path.exists(),
        "{} is missing; `cargo xtask verify --setup --full` installs it",
        path.display()
    );
    path
}

#[test]
#[ignore = "needs Kinto"]
fn on_kinto_both_true_500s_are_found_and_every_failure_replays() {
    let kinto =
        kinto::Kinto::start(&installed("python/bin/kinto"), &fixture("targets/kinto.ini")).unwrap();
    let project = Project::empty();
    let found = Run::of(project.ztrial("").args(kinto.sweep()).args([
        "--reporter",
        "json",
        "--include-errors",
    ]))
    .exits(1);
    let text = |name: &str| found.row(name).error().unwrap().message().to_owned();
    assert!(text("contract > GET /__version__").contains("answer: 500"));
    assert!(text("fuzz > GET /buckets").contains("-H 'if-none-match: *x'"));
    let is_reached = |row: &&TestResult| {
        row.name().starts_with("contract") && row.http_status().is_some_and(|it| it < 300)
    };
    assert_eq!(found.rows().iter().filter(is_reached).count(), 34);

    // A replay needs the records that the sweep had made by then, and has since deleted.
    let replay = |line: &str| {
        let mut shell = project.command("bash");
        shell.args(["-c", line]).env("AUTHORIZATION", kinto::AUTHORIZATION).env("no_proxy", "*");
        Run::of(&mut shell).exits(0).stdout
    };
    let restore = |line: &str| {
        let url = line.split('\'').nth(1).unwrap().split('?').next().unwrap();
        let segments: Vec<_> = url[kinto.url.len()..].split('/').skip(1).collect();
        let mut path = kinto.url.clone();
        for pair in segments.chunks_exact(2) {
            path += &format!("/{}/{}", pair[0], pair[1]);
            replay(&format!("curl -g -X PUT -H \"Authorization: $AUTHORIZATION\" '{path}'"));
        }
    };
    for row in found.rows().iter().filter(|row| row.status() == Status::Failed) {
        let lines: Vec<_> = row.error().unwrap().message().lines().collect();
        let findings: Vec<_> =
            lines.windows(2).filter(|pair| pair[1].starts_with("curl")).collect();
        assert!(!findings.is_empty(), "{lines:?}");
        for pair in findings {
            restore(pair[1]);
            let (status, replayed) = (&pair[0]["answer: ".len()..][..3], replay(pair[1]));
            assert!(
                replayed.starts_with(&format!("HTTP/1.1 {status}")),
                "{pair:?} gave {replayed}"
            );
        }
    }
}

#[test]
#[ignore = "needs server-memory"]
fn server_memory_passes_the_matrix_and_keeps_its_graph() {
    let seed = r#"{"type":"entity","name":"seed","entityType":"plant","observations":[]}"#;
    let project = Project::empty().file("memory.jsonl", seed);
    let mut command = project.ztrial("contract mcp --reporter json --fixtures");
    command
        .arg(fixture("targets/server-memory.json"))
        .env("MEMORY_FILE_PATH", project.path("memory.jsonl"));
    command
        .args(["--", "node"])
        .arg(installed("node_modules/@modelcontextprotocol/server-memory/dist/index.js"));
    let found = Run::of(&mut command).exits(0);
    let durability = found.row("tool:read_graph > restart-durability");
    assert_eq!(
        (durability.status(), durability.proof()),
        (Status::Passed, Some("spawned-process"))
    );
    let swept = found
        .rows()
        .into_iter()
        .filter(|it| it.name().starts_with("tool") && it.name().ends_with("> sweep"));
    assert_eq!(swept.filter(|it| it.status() == Status::Passed).count(), 9);
}

#[test]
#[ignore = "needs FastAPI and the utoipa service"]
fn services_in_other_frameworks_are_green_until_a_fault_is_planted() {
    let project = Project::empty();
    for service in planted::services(&installed(""), &fixture("targets")) {
        let sweep = |fault| {
            let running = service.start(fault).unwrap();
            let flags = ["--strict", "--timeout", "60000", "--reporter", "json"];
            Run::of(project.ztrial("").args(running.sweep()).args(flags))
        };
        sweep("").exits(0);
        for (fault, row) in service.faults {
            assert_eq!(
                sweep(fault).exits(1).row(row).status(),
                Status::Failed,
                "{}: {fault}",
                service.name
            );
        }
    }
}

#[test]
#[ignore = "needs the Python SDK of MCP"]
fn a_server_of_the_python_sdk_passes_over_http_until_a_fault_is_planted() {
    let project = Project::empty().file("manifest.yaml", "name: shelf\nversion: '1.0'");
    let start = |variable: &str, value: &str| {
        let mut python = project.command(installed("python/bin/python").to_str().unwrap());
        Service::start(python.arg(fixture("targets/mcp_shelf.py")).env(variable, value))
    };
    let matrix = |server: &Service, version: &str| {
        let line = format!(
            "contract mcp --url {} --protocol-version {version} --manifest manifest.yaml",
            server.url
        );
        let flags = ["--timeout", "60000", "--reporter", "json", "--fixtures"];
        Run::of(project.ztrial(&line).args(flags).arg(fixture("targets/mcp_shelf.yaml")))
    };
    for manner in ["events", "json", "stateless"] {
        let server = start("MANNER", manner);
        for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
            let found = matrix(&server, version).exits(0);
            assert_eq!(
                found.row("template:shelf://books/{title} > sweep").status(),
                Status::Passed
            );
        }
    }
    for (fault, row) in [
        ("nested-input", "tool:search > negative-inputs"),
        ("other-version", "server > server-info"),
        ("template-crash", "template:shelf://books/{title} > sweep"),
        ("wrong-result", "tool:search > sweep"),
    ] {
        let server = start("FAULT", fault);
        for version in ["2025-11-25", "2026-07-28"] {
            assert_eq!(
                matrix(&server, version).exits(1).row(row).status(),
                Status::Failed,
                "{fault}"
            );
        }
    }
}

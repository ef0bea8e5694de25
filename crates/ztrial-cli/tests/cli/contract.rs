//! `ztrial contract`, on scripted servers and on real ones.

#[path = "../../../../xtask/src/targets/kinto.rs"]
pub(crate) mod kinto;

use std::path::PathBuf;

use ztrial_schema::Status;

use crate::project::{Project, Run, fixture};
use crate::service::Service;

const SERVICE: &str = "
const server = require('http').createServer((request, response) => {
    response.statusCode = request.url === '/open' || request.headers.authorization ? 200 : 401;
    response.end(request.url === '/api' ? require('fs').readFileSync('api.yaml') : request.headers.authorization);
}).listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port));";

#[test]
fn a_sweep_reports_like_a_run() {
    let document =
        "openapi: 3.1.0\nsecurity: [key: []]\npaths: {/open: {get: {}}, /shut: {get: {}, put: {}}}";
    let project = Project::empty().file("api.yaml", document);
    let service = Service::start(project.command("node").args(["-e", SERVICE]));
    let url = service.url.clone();
    let sweep = |more: &str| {
        project.run(&format!("contract http --base-url {url} --timeout 60000 --header 'Authorization: Bearer s3cr3t' {more}"))
    };
    let found = sweep(&format!(
        "--openapi {url}/api --layers contract,auth --reporter json --export junit --out out"
    ));
    let found = found.exits(1).says("a stranger was let in").says("proof: network").has(&[
        "contract > PUT /shut: skipped (a signed-in write needs --allow-writes)",
        "contract > GET /open: passed",
        "contract > GET /shut: passed",
        "auth > PUT /shut: passed",
        "auth > GET /open: failed",
        "auth > GET /shut: passed",
    ]);
    assert!(!found.stdout.contains("let in") && !found.stderr.contains("s3cr3t"));
    assert_eq!(std::fs::read_dir(project.path("out")).unwrap().count(), 1);
    sweep("--openapi api.yaml --skip /open --allow-writes").exits(0);
    sweep("--openapi api.yaml --skip /opne").exits(2).says("`/opne` names no endpoint");
    sweep("--endpoints api.yaml").exits(2).says("api.yaml: expected a list");

    drop(service);
    project
        .run("contract http --base-url http://127.0.0.1:1 --openapi api.yaml")
        .exits(2)
        .says("cannot connect");
    project
        .run("contract http --base-url http://192.0.2.1 --openapi missing.yaml")
        .exits(2)
        .says("--allow-remote");
}

#[test]
fn an_mcp_server_that_cannot_start_is_unavailable() {
    let project = Project::empty().file("fixtures.json", "{}");
    project
        .run("contract mcp --fixtures fixtures.json -- ./missing")
        .exits(2)
        .says("cannot start \"./missing\"");
}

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

    // A replay needs the records that the sweep had made by then, and has since deleted.
    let replay = |line: &str| {
        let mut shell = project.command("bash");
        shell.args(["-c", line]).env("AUTHORIZATION", kinto::AUTHORIZATION).env("no_proxy", "*");
        Run::of(&mut shell).exits(0).stdout
    };
    let restore =
        ["", "/groups/ztrial", "/collections/ztrial", "/collections/ztrial/records/ztrial"].map(
            |path| {
                format!(
                    "curl -X PUT -H \"Authorization: $AUTHORIZATION\" {}/buckets/ztrial{path}",
                    kinto.url
                )
            },
        );
    for row in found.rows().iter().filter(|row| row.status() == Status::Failed) {
        let lines: Vec<_> = row.error().unwrap().message().lines().collect();
        let findings: Vec<_> =
            lines.windows(2).filter(|pair| pair[1].starts_with("curl")).collect();
        assert!(!findings.is_empty(), "{lines:?}");
        for pair in findings {
            replay(&restore.join(";"));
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

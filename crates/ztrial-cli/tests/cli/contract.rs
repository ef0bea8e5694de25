//! `ztrial contract`, on scripted servers.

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

const COUNTER: &str = "
const server = require('http').createServer((request, response) => {
    const refusal = {status: 'error', errorCode: 'auth.required'};
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify(request.url.includes('pay') ? refusal : {status: 'success', n: 'one'}));
}).listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port));";

#[test]
fn a_document_in_two_files_and_a_generated_route_map_are_read() {
    let document = "openapi: 3.2.0
paths: {/n: {get: {responses: {200: {content: {application/json: {schema: {$ref: './parts.json#/Count'}}}}}}}}";
    let project = Project::empty()
        .file("api/api.yaml", document)
        .file("api/parts.json", r#"{"Count": {"properties": {"n": {"type": "integer"}}}}"#);
    let service = Service::start(project.command("node").args(["-e", COUNTER]));
    let sweep = |more: &str| {
        project.ztrial(&format!("contract http --base-url {} --timeout 60000 {more}", service.url))
    };
    Run::of(&mut sweep("--openapi api/api.yaml")).exits(1).says("at /n");
    std::fs::remove_file(project.path("api/parts.json")).unwrap();
    Run::of(&mut sweep("--openapi api/api.yaml"))
        .exits(2)
        .says("parts.json#/Count is not followed");
    Run::of(&mut sweep("--openapi lost.yaml")).exits(2).says("cannot read lost.yaml");

    let map = fixture("formats/luckystack-apiTypes.generated.ts");
    let found = Run::of(
        sweep("--layers auth --reporter json --export junit,html --out out --endpoints").arg(map),
    )
    .exits(0);
    let row = found.row("auth > POST /api/billing/pay/v1");
    assert_eq!((row.http_status(), row.error_code()), (Some(200), Some("auth.required")));
    for export in std::fs::read_dir(project.path("out")).unwrap() {
        assert!(std::fs::read_to_string(export.unwrap().path()).unwrap().contains("auth.required"));
    }
}

#[test]
fn an_mcp_server_is_a_command_or_a_url_on_loopback() {
    let project = Project::empty().file("fixtures.json", "{}");
    let run =
        |more: &str| project.run(&format!("contract mcp --fixtures fixtures.json {more}")).exits(2);
    run("").says("--url");
    run("--url http://127.0.0.1:1/mcp -- node").says("cannot be used with");
    run("--url http://127.0.0.1:1/mcp").says("cannot connect");
    run("--url http://192.0.2.1/mcp").says("--allow-remote");
    run("--protocol-version 2 -- node").says("2026-07-28");
}

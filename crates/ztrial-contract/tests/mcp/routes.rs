//! Protocol versions, templates, input schemas and nested input.

use ztrial_contract::mcp::{Fixtures, Manifest, Matrix, ProtocolVersion, Server};
use ztrial_schema::{RunSummary, Status};

use crate::notes::{FIXTURES, Notes};
use crate::{assert_one_trouble, troubles, with};

pub(crate) const VERSIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

pub(crate) fn matrix(server: Server, fixtures: &str) -> Matrix {
    let manifest = Manifest::parse("{\"name\": \"notes\", \"version\": \"3\"}").unwrap();
    Matrix::new(server, Fixtures::parse(fixtures).unwrap())
        .manifest(manifest)
        .timeout(std::time::Duration::from_secs(60))
}

async fn run(fault: &'static str, fixtures: &str) -> RunSummary {
    matrix(Notes { version: "2026-07-28", fault }.in_memory(), fixtures).run().await
}

#[tokio::test]
async fn each_version_is_found_by_its_own_handshake() {
    for version in VERSIONS {
        let server = || Notes { version, fault: "" }.in_memory();
        for server in [server(), server().protocol_version(version.parse().unwrap())] {
            let summary = matrix(server, FIXTURES).run().await;
            assert_eq!(troubles(&summary), [""; 0], "{version}");
            assert_eq!(
                summary.results()[0].reason(),
                Some(&*format!("protocol version {version}"))
            );
            assert_eq!(summary.counts().passed, 17);
        }
    }
}

#[tokio::test]
async fn another_version_than_the_one_asked_for_is_not_green() {
    for (version, wanted, text) in [
        ("2025-06-18", ProtocolVersion::V2025_11_25, "it speaks 2025-06-18, not 2025-11-25"),
        ("2025-11-25", ProtocolVersion::V2026_07_28, "server/discover gave error -32601"),
        ("2026-07-28", ProtocolVersion::V2025_11_25, "initialize gave error -32602"),
    ] {
        let server = Notes { version, fault: "" }.in_memory().protocol_version(wanted);
        assert_one_trouble(&matrix(server, FIXTURES).run().await, "server > handshake", text);
    }
    let unknown =
        matrix(Notes { version: "2020-01-01", fault: "" }.in_memory(), FIXTURES).run().await;
    assert_one_trouble(&unknown, "server > handshake", "gave the version \"2020-01-01\"");
}

#[tokio::test]
async fn each_fault_fails_its_check() {
    for (fault, row, text) in [
        ("lost reference", "tool:add > input-schema", "leads nowhere"),
        ("far reference", "tool:add > input-schema", "is not followed"),
        ("no object", "tool:add > input-schema", "must be `object`"),
        ("bad header", "tool:add > input-schema", "x-mcp-header of `shelf`"),
        ("no title", "tool:add > negative-inputs", "it accepted missing-required:note/title\n"),
        ("any tag", "tool:add > negative-inputs", "it accepted wrong-type:note/tags/0\n"),
        ("unsaved", "tool:add > sweep", "must contain {\"saved\":true}"),
        ("empty template", "template:notes://by-title/{title} > sweep", "no `contents`"),
        ("template error", "server > handshake", "resources/templates/list gave error"),
        ("asks", "prompt:review > sweep", "asks the client for input"),
    ] {
        assert_one_trouble(&run(fault, FIXTURES).await, row, text);
    }
}

#[tokio::test]
async fn a_template_needs_a_fixture_of_its_own_or_of_a_resource_that_it_serves() {
    let (others, _) = FIXTURES.split_once("template:").unwrap();
    assert_one_trouble(
        &run("", others).await,
        "template:notes://by-title/{title} > coverage",
        "no fixture",
    );
    let served = run("", &format!("{others}resource:notes://by-title/tea: {{}}")).await;
    assert_eq!(troubles(&served), [""; 0]);
    let beyond = run("", &format!("{FIXTURES}\nresource:notes://by-title/tea/more: {{}}")).await;
    assert_eq!(with(&beyond, Status::Failed).len(), 2);
    let misspelt = run("", &FIXTURES.replace("{title: green", "{titel: green")).await;
    assert_one_trouble(&misspelt, "template:", "has no variable `titel`");
}

#[tokio::test]
async fn one_route_can_be_checked_alone() {
    let alone = async |text| {
        matrix(Notes { version: "2025-11-25", fault: "" }.in_memory(), "prompt:review: {}")
            .matching(text)
            .run()
            .await
    };
    let summary = alone("prompt:").await;
    assert_eq!((troubles(&summary).len(), summary.counts().passed), (0, 6));
    assert_one_trouble(&alone("nothing").await, "server > handshake", "no route matches");
}

#[tokio::test]
async fn what_shows_nothing_is_no_pass() {
    let refusing = run("exists", FIXTURES).await;
    assert!(
        with(&refusing, Status::Skipped)
            .iter()
            .any(|row| row.name() == "tool:add > negative-inputs")
    );
    let without_a_schema =
        run("", &FIXTURES.replace("expected:", "previousResults: [1], expected:")).await;
    assert_one_trouble(&without_a_schema, "tool:add > version-skew", "no output schema");
    let server = Notes { version: "2025-11-25", fault: "" }.in_memory();
    let left_out =
        matrix(server, "resource:notes://by-title/tea: {}").matching("template:").run().await;
    assert_one_trouble(&left_out, "template:", "no fixture");
}

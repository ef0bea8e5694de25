//! What `fuzz` and `auth` always fail, and what they fail only when the sweep is strict.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde_json::{Value, json};
use ztrial_schema::{RunSummary, Status};

use crate::{Seen, assert_told, header, named, service, sweep};

const DOCUMENT: &str = "openapi: 3.1.0
security: [key: []]
paths:
  /a:
    post:
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [n], properties: {n: {type: integer, minimum: 1, maximum: 9}}}
      responses:
        200: {content: {application/json: {schema: {type: integer}}}}
        422: {content: {application/json: {schema: {type: string}}}}";

fn answer(request: &Seen, fault: &str) -> Response {
    let token = header(request, "authorization");
    if token != "Bearer right" && (fault != "any token" || token.is_empty()) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    match (body["n"].as_i64(), fault) {
        (Some(9), "wrong at the bound") => Json("nine").into_response(),
        (Some(9), "unlisted success") => StatusCode::ACCEPTED.into_response(),
        (Some(n @ 1..=8), _) | (Some(n @ 10), "takes too much") => Json(n).into_response(),
        (Some(9), _) if fault != "refuses the bound" => Json(9).into_response(),
        (_, "unlisted refusal") => StatusCode::BAD_REQUEST.into_response(),
        (_, "refusal as text") => (StatusCode::UNPROCESSABLE_ENTITY, "no").into_response(),
        (_, "wrong refusal") => (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({}))).into_response(),
        _ => (StatusCode::UNPROCESSABLE_ENTITY, Json("no")).into_response(),
    }
}

async fn run(fault: &'static str, is_strict: bool) -> RunSummary {
    let sweep = sweep(DOCUMENT, service(move |request| answer(request, fault)).0);
    sweep
        .header("authorization", "Bearer right")
        .allow_writes(true)
        .strict(is_strict)
        .run()
        .await
        .unwrap()
}

#[tokio::test]
async fn answers_to_unusual_input_are_held_against_the_document() {
    for (fault, text) in [
        ("wrong at the bound", "does not fit its schema"),
        ("unlisted success", "does not list this status"),
        ("wrong refusal", "does not fit its schema"),
    ] {
        assert_told(&run(fault, false).await, "fuzz > POST /a", "failed", text);
    }
}

#[tokio::test]
async fn what_services_often_tolerate_fails_only_a_strict_sweep() {
    assert_eq!(run("", true).await.counts().passed, 3);
    for (fault, row, text) in [
        ("takes too much", "fuzz > POST /a", "its schema forbids was accepted"),
        ("refuses the bound", "fuzz > POST /a", "its schema allows was refused"),
        ("unlisted refusal", "fuzz > POST /a", "does not list this status"),
        ("refusal as text", "fuzz > POST /a", "the content type is \"text/plain\""),
        ("any token", "auth > POST /a", "made-up credentials were let in"),
    ] {
        assert_eq!(run(fault, false).await.counts().passed, 3, "{fault}");
        let strict = run(fault, true).await;
        assert_eq!(named(&strict, Status::Failed), [row]);
        assert_told(&strict, row, "failed", text);
    }
    assert_told(
        &run("takes too much", false).await,
        "fuzz > POST /a",
        "passed",
        "it accepted 1 of",
    );
}

#[tokio::test]
async fn a_described_refusal_is_checked_or_is_not_green() {
    let document = "openapi: 3.1.0
paths:
  /a/{id}:
    get:
      parameters: [{name: id, in: path, schema: {type: integer}}]
      responses: {200: {}, STATUS: {content: {application/json: {schema: SCHEMA}}}}";
    for (status, schema, expected) in [
        (404, "{required: [detail]}", "failed"),
        (400, "{$ref: far.json}", "environment-unavailable"),
    ] {
        let (router, _) = service(move |request| {
            let status = if request.uri() == "/a/1" { 200 } else { status };
            (StatusCode::from_u16(status).unwrap(), Json(json!({})))
        });
        let document = document.replace("STATUS", &status.to_string()).replace("SCHEMA", schema);
        assert_told(
            &sweep(&document, router).run().await.unwrap(),
            "fuzz > GET /a/{id}",
            expected,
            "",
        );
    }
}

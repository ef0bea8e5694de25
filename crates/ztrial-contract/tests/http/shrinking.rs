//! The input in a failure is the smallest that still fails.

use http::StatusCode;
use serde_json::{Value, json};

use crate::{posting, service, sweep, told};

/// The body in the first `curl` line, for a service that crashes on the bodies that `crashes` picks.
async fn reported(crashes: fn(&Value) -> bool) -> String {
    let text = json!({"type": "string"});
    let schema = json!({"required": ["name"], "example": {"name": "n", "note": "kept?"}, "properties": {
        "name": text, "note": text, "gift": {"type": "boolean"}, "count": {"type": "integer"},
    }});
    let (router, _) = service(move |request| {
        let body = serde_json::from_slice(request.body()).unwrap_or_default();
        if crashes(&body) { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::BAD_REQUEST }
    });
    let summary = sweep(&posting("3.1.0", &schema, &json!({})), router).run().await.unwrap();
    let told = told(&summary, "fuzz > POST /a");
    let (_, body) = told.split_once("--data-raw ").unwrap_or_else(|| panic!("{told}"));
    body.lines().next().unwrap().into()
}

#[tokio::test]
async fn texts_numbers_and_objects_are_shrunk() {
    fn name(body: &Value) -> &str {
        body["name"].as_str().unwrap_or_default()
    }
    assert_eq!(
        reported(|body| name(body).len() > 30).await,
        format!(r#"'{{"name":"{}"}}'"#, "a".repeat(31))
    );
    assert_eq!(reported(|body| name(body).contains('<')).await, r#"'{"name":"<"}'"#);
    assert_eq!(
        reported(|body| body["count"].as_i64() > Some(1000)).await,
        r#"'{"count":1001,"name":"n"}'"#
    );
    let together = |body: &Value| body["gift"].is_boolean() && body["count"].is_number();
    assert_eq!(reported(together).await, r#"'{"count":0,"gift":false}'"#);
}

#[tokio::test]
async fn parameters_that_do_not_matter_are_dropped() {
    let document = "openapi: 3.1.0
paths: {/a: {get: {parameters: [{name: a, in: query}, {name: b, in: query}, {name: c, in: query}]}}}";
    let (router, _) = service(|request| {
        let query = request.uri().query().unwrap_or_default();
        assert!(!(query.contains("a=") && query.contains("c=")), "both");
    });
    let told = told(&sweep(document, router).run().await.unwrap(), "fuzz > GET /a");
    assert!(told.contains("panicked: both") && told.contains("'/a?a=ztrial&c=ztrial'"), "{told}");
}

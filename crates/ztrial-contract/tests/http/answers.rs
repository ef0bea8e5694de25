//! Answers of every media type, their headers, and documents as generators write them.

use std::convert::Infallible;

use axum::body::Body;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{assert_judged, assert_told, judged, posting, service, sweep, told};

fn giving(content: &Value) -> String {
    let responses = json!({"200": {"content": content}});
    json!({"openapi": "3.2.0", "paths": {"/a": {"get": {"responses": responses}}}}).to_string()
}

#[tokio::test]
async fn a_body_of_any_media_type_is_held_against_its_schema() {
    let n = json!({"type": "integer", "maximum": 5});
    let object = json!({"type": "object", "required": ["n"], "properties": {"n": n}});
    let (whole, each) = (|schema: &Value| json!({"schema": schema}), json!({"itemSchema": object}));
    let xml = json!({"xml": {"name": "a"}, "required": ["n"], "properties": {
        "id": {"type": "integer", "xml": {"attribute": true}},
        "n": {"type": "array", "xml": {"wrapped": true, "name": "all"}, "items": n},
    }});
    let event = json!({"properties": {"data": {"contentMediaType": "application/json", "contentSchema": object}}});
    for (media_type, content, template) in [
        ("application/vnd.shop+json", whole(&object), r#"{"n": N}"#),
        ("text/json", whole(&object), r#"{"n": N}"#),
        ("text/plain", whole(&object), r#"{"n": N}"#),
        ("text/plain", whole(&n), "N\n"),
        ("text/html", whole(&json!({"type": "string", "pattern": "^<b>[0-5]"})), "<b>N</b>"),
        ("application/yaml", whole(&object), "n: N"),
        ("application/x-www-form-urlencoded", whole(&object), "n=N&other=1"),
        ("application/xml", whole(&object), "<?xml version=\"1.0\"?><any><n>N</n></any>"),
        ("text/xml", whole(&xml), "<a id=\"1\"><all><n>1</n><n>N</n></all></a>"),
        ("application/x-ndjson", each.clone(), "{\"n\": 1}\r\n{\"n\": N}\n"),
        ("application/jsonl", whole(&json!({"type": "array", "items": object})), "{\"n\": N}"),
        ("application/json-seq", each, "\u{1e}{\"n\": N}\n"),
        (
            "text/event-stream",
            json!({"itemSchema": event}),
            ": hello\n\nevent: a\ndata: {\"n\":\ndata: N}\n\n",
        ),
        ("text/event-stream", whole(&object), "data: {\"n\": N}\r\n\r\n"),
    ] {
        let document = giving(&json!({media_type: content}));
        let sound = judged(&document, media_type, template.replace('N', "5")).await;
        let broken = judged(&document, media_type, template.replace('N', "6")).await;
        assert_eq!(sound, "passed: ", "{media_type}");
        assert!(
            broken.starts_with("failed") && broken.contains("does not fit its schema"),
            "{media_type}: {broken}"
        );
    }
}

#[tokio::test]
async fn a_body_that_cannot_be_read_is_never_green() {
    let table = json!({"schema": {"type": "array", "items": {"type": "object"}}});
    let file = json!({"schema": {"type": "string", "format": "binary", "maxLength": 2}});
    for (media_type, content, body, expected) in [
        ("text/csv", &table, "a,b", "environment-unavailable: its answer could not be checked"),
        ("application/xml", &table, "<a>", "failed: the body is not XML"),
        ("application/xml", &table, &"<a>".repeat(100_000), "failed: the body is nested"),
        ("application/x-ndjson", &table, "{}\n{", "failed: item 2 of the body is not JSON"),
        ("image/png", &file, "é", "passed"),
        ("image/png", &file, "éa", "failed: the body does not fit"),
    ] {
        let told = judged(&giving(&json!({media_type: content})), media_type, body).await;
        assert!(told.starts_with(expected), "{told}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_start_of_an_endless_stream_is_checked() {
    let document = giving(
        &json!({"text/event-stream": {"itemSchema": {"properties": {"data": {"const": "a"}}}}}),
    );
    for (start, status) in [
        ("data: a\n\ndata: b", "passed"),
        ("data: b\n\n", "failed"),
        (":\n", "environment-unavailable"),
    ] {
        let (router, _) = service(move |_| {
            let chunks = stream::iter([Ok::<_, Infallible>(start)]).chain(stream::pending());
            ([("content-type", "text/event-stream")], Body::from_stream(chunks))
        });
        assert_told(
            &sweep(&document, router).run().await.unwrap(),
            "contract > GET /a",
            status,
            "",
        );
    }
}

#[tokio::test]
async fn a_media_types_parameters_only_choose_among_equal_types() {
    let of = |kind| json!({"schema": {"type": kind}});
    let one = giving(&json!({"Application/JSON; charset=utf-8": of("integer")}));
    let two = giving(
        &json!({"application/json; v=1": of("integer"), "application/json; v=2": of("boolean")}),
    );
    for (document, content_type, body, status) in [
        (&one, "application/json", "1", "passed"),
        (&one, "application/json;charset=UTF-8;v=3", "true", "failed"),
        (&two, "application/json;v=2", "true", "passed"),
        (&two, "application/json;v=2", "1", "failed"),
        (&two, "application/json", "true", "passed"),
    ] {
        let told = judged(document, content_type, body).await;
        assert!(told.starts_with(status), "{content_type} {body}: {told}");
    }
}

#[tokio::test]
async fn a_header_is_held_against_its_schema() {
    let document = "openapi: 3.0.0
paths: {/a: {get: {responses: {200: {headers: {
  X-Left: {schema: {type: array, items: {type: integer}}}, Content-Type: {required: true}}}}}}}";
    for (value, expected) in
        [("1, 2", "passed"), ("1, few", "failed: the header X-Left does not fit its schema at /1")]
    {
        let summary = sweep(document, service(move |_| [("x-left", value)]).0).run().await.unwrap();
        assert!(told(&summary, "contract > GET /a").starts_with(expected), "{summary:#?}");
    }
}

#[tokio::test]
async fn a_format_is_a_note_unless_it_is_asked_for() {
    let document = posting("3.1.0", &json!({"type": "string", "format": "date-time"}), &json!({}));
    let naive = json!("2030-01-02T03:04:05");
    assert_judged(&document, &[(naive.clone(), "passed: the body does not fit its format")]).await;
    let asked = sweep(&document, service(move |_| axum::Json(naive.clone())).0)
        .configure("checkFormats: true");
    assert_told(&asked.unwrap().run().await.unwrap(), "contract > POST /a", "failed", "date-time");

    let either = json!({"oneOf": [{"format": "date"}, {"format": "date-time"}]});
    assert_judged(&posting("3.1.0", &either, &json!({})), &[(json!("2030-01-02"), "passed")]).await;
}

#[tokio::test]
async fn yaml_may_have_huge_bounds_and_many_aliases() {
    let aliases: String = (0..900).map(|number| format!("p{number}: *n, ")).collect();
    let document = format!(
        "openapi: 3.2.0
x-n: &n {{type: integer, minimum: -9223372036854775809, maximum: 18446744073709551616}}
x-text: &text {{type: string, maxLength: 99999999999999999999999999999999999999999}}
paths: {{/a: {{get: {{responses: {{200: {{content: {{application/json: {{schema: {{
  properties: {{{aliases}text: *text, float: {{maximum: .inf}}}}}}}}}}}}}}}}}}}}"
    );
    let cases = [
        (json!({"p899": u64::MAX, "text": "a", "float": 1}), "passed"),
        (json!({"p899": 1e20}), "maximum"),
    ];
    assert_judged(&document, &cases).await;
}

#[tokio::test]
async fn text_is_read_in_its_charset() {
    let (router, _) =
        service(|_| ([("content-type", "text/plain; Charset=\"ISO-8859-1\"")], vec![0xe9_u8]));
    let summary = sweep(&giving(&json!({"text/plain": {"schema": {"const": "é"}}})), router)
        .run()
        .await
        .unwrap();
    assert_told(&summary, "contract > GET /a", "passed", "");
}

//! Scripts as JSON.

use ztrial_http::ErrorCode::*;

use crate::*;

const SAMPLE: &str = include_str!("../../../../fixtures/formats/routes-v1.json");

#[tokio::test]
async fn the_version_1_sample_plays_the_same_however_it_is_saved() {
    for text in [SAMPLE.to_owned(), format!("\u{feff}\r\n{} \r\n", SAMPLE.replace('\n', "\r\n"))] {
        let fake = Script::from_json(&text, "routes.json").unwrap().start().unwrap();
        let charge = || {
            let request = Request::post("/charges?currency=eur").header("x-tenant", "acme");
            fake.fetch(request.body(r#"{"amount": 5, "note": "tea"}"#.to_owned()).unwrap())
        };
        fails(charge().await, ScriptedNetworkFailure, "");
        let paid = charge().await.unwrap();
        assert_eq!(
            (paid.status().as_u16(), paid.headers()["set-cookie"].as_bytes()),
            (201, &b"visit=1"[..])
        );
        assert_eq!(
            paid.into_body().text().await.unwrap(),
            r#"{"state":"paid \" in full","amount":5.10}"#
        );

        let mut events = fake.get("/events").await.unwrap().into_body();
        assert_eq!(events.chunk().await.unwrap().unwrap(), "event: delta\ndata: one\n\n");
        assert_eq!(events.chunk().await.unwrap().unwrap(), "data: tw");
        fails(events.chunk().await, ScriptedStreamFailure, "");
        fake.finish().unwrap();
    }
}

#[test]
fn a_bad_file_gets_its_position_and_cause() {
    let cases = [
        ("", "f:1:0: EOF"),
        ("[]", "f:1:0: invalid type"),
        ("{}", "missing field `routes`"),
        ("{\"routes\": [],}", "f:1:15: trailing comma"),
        ("{\"version\": 2, \"new\": 1}", "f:1:13: \"version\": this release reads 1, not 2"),
        (
            "{\"routes\": [],\n \"maxConcurrent\": 0}",
            "f:2:19: \"maxConcurrent\": it must be 1 to 128",
        ),
        (
            "{\"routes\": [\n {\"paht\": \"/\"}]}",
            "f:2:8: unknown field `paht`, expected one of `method`, `path`",
        ),
        (
            "{\"routes\": [\n {\"path\": \"/\", \"responses\": [{}, {\"status\": 99}]}]}",
            "(f:2:2): reply 2: a status is 200",
        ),
        (
            r#"{"routes": [{"path": "/", "responses": [{"failure": "dns"}]}]}"#,
            "`network` or `timeout`",
        ),
        (r#"{"routes": [{"path": "/", "responses": [{"delayMs": 600001}]}]}"#, "\"maxDelayMs\""),
    ];
    for (text, message) in cases {
        fails(Script::from_json(text, "f"), InvalidScript, message);
    }
}

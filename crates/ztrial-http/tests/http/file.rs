//! Scripts as JSON.

use serde_json::json;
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

#[tokio::test]
async fn a_file_can_spell_every_byte() {
    use base64::Engine;
    let all = Vec::from_iter(0..=255_u8);
    let encoded = base64::engine::general_purpose::STANDARD.encode(&all);
    let wrapped = format!("{}\r\n{}", &encoded[..76], encoded[76..].trim_end_matches('='));
    let file = json!({"requestTimeoutMs": null, "routes": [{
        "method": "*", "path": "/{name}", "match": {"bodyBase64": "AP8="},
        "responses": [
            {"bodyBase64": encoded}, {"bodyBase64": wrapped}, {"bodyFile": "all.bin"},
            {"chunks": [{"dataBase64": encoded}]},
        ],
    }]});
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("all.bin"), &all).unwrap();
    std::fs::write(directory.path().join("routes.json"), file.to_string()).unwrap();
    let fake = Fake::replay(directory.path().join("routes.json")).unwrap();
    for _ in 0..4 {
        let response = client().build().unwrap().put(fake.url("/a")).body(vec![0, 255]).send();
        assert_eq!(response.await.unwrap().bytes().await.unwrap(), all);
    }
}

#[tokio::test]
async fn each_condition_of_a_file_is_held_to() {
    let conditions = json!({
        "pathRegex": "^/b", "headerRegex": {"x": "y"}, "withoutHeaders": ["z"],
        "queryRegex": {"q": "r"}, "form": {"a": "1"}, "formIncludes": {"b": "2"},
        "formRegex": {"c": "3"}, "multipart": [{"name": "d", "fileName": "e", "body": "f"}],
        "multipartIncludes": [{"name": "g", "contentType": "h/i"}], "bodyRegex": "j",
    });
    for (key, value) in conditions.as_object().unwrap() {
        let route =
            json!({"method": "POST", "path": "/a", "match": {key: value}, "responses": [{}]});
        let fake = start(Script::from_json(&json!({"routes": [route]}).to_string(), "f").unwrap());
        let request = Request::post("/a").header("z", "1").body(String::new()).unwrap();
        fails(fake.fetch(request).await, UnhandledRequest, "");
        assert!(fake.finish().is_err(), "{key}");
    }
}

#[test]
fn a_bad_body_is_refused() {
    for (response, message) in [
        (json!({"bodyBase64": "a-b!"}), "this is not base64"),
        (json!({"bodyFile": "missing.bin"}), "reply 1: cannot read some/missing.bin"),
        (json!({"bodyFile": "/dev/zero"}), "/dev/zero is not a file"),
        (json!({"bodyFile": std::env::current_exe().unwrap()}), "\"maxResponseBytes\""),
        (json!({"body": "a", "bodyBase64": "YQ=="}), "one body"),
        (json!({"chunks": [{}]}), "one of \"data\" and \"dataBase64\""),
        (json!({"webSocket": [], "status": 200}), "has no \"status\""),
    ] {
        let file = json!({"routes": [{"path": "/", "responses": [response]}]});
        fails(Script::from_json(&file.to_string(), "some/f"), InvalidScript, message);
    }
}

/// The item that is repeated is itself invalid, so a reader that got to it would say so.
#[test]
fn a_list_past_its_limit_is_refused_before_its_items_are_read() {
    let list = |count: usize| format!("[{}0]", "0,".repeat(count - 1));
    let route = |keys: String| format!(r#"[{{"path": "/", {keys}}}]"#);
    let reply = |keys: String| route(format!(r#""responses": [{{{keys}}}]"#));
    let names = format!(r#"{{"{}": "a"}}"#, "n".repeat(257));
    for (routes, message) in [
        (list(129), "f:1:12: a fake has at most 128 routes"),
        (route(format!(r#""responses": {}"#, list(129))), "1 to 128 replies"),
        (reply(format!(r#""chunks": {}"#, list(6000))), "at most 1024 chunks"),
        (reply(format!(r#""cookies": {}"#, list(6000))), "and 64 headers"),
        (reply(format!(r#""headers": {names}"#)), "a name has at most 256 bytes"),
        (reply(format!(r#""webSocket": {}"#, list(1_000_000))), "at most 1000000 values"),
        (route(format!(r#""responses": [{{}}], "match": {}"#, list(1_000_000))), "1000000 values"),
    ] {
        fails(
            Script::from_json(&format!(r#"{{"routes": {routes}}}"#), "f"),
            InvalidScript,
            message,
        );
    }
    let long_body = reply(format!(r#""json": {}"#, list(6000)));
    drop(Script::from_json(&format!(r#"{{"routes": {long_body}}}"#), "f").unwrap());
}

#[tokio::test]
async fn the_recorded_sample_replays() {
    let path =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/formats/routes-v1-recorded.json");
    let fake = Fake::replay(path).unwrap();
    let login = fake.fetch(post("/login", r#"{"password": "any"}"#)).await.unwrap();
    assert_eq!(login.headers()["location"], "https://fake.test/me");
    assert_eq!(login.headers()["set-cookie"], "sid=ZTRIAL_MASKED; Path=/");
    let signed_in = Request::get("/me").header("cookie", "sid=any").body(String::new()).unwrap();
    assert_eq!(
        fake.fetch(signed_in).await.unwrap().into_body().text().await.unwrap(),
        r#"{"name":"Ada"}"#
    );
    assert_eq!(fake.get("/me").await.unwrap().status(), 401);
}

//! Routes, replies and counts, in process.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tower_service::Service;
use ztrial_http::ErrorCode::*;
use ztrial_http::ServerEvent;

use crate::*;

#[tokio::test]
async fn replies_come_in_order_and_then_run_out() {
    let route = root(Reply::status(500)).reply(Reply::status(500)).reply(Reply::ok());
    let fake = start(route);
    for status in [500, 500, 200] {
        assert_eq!(fake.get("https://fake.test/").await.unwrap().status(), status);
    }
    fake.assert_done();
    fails(fake.get("/").await, UnhandledRequest, "no reply left after 3");
    let seen = fake.diagnostics();
    assert_eq!((seen.completed, seen.unexpected, seen.cancelled), (4, 1, 0));
    fails(fake.finish(), ExpectationFailed, "no route accepted GET /");
}

#[tokio::test]
async fn a_route_is_exact() {
    let fake = start(Route::get("/a?x=1&y=2").reply(Reply::ok()));
    for uri in
        ["/a", "/a?y=2&x=1", "/A?x=1&y=2", "/a/?x=1&y=2", "http://fake.test/a?x=1&y=2", "a b"]
    {
        fails(fake.get(uri).await, UnhandledRequest, "");
    }
    fails(fake.fetch(post("/a?x=1&y=2", "")).await, UnhandledRequest, "wanted GET, got POST");
    fake.get("https://FAKE.test:443/a?x=1&y=2").await.unwrap();
    assert_eq!(fake.diagnostics().unexpected, 7);
    assert!(fake.finish().is_err());
}

#[tokio::test]
async fn expected_calls_are_exact_or_a_range() {
    let cases = [
        (root(Reply::ok()).reply(Reply::ok()), 1, Some("wanted 2, got 1")),
        (root(Reply::ok()).reply(Reply::ok()).expect_calls(1), 1, None),
        (root(Reply::ok()).expect_calls(0), 1, Some("wanted 0, got 1")),
        (root(Reply::ok()).repeat(), 0, Some("wanted at least 1, got 0")),
        (root(Reply::ok()).repeat(), 300, None),
        (root(Reply::ok()).repeat().expect_calls_in(1..3), 3, Some("wanted 1 to 2, got 3")),
        (root(Reply::ok()).expect_calls_in(..), 0, None),
    ];
    for (route, calls, complaint) in cases {
        let fake = start(route);
        for _ in 0..calls {
            fake.get("/").await.unwrap();
        }
        match complaint {
            Some(text) => drop(fails(fake.finish(), ExpectationFailed, text)),
            None => fake.finish().unwrap(),
        }
    }
}

#[tokio::test]
async fn chunks_are_exact_and_a_cut_fails_only_the_next_read() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..200 {
        let chunks: Vec<Vec<u8>> = (0..random.usize(..6))
            .map(|_| (0..random.usize(..9)).map(|_| random.u8(..)).collect())
            .collect();
        let cut = random.bool().then(|| random.usize(..=chunks.len()));
        let reply = chunks.iter().cloned().fold(Reply::ok(), Reply::chunk);
        let fake = start(root(cut.into_iter().fold(reply, Reply::cut_after)));
        let mut body = fake.get("/").await.unwrap().into_body();
        for chunk in &chunks[..cut.unwrap_or(chunks.len())] {
            assert_eq!(body.chunk().await.unwrap().unwrap(), chunk);
        }
        assert_eq!(
            body.chunk().await.map_err(|it| it.code()),
            cut.map_or(Ok(None), |_| Err(ScriptedStreamFailure))
        );
        let seen = fake.diagnostics();
        assert_eq!((seen.active_requests, seen.completed, seen.cancelled), (0, 1, 0));
    }
}

#[tokio::test]
async fn dropping_a_body_or_a_request_cancels_it() {
    let endings = Arc::new(Mutex::new(Vec::new()));
    let log = endings.clone();
    let fake = patient(root(Reply::ok().chunk("a").chunk("b")).reply(Reply::stall()))
        .observe(move |exchange| log.lock().unwrap().push(exchange.to_string()))
        .start()
        .unwrap();
    let mut body = fake.get("/").await.unwrap().into_body();
    body.chunk().await.unwrap();
    assert_eq!((fake.diagnostics().active_requests, fake.diagnostics().active_streams), (1, 1));
    drop(body);
    assert!(tokio::time::timeout(MS, fake.get("/")).await.is_err());
    let seen = fake.diagnostics();
    assert_eq!(
        (seen.active_requests, seen.active_streams, seen.completed, seen.cancelled),
        (0, 0, 2, 1)
    );
    let cancelled = "READER_CANCELLED: the caller dropped it";
    assert_eq!(
        *endings.lock().unwrap(),
        [format!("GET / -> 200 {cancelled}"), format!("GET / -> {cancelled}")]
    );
}

#[tokio::test]
async fn a_network_failure_uses_its_step() {
    let fake = start(root(Reply::network_failure()).reply(Reply::ok()));
    let error = fails(fake.get("/").await, ScriptedNetworkFailure, "");
    assert!(error.to_string().starts_with("HTTP fake failed (SCRIPTED_NETWORK_FAILURE)"));
    fake.get("/").await.unwrap();
    fake.finish().unwrap();
}

#[tokio::test]
async fn the_client_is_a_service_with_a_body_that_other_clients_can_wrap() {
    let fake = start(
        Route::post("/")
            .reply(Reply::status(201).json(json!({"id": 7})).cookie("a=1").cookie("b=2")),
    );
    let response = tokio::spawn(fake.client().call(post("/", "x"))).await.unwrap().unwrap();
    assert_eq!(response.headers()["content-type"], "application/json");
    assert_eq!(response.headers().get_all("set-cookie").iter().count(), 2);
    let response = reqwest::Response::from(response.map(reqwest::Body::wrap));
    assert_eq!(
        (response.status().as_u16(), &*response.text().await.unwrap()),
        (201, r#"{"id":7}"#)
    );
}

#[tokio::test]
async fn matchers_choose_among_routes_of_one_path() {
    let on = || Route::post("/");
    let routes = [
        on().query([("b", "x y"), ("a", "1")]),
        on().query_includes("page", "2"),
        on().json(json!({"n": 1, "id": 9_007_199_254_740_993_u64})),
        on().json_includes(json!({"user": {"tags": [{"k": 0.1_f32}]}})),
        on().body("plain"),
        on().body_includes("needle"),
        on().matching("the body has 3 bytes", |request| request.body().len() == 3),
    ];
    let fake = start(routes.map(|route| route.reply(Reply::ok()).repeat()));
    let cases = [
        ("/?a=1&b=x+y", "", Some(0)),
        ("/?b=x%20y&a=1", "", Some(0)),
        ("/?a=1&b=x+y&c=", "", None),
        ("/?z=1&page=2", "", Some(1)),
        ("/", r#"{ "id": 9007199254740993, "n": 1.0 }"#, Some(2)),
        ("/", r#"{"id": 9007199254740992, "n": 1}"#, None),
        ("/", r#"{"id": 9007199254740993, "n": 1, "more": 1}"#, None),
        ("/", &json!({"user": {"tags": [{"k": 0.1_f32, "v": 2}], "age": 3}}).to_string(), Some(3)),
        ("/", r#"{"user": {"tags": []}}"#, None),
        ("/", "plain", Some(4)),
        ("/", "a needle here", Some(5)),
        ("/", "abc", Some(6)),
    ];
    for (uri, body, route) in cases {
        let taken =
            fake.fetch(post(uri, body)).await.ok().map(|_| fake.calls().last().unwrap().route);
        assert_eq!(taken, route, "{uri} {body}");
    }
    assert!(fake.finish().is_err());
}

#[tokio::test]
async fn content_is_kept_only_on_request() {
    let echo = || Route::post("/").reply_with(|request| Reply::ok().body(request.body().clone()));
    let request = || {
        Request::post("/").header("authorization", "s3cret-value").body("hi".to_owned()).unwrap()
    };
    let quiet = start(echo());
    assert_eq!(quiet.fetch(request()).await.unwrap().into_body().text().await.unwrap(), "hi");
    assert_eq!(format!("{:?}", quiet.calls()), "[Call { route: 0, method: POST, at: 0ns }]");
    fails(quiet.requests(), InvalidScript, "Script::capture");

    let keeping = patient(echo()).capture().start().unwrap();
    keeping.fetch(request()).await.unwrap();
    let kept = keeping.requests().unwrap();
    assert_eq!(
        (kept[0].headers()["authorization"].as_bytes(), &kept[0].body()[..]),
        (&b"s3cret-value"[..], &b"hi"[..])
    );
    assert!(!format!("{kept:?}").contains("s3cret"));
}

#[tokio::test]
async fn a_closure_that_goes_wrong_fails_the_check() {
    let cases = [
        (Route::get("/").reply_with(|_| panic!("no stock")), "panicked: no stock"),
        (Route::get("/").reply_with(|_| Reply::status(99)), "computed an invalid reply"),
        (root(Reply::ok()).matching("never", |_| panic!("bad matcher")), "panicked: bad matcher"),
    ];
    for (route, text) in cases {
        let fake = start(route);
        fails(fake.get("/").await, InvalidScript, text);
        fails(fake.finish(), ExpectationFailed, text);
    }
}

#[tokio::test]
async fn a_request_body_that_breaks_uses_no_reply() {
    let source = start(root(Reply::ok().chunk("a").cut_after(1)));
    let fake = start(Route::post("/").reply(Reply::ok()));
    let broken = source.get("/").await.unwrap().into_body();
    fails(
        fake.fetch(Request::post("/").body(broken).unwrap()).await,
        RequestBodyFailed,
        "broke off",
    );
    let whole = Request::post("/").body(String::new()).unwrap();
    assert_eq!(fake.fetch(whole).await.unwrap().status(), 200);
}

#[test]
fn an_event_cannot_break_out_of_its_frame() {
    let event = ServerEvent::new("a\r\n\nevent: forged\rb").name("x\ndata: y").id("7").retry(HOUR);
    assert_eq!(
        event.to_string(),
        "event: x data: y\nid: 7\nretry: 3600000\ndata: a\ndata: \ndata: event: forged\ndata: b\n\n"
    );
}

#[test]
fn unsafe_replies_are_refused() {
    for name in ["Connection", "transfer-encoding", "content-length", "upgrade"] {
        refused(root(Reply::ok().header(name, "1")), "the fake itself sets");
    }
    refused(root(Reply::ok().header("set-cookie", "a=1")), "Reply::cookie");
    refused(root(Reply::ok().header("x", "a\r\nx-forged: 1")), "line break");
    refused(root(Reply::ok().cookie("a=1\n")), "line break");
    refused(root(Reply::ok().header("x y", "1")), "not a header name");
    for to in
        ["https://other.example/", "//other.example", "/\\other.example", "/\t/other.example", ""]
    {
        refused(root(Reply::status(302).header("Location", to)), "stays on the fake");
    }
    drop(start(root(Reply::status(302).header("location", "/next?a=1")).expect_calls(0)));
    for status in [199, 600] {
        refused(root(Reply::status(status)), "200 to 599");
    }
    for status in [204, 205, 304] {
        refused(root(Reply::status(status).chunk("x")), "has no body");
    }
    refused(root(Reply::ok().body("a").chunk("b")), "one body, or chunks");
    refused(root(Reply::ok().chunk("a").body("b")), "one body, or chunks");
    refused(root(Reply::ok().chunk("a").cut_after(2)), "reply 1: the body cannot stop after 2");
}

#[test]
fn routes_that_could_never_match_are_refused() {
    for path in ["", "a", "//a", "/a b", "/a#b", "/é", "/a/../b", "/%2E", "/a\\b", "/a?", "/\n"] {
        refused(Route::get(path).reply(Reply::ok()), "scripts.rs:");
    }
    for method in ["get", "", "ABCDEFGHIJKLMNOPQ"] {
        refused(Route::new(method, "/").reply(Reply::ok()), "capital letters");
    }
    refused(Route::get("/"), "1 to 128 replies");
    refused([root(Reply::ok()), root(Reply::ok())], "it repeats GET /");
    refused(Route::get("/?a=1").query_includes("b", "2").reply(Reply::ok()), "not both");
    refused(root(Reply::ok()).expect_calls_in(..0), "is empty");
    for origin in
        ["https://a.test/", "https://A.test", "https://a.test:443", "ftp://a.test", "a.test"]
    {
        refused(Script::new().origin(origin), "`Script::origin`");
    }
}

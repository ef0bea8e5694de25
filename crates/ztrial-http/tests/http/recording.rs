//! Recording and replaying, with another fake as the real service.

use std::io::{Read, Write};
use std::path::PathBuf;

use reqwest::blocking::multipart::{Form, Part};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::json;
use ztrial_http::ErrorCode::*;
use ztrial_http::{FakeServer, Recording};

use crate::*;

struct Tape {
    path: PathBuf,
    _directory: tempfile::TempDir,
}

impl Tape {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { path: directory.path().join("new/api.json"), _directory: directory }
    }

    fn record(&self, service: &FakeServer) -> FakeServer {
        Fake::record(&self.path, service.base_url()).unwrap()
    }

    fn replay(&self) -> FakeServer {
        Fake::replay(&self.path).unwrap()
    }

    fn text(&self) -> String {
        std::fs::read_to_string(&self.path).unwrap()
    }
}

fn plain_client() -> Client {
    Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// All that a client sees, but for the date and the fake's port.
fn seen(request: RequestBuilder, fake: &FakeServer) -> String {
    let response = request.send().unwrap();
    let headers = response.headers().iter().filter(|(name, _)| *name != "date");
    let mut lines = Vec::from_iter(headers.map(|(name, value)| format!("{name}: {value:?}")));
    lines.sort();
    let status = response.status();
    let text = format!("{status} {lines:?} {}", response.bytes().unwrap().escape_ascii());
    text.replace(fake.base_url(), "FAKE")
}

#[test]
fn a_replay_gives_what_the_service_gave() {
    let (tape, service) = (Tape::new(), Fake::serve(Script::new()).unwrap());
    let own = service.base_url();
    let exact = r#"{"z":1.50,"a":12345678901234567890123,"author":"Ada"}"#;
    let json =
        |text: &str| Reply::ok().header("content-type", "application/json").body(text.to_owned());
    for route in [
        Route::get("/items?b=2&a=1").reply(json("[]")).reply(json(exact)),
        Route::post("/items").reply(Reply::status(201).location(format!("{own}/items/7"))).repeat(),
        Route::get("/pretty").reply(json(&format!("{{\n  \"next\": \"{own}/pretty?page=2\"\n}}"))),
        Route::get("/bytes")
            .reply(Reply::ok().header("x", "1").header("x", "2").body(vec![0, 255])),
        Route::head("/bytes").reply(Reply::ok().body(vec![0, 255])),
        Route::get("/cached").header("if-none-match", "\"1\"").reply(Reply::status(304)),
        Route::get("/cached").reply(Reply::ok().header("etag", "\"1\"").body("fresh")),
        Route::get("/away").reply(Reply::status(302).location("https://elsewhere.test/")),
        Route::get("/events").reply(Reply::events(["one", "two"])),
    ] {
        service.add(route).unwrap();
    }
    let session = |fake: &FakeServer| {
        let client = plain_client();
        let (get, post) = (|path| client.get(fake.url(path)), || client.post(fake.url("/items")));
        let file = Part::bytes(vec![0, 1, 255]).file_name("a.bin");
        let requests = [
            get("/items?b=2&a=1"),
            post().body(r#"{"name": "tea"}"#),
            post().form(&[("name", "green tea")]),
            post().multipart(Form::new().text("name", "tea").part("file", file)),
            post().body(vec![0, 255]),
            post(),
            get("/items?b=2&a=1"),
            get("/pretty"),
            get("/bytes"),
            client.head(fake.url("/bytes")),
            get("/cached"),
            get("/cached").header("if-none-match", "\"1\""),
            get("/away"),
            get("/events"),
        ];
        requests.map(|request| seen(request, fake))
    };
    let recording = tape.record(&service);
    let live = session(&recording);
    recording.finish().unwrap();
    service.finish().unwrap();
    assert!(
        live[1].contains("FAKE/items/7") && live[7].contains("FAKE/pretty?page=2"),
        "{live:#?}"
    );
    assert!(live[6].ends_with(&exact.as_bytes().escape_ascii().to_string()), "{live:#?}");

    let replay = tape.replay();
    assert_eq!(session(&replay), live);
    replay.finish().unwrap();
}

#[test]
fn no_credential_reaches_the_file_and_any_other_fits_in_its_place() {
    let tape = Tape::new();
    let login = Reply::ok()
        .cookie("sid=SECRET-cookie; Domain=api.test; Expires=Fri, 01 Jan 2027 00:00:00 GMT; Path=/")
        .header("x-csrf-token", "SECRET-csrf")
        .json(json!({"access_token": "SECRET/token", "token_type": "Bearer", "session": {"id": "SECRET-id"}}));
    let echo = json!({
        "you sent": ["SECRET/token", "SECRET-password"],
        "link": "https://cdn.test/a?X-Amz-Signature=SECRET-signed&size=2",
        "proof": "eyJSECRET.eyJSECRET.SECRET",
        "license": "SECRET-own-name",
        "pin": "on the map",
        "tokens": {"access": "SECRET-nested", "type": "on the label"},
        "session_id": 9_876_543_210_u64,
        "wrapped": json!({"passcode": "SECRET-wrapped"}).to_string(),
    });
    let form = Reply::ok().header("content-type", "text/plain");
    let service = Fake::serve([
        Route::post("/login").reply(login).repeat(),
        Route::get("/me/{token}").any_query().reply(Reply::ok().json(echo)),
        Route::get("/form").reply(form.body("refresh_token=SECRET-form&scope=all")),
        Route::get("/bytes").reply(Reply::ok().body(&b"\0SECRET/token"[..])),
        Route::get("/events").reply(Reply::events([r#"{"secret": "SECRET-event"}"#])),
    ]);
    let session = |fake: &FakeServer, secret: &str| {
        let client = plain_client();
        let (get, post) =
            (|path: &str| client.get(fake.url(path)), || client.post(fake.url("/login")));
        let password = format!("{secret}-password");
        let requests = [
            post().basic_auth("ada", Some(&password)),
            post().body(json!({"user": "ada", "password": password, "otp": 123_456}).to_string()),
            post().form(&[("user", "ada"), ("client_secret", &format!("{secret}-client"))]),
            post().multipart(Form::new().text("api_key", format!("{secret}-part"))),
            get(&format!("/me/{secret}%2Ftoken?key={secret}-query&page=1"))
                .bearer_auth(format!("{secret}/token"))
                .header("cookie", format!("sid={secret}-cookie")),
            get("/form"),
            get("/bytes"),
            get("/events"),
        ];
        requests.map(|request| seen(request, fake))
    };
    let service = service.unwrap();
    let recording = Recording::new(&tape.path, service.base_url()).mask("License").keep("pin");
    let recording = Script::new().record(recording).serve().unwrap();
    let live = session(&recording, "SECRET");
    recording.finish().unwrap();
    assert!(live[0].contains("SECRET/token") && !live[0].contains("Domain"), "{}", live[0]);

    let file = tape.text();
    // The last two are in base64: the Basic credentials, and the binary body.
    for secret in
        ["SECRET", "123456", "9876543210", "YWRhOlNFQ1JFVC1wYXNzd29yZA", "AFNFQ1JFVC90b2tlbg"]
    {
        assert!(!file.contains(secret), "{secret} is in {file}");
    }
    for kept in [
        "\"sid=ZTRIAL_MASKED; Path=/\"",
        "Bearer ZTRIAL_MASKED",
        "on the map",
        "on the label",
        "\"session_id\":0",
        "&size=2",
        "scope=all",
    ] {
        assert!(file.contains(kept), "{kept} is not in {file}");
    }
    let replay = tape.replay();
    let replayed = session(&replay, "another");
    assert!(
        replayed.iter().all(|it| it.starts_with("200") && !it.contains("SECRET")),
        "{replayed:#?}"
    );
}

#[test]
fn a_request_that_was_not_recorded_fails_with_the_nearest_miss() {
    let tape = Tape::new();
    let service = Fake::serve([
        Route::get("/me").without_header("authorization").reply(Reply::status(401)),
        Route::get("/me").reply(Reply::ok()),
        Route::post("/orders").reply(Reply::status(201)),
    ]);
    let (service, client) = (service.unwrap(), plain_client());
    let recording = tape.record(&service);
    client.get(recording.url("/me")).send().unwrap();
    client.get(recording.url("/me")).bearer_auth("one").send().unwrap();
    client.post(recording.url("/orders")).body(r#"{"tea": 2}"#).send().unwrap();
    recording.finish().unwrap();

    let replay = tape.replay();
    let status = |request: RequestBuilder| request.send().unwrap().status();
    assert_eq!(status(client.get(replay.url("/me")).bearer_auth("two")), 200);
    assert_eq!(status(client.get(replay.url("/me"))), 401);
    assert_eq!(status(client.post(replay.url("/orders")).body(r#"{"tea": 3}"#)), 500);
    assert_eq!(status(client.get(replay.url("/you"))), 500);
    let error = fails(replay.finish(), ExpectationFailed, "-   \"tea\": 2\n        +   \"tea\": 3");
    assert!(error.detail().contains("path: wanted /me, got /you"), "{error}");
    // The service is still up, and has had no further request.
    service.finish().unwrap();
}

#[test]
fn only_the_one_origin_is_ever_reached() {
    let (tape, bystander) = (Tape::new(), Fake::serve(Script::new()).unwrap());
    let redirect = Reply::status(302).location(bystander.url("/"));
    let service = Fake::serve(Route::get("/{*path}").reply(redirect).repeat()).unwrap();
    let other = bystander.address();
    let ask = |fake: &FakeServer, line: &str| {
        let mut socket = std::net::TcpStream::connect(fake.address()).unwrap();
        write!(socket, "{line} HTTP/1.1\r\nhost: {other}\r\n\r\n").unwrap();
        let mut start = [0; 12];
        socket.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    let lines = [format!("GET http://{other}/a"), format!("GET //{other}/b"), "GET /{c}".into()];
    let recording = tape.record(&service);
    assert_eq!(lines.each_ref().map(|line| ask(&recording, line)), ["302"; 3]);
    assert_eq!(ask(&recording, &format!("CONNECT {other}")), "502");
    fails(recording.finish(), ExpectationFailed, "the fake is not a proxy");

    let replay = tape.replay();
    assert_eq!(lines.each_ref().map(|line| ask(&replay, line)), ["302"; 3]);
    assert_eq!(bystander.diagnostics().completed, 0);
}

#[tokio::test]
async fn a_stream_that_never_ends_is_passed_on_and_replayed_as_far_as_it_went() {
    let tape = Tape::new();
    let service = Fake::serve(root(Reply::events(["one"]).stall_after(1))).unwrap();
    for open in [Tape::record, |tape: &Tape, _: &FakeServer| tape.replay()] {
        let fake = open(&tape, &service);
        let mut body = fake.get("/").await.unwrap().into_body();
        assert_eq!(body.chunk().await.unwrap().unwrap(), "data: one\n\n");
        assert!(tokio::time::timeout(10 * MS, body.chunk()).await.is_err());
        fake.finish().unwrap();
    }
}

#[tokio::test]
async fn what_cannot_be_recorded_fails_and_loses_no_file() {
    let tape = Tape::new();
    let zipped = Reply::ok().header("content-encoding", "gzip").body("x");
    let service =
        Fake::serve(root(Reply::ok()).reply(zipped).reply(Reply::network_failure())).unwrap();
    let first = tape.record(&service);
    first.get("/").await.unwrap();
    first.finish().unwrap();
    let recorded = tape.text();

    let second = tape.record(&service);
    fails(second.get("/").await, RecordingFailed, "the body is compressed");
    fails(second.get("/").await, RecordingFailed, "cannot record GET / from http://127.0.0.1");
    fails(second.add(root(Reply::ok())), InvalidScript, "no routes of its own");
    fails(second.finish(), ExpectationFailed, "nothing was recorded");
    assert_eq!(tape.text(), recorded);

    let written = r#"{"routes": [{"path": "/", "responses": [{}]}]}"#;
    std::fs::write(&tape.path, written).unwrap();
    fails(Fake::record(&tape.path, service.base_url()), RecordingFailed, "is not a recording");
    assert_eq!(tape.text(), written);
    fails(Fake::record(tape.path.join("a"), service.base_url()), RecordingFailed, "cannot write");
    assert_eq!(std::fs::read_dir(tape.path.with_file_name("")).unwrap().count(), 1);
}

#[test]
fn the_url_is_an_origin() {
    for (url, cause) in [
        ("127.0.0.1:1", "should look like"),
        ("ftp://127.0.0.1:1", "should look like"),
        ("http://127.0.0.1:1/v1", "give only the origin, http://127.0.0.1:1,"),
        ("http://127.0.0.1:99999", "its port"),
        ("http://ada:SECRET@127.0.0.1:1", "leave out the user"),
    ] {
        let error = fails(Fake::record(Tape::new().path, url), InvalidScript, cause);
        assert!(!error.to_string().contains("SECRET"));
    }
}

#[test]
fn a_link_that_the_client_sends_back_is_the_services_own_again() {
    let (tape, service) = (Tape::new(), Fake::serve(Script::new()).unwrap());
    let link = service.url("/items/7");
    let (start, end) = link.split_at(9);
    let stream =
        Reply::ok().header("content-type", "text/event-stream").chunk(format!("data: {start}"));
    service.add(root(stream.chunk_after(20 * MS, format!("{end}\n\n")))).unwrap();
    let echo = Route::post("/").query([("from", &link)]).json(json!({"parent": link}));
    service.add(echo.reply(Reply::status(201))).unwrap();
    for open in [Tape::record, |tape: &Tape, _: &FakeServer| tape.replay()] {
        let (fake, client) = (open(&tape, &service), plain_client());
        let link = fake.url("/items/7");
        assert_eq!(
            client.get(fake.url("/")).send().unwrap().text().unwrap(),
            format!("data: {link}\n\n")
        );
        let request = client.post(fake.url("/")).query(&[("from", &link)]);
        assert_eq!(request.body(json!({"parent": link}).to_string()).send().unwrap().status(), 201);
        fake.finish().unwrap();
    }
}

#[tokio::test]
async fn a_request_that_the_client_gave_up_on_replays_as_a_stall() {
    let tape = Tape::new();
    let service =
        Fake::serve(Route::get("/").any_query().reply(Reply::stall()).reply(Reply::ok())).unwrap();
    let (log, logged) = std::sync::mpsc::channel();
    let recording =
        Script::new().record(Recording::new(&tape.path, service.base_url()).mask("license"));
    let recording =
        recording.observe(move |it| log.send(it.target.clone()).unwrap()).serve().unwrap();
    tokio::select! {
        _ = recording.get("/?license=L1") => panic!("the service does not answer"),
        () = eventually("the service has the request", || service.calls().len() == 1) => {}
    }
    recording.get("/?license=L1").await.unwrap();
    recording.finish().unwrap();
    assert_eq!(logged.recv().unwrap(), "/?license=[hidden]");

    let replay = tape.replay();
    assert!(tokio::time::timeout(10 * MS, replay.get("/?license=L2")).await.is_err());
    assert_eq!(replay.get("/?license=L2").await.unwrap().status(), 200);
}

//! The contract of a ZeruxJS application.

mod application;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use ztrial_contract::{Envelope, Inventory, Sweep, Target};
use ztrial_schema::{RunSummary, Status};

use self::application::Application;
use crate::{assert_told, listen, named, service, sweep};

const DOCUMENT: &str = "openapi: 3.1.0
x-ztrial: {auth: false, rateLimit: false}
paths:
  /health: {get: {x-ztrial: {role: health}}}
  /debug: {get: {x-ztrial: {role: diagnostics, auth: true}}}
  /rpc: {post: {}}
  /events: {get: {}}
  /graphql: {post: {x-ztrial: {body: {query: '{ broken }'}}}}
  /news: {get: {x-ztrial: {role: cached}}}
  /greeting: {get: {}}
  /me: {get: {x-ztrial: {auth: true}}}
  /notes: {post: {requestBody: {content: {application/json: {schema: {type: object}}}}}}
  /form: {post: {x-ztrial: {role: form-action, csrf: true, body: {_csrf: right, title: a}}}}";

async fn run(fault: &'static str) -> RunSummary {
    let (router, _) = service(move |request| Application { request, fault }.answer());
    let sweep = sweep(DOCUMENT, router).envelope(Envelope::ZeruxJs).header("cookie", "s=1");
    sweep.allow_writes(true).run().await.unwrap()
}

#[tokio::test]
async fn a_correct_application_passes_every_check() {
    let summary = run("").await;
    assert_eq!(summary.counts().passed, summary.counts().total(), "{summary:#?}");
    assert_eq!(
        named(&summary, Status::Passed).iter().filter(|it| it.starts_with("zeruxjs")).count(),
        11
    );
}

#[tokio::test]
async fn each_rule_has_a_check() {
    for (fault, endpoint, text) in [
        ("stack", "POST /notes", "no stack"),
        ("stack in words", "POST /notes", "no stack"),
        ("public greeting", "GET /greeting", "must not be `public`"),
        ("id", "POST /notes", "not come from the client"),
        ("code", "POST /notes", "must be BAD_REQUEST"),
        ("json", "POST /notes", "malformed JSON must get 400"),
        ("size", "POST /notes", "must get 413"),
        ("404", "GET /ztrial-no-such-path", "must get 404"),
        ("code", "GET /ztrial-no-such-path", "must be NOT_FOUND"),
        ("health", "GET /health", "no-store"),
        ("open", "GET /debug", "a stranger must get 403"),
        ("proxy", "POST /rpc", "a forwarded request must be refused"),
        ("listed origin", "POST /rpc", "not listed must be refused"),
        ("past deadline", "POST /rpc", "must get 408"),
        ("malformed deadline", "POST /rpc", "must get 400"),
        ("any deadline", "POST /rpc", "in the future must get 200"),
        ("stream", "GET /events", "no-store, no-transform"),
        ("media", "POST /form", "must get 415"),
        ("origin", "POST /form", "another origin"),
        ("session", "POST /form", "without its session"),
        ("303", "POST /form", "must get 303"),
        ("repeated", "POST /form", "a repeated field"),
        ("form fields", "POST /form", "more than 64 fields"),
        ("form bytes", "POST /form", "more than 32768 bytes"),
        ("json failure", "POST /form", "in HTML"),
        ("vary", "GET /news", "Cache-Control and Vary"),
        ("tag", "GET /news", "SHA-256"),
        ("any tag", "GET /news", "must not get 304"),
        ("public", "GET /me", "must not be `public`"),
        ("get", "POST /graphql", "by GET must get 400 or 403"),
        ("batch", "POST /graphql", "a batch"),
        ("multipart", "POST /graphql", "multipart"),
        ("graphql cache", "POST /graphql", "no-store"),
        ("graphql stack", "POST /graphql", "no stack"),
        ("graphql sql", "POST /graphql", "no SQL"),
        ("graphql input", "POST /graphql", "repeat the input"),
        ("field error", "POST /graphql", "must get 200"),
    ] {
        assert_told(&run(fault).await, &format!("zeruxjs > {endpoint}"), "failed", text);
    }
    assert_told(&run("token").await, "csrf > POST /form", "failed", "no CSRF token");
}

#[tokio::test]
async fn a_body_after_head_is_seen_on_the_wire() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let careless = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n")
                && let Ok(byte) = stream.read_u8().await
            {
                head.push(byte);
            }
            let _ = stream
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\nhi")
                .await;
        }
    });
    for (url, status) in [
        (listen(service(|_| "hi").0).await, "passed"),
        (careless, "failed: HEAD must give no body"),
    ] {
        let sweep =
            Sweep::new(Inventory::from_endpoints("- GET /a").unwrap(), Target::url(&url).unwrap());
        let sweep = sweep.envelope(Envelope::ZeruxJs).timeout(std::time::Duration::from_secs(60));
        assert_told(
            &sweep.matching("zeruxjs > GET /a").run().await.unwrap(),
            "zeruxjs > GET /a",
            status,
            "",
        );
    }
}

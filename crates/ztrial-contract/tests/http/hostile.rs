//! Servers that stall, never end, vanish or point elsewhere.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::routing::get;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use tokio::io::AsyncReadExt;
use ztrial_contract::{Inventory, Sweep, Target};
use ztrial_schema::Status;

use crate::{assert_told, listen, named, service};

fn sweep(paths: &[&str], target: Target) -> Sweep {
    let list: String = paths.iter().map(|path| format!("- GET {path}\n")).collect();
    Sweep::new(Inventory::from_endpoints(&list).unwrap(), target)
        .layers(["contract"])
        .timeout(Duration::from_secs(60))
}

#[tokio::test]
async fn a_deadline_and_a_size_cover_the_body() {
    let chunks = |size: usize| stream::repeat(Ok::<_, Infallible>(vec![b' '; size]));
    let stalled = move || Body::from_stream(chunks(1).take(1).chain(stream::pending()));
    let router = axum::Router::new()
        .route("/silent", get(std::future::pending::<()>))
        .route("/stalled", get(async move || stalled()))
        .route("/endless", get(async move || Body::from_stream(chunks(65_536))))
        .route("/events", get(async move || ([("content-type", "text/event-stream")], stalled())));
    for target in [Target::url(&listen(router.clone()).await).unwrap(), Target::service(router)] {
        let slow = sweep(&["/silent", "/stalled"], target.clone())
            .timeout(Duration::from_secs(1))
            .run()
            .await
            .unwrap();
        for row in ["contract > GET /silent", "contract > GET /stalled"] {
            assert_told(&slow, row, "failed", "no whole answer within 1s");
        }
        let long = sweep(&["/endless", "/events"], target).run().await.unwrap();
        assert_told(&long, "contract > GET /endless", "failed", "goes on past 8388608 bytes");
        assert_told(&long, "contract > GET /events", "passed", "");
    }
}

#[tokio::test]
async fn a_server_that_exits_fails_that_check_and_leaves_the_rest_unavailable() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let target = Target::url(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(async move {
        let mut stream = listener.accept().await.unwrap().0;
        while stream.read(&mut [0]).await.unwrap() == 0 {
            stream = listener.accept().await.unwrap().0;
        }
        drop(listener);
    });
    let summary = sweep(&["/a", "/b"], target.clone()).run().await.unwrap();
    assert_told(&summary, "contract > GET /a", "failed", "broke off");
    assert_told(&summary, "contract > GET /b", "environment-unavailable", "cannot connect");
}

#[tokio::test]
async fn a_panic_and_a_missing_route_fail() {
    let (router, _) = service(|request| {
        assert!(request.uri() != "/panic", "boom");
        StatusCode::NOT_FOUND
    });
    let summary =
        sweep(&["/panic", "/gone", "/items/{id}"], Target::service(router)).run().await.unwrap();
    assert_told(&summary, "contract > GET /panic", "failed", "the service panicked: boom");
    assert_told(&summary, "contract > GET /gone", "failed", "does not have this endpoint");
    assert_told(&summary, "contract > GET /items/{id}", "skipped", "(404)");
}

#[tokio::test]
async fn nothing_leads_a_request_away_from_the_target() {
    let (other, strayed) = service(|_| "{}");
    let other = listen(other).await;
    let location = other.clone();
    let (router, log) = service(move |request| match request.uri().path() {
        "/base/moved" => (StatusCode::FOUND, [("location", location.clone())], "{}"),
        _ => (StatusCode::OK, [("content-type", "application/json".into())], "{}"),
    });
    let document = serde_json::json!({"openapi": "3.1.0", "servers": [{"url": other}], "paths": {
        "/moved": {"get": {}},
        "/{a}/{b}": {"delete": {}},
        format!("//{}", &other[7..]): {"get": {}},
        "/far": {"get": {"responses": {"200": {"content": {"*/*": {"schema": {"$ref": format!("{other}/s")}}}}}}},
    }});
    let target = Target::url(&format!("{}/base/", listen(router).await)).unwrap();
    let sweep = Sweep::new(Inventory::from_openapi(&document.to_string()).unwrap(), target);
    let summary = sweep.timeout(Duration::from_secs(60)).run().await.unwrap();
    assert_told(&summary, "contract > GET /moved", "skipped", "redirects are not followed");
    assert_told(&summary, "contract > GET /far", "environment-unavailable", "another document");
    assert_eq!((named(&summary, Status::Failed).len(), strayed.lock().unwrap().len()), (0, 0));
    for request in log.lock().unwrap().iter() {
        let path = request.uri().path();
        assert!(
            path.starts_with("/base/")
                && (request.method() == "GET" || path.matches('/').count() == 3),
            "{path}"
        );
    }
}

//! Sweeps of services whose faults can be switched on.

mod answers;
mod composition;
mod hostile;
mod inventories;
mod layers;
mod limits;
mod luckystack;
mod options;
mod reach;
mod references;
mod requests;
mod shop;
mod shrinking;
mod strict;
mod zeruxjs;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use ztrial_contract::{Inventory, Sweep, Target};
use ztrial_schema::{RunSummary, Status, TestResult};

type Seen = http::Request<Bytes>;
type Log = Arc<Mutex<Vec<Seen>>>;

/// A service that is one function of the whole request, and the requests that it got.
fn service<R: IntoResponse>(answer: impl Fn(&Seen) -> R + Send + Sync + 'static) -> (Router, Log) {
    let (log, answer) = (Log::default(), Arc::new(answer));
    let kept = log.clone();
    let handler = async move |request: Request| -> Response {
        let (head, body) = request.into_parts();
        let request = Seen::from_parts(head, axum::body::to_bytes(body, usize::MAX).await.unwrap());
        kept.lock().unwrap().push(request.clone());
        answer(&request).into_response()
    };
    (Router::new().fallback(handler), log)
}

/// A sweep of `router` by an OpenAPI document, with time to spare on a busy machine.
fn sweep(document: &str, router: Router) -> Sweep {
    let inventory = Inventory::from_openapi(document).unwrap();
    Sweep::new(inventory, Target::service(router)).timeout(std::time::Duration::from_secs(60))
}

/// The valid request for a document's first endpoint.
async fn first_request(document: &str) -> Seen {
    let (router, log) = service(|_| ());
    let _ = sweep(document, router).layers(["contract"]).run().await.unwrap();
    log.lock().unwrap().remove(0)
}

/// A document whose one operation takes and gives `schema`.
fn posting(version: &str, schema: &Value, schemas: &Value) -> String {
    let content = json!({"content": {"application/json": {"schema": schema}}});
    let paths = json!({"/a": {"post": {"requestBody": content, "responses": {"200": content}}}});
    json!({"openapi": version, "paths": paths, "components": {"schemas": schemas}}).to_string()
}

/// What the first `contract` row says of an answer with this content.
async fn judged(document: &str, content_type: &str, body: impl ToString) -> String {
    let answer = ([("content-type", content_type.to_owned())], body.to_string());
    let (router, _) = service(move |_| answer.clone());
    let summary = sweep(document, router).layers(["contract"]).run().await.unwrap();
    told(&summary, summary.results()[0].name())
}

/// Each answer gets a row that starts with `passed`, or else is red and holds the given text.
async fn assert_judged(document: &str, cases: &[(Value, &str)]) {
    for (answer, expected) in cases {
        let told = judged(document, "application/json", answer).await;
        let is_red = told.starts_with("failed") || told.starts_with("environment-unavailable");
        assert!(
            told.contains(expected) && is_red != expected.starts_with("passed"),
            "{answer} gave {told} by {document}"
        );
    }
}

async fn listen(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

fn header<'a>(request: &'a Seen, name: &str) -> &'a str {
    request.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

fn named(summary: &RunSummary, status: Status) -> Vec<&str> {
    summary.results().iter().filter(|row| row.status() == status).map(TestResult::name).collect()
}

/// A row as `STATUS: REASON OR ERROR`.
#[track_caller]
fn told(summary: &RunSummary, name: &str) -> String {
    let row = summary.results().iter().find(|row| row.name() == name);
    let row = row.unwrap_or_else(|| panic!("no row {name} in {summary:#?}"));
    format!(
        "{}: {}",
        row.status(),
        row.error().map(|it| it.message()).or(row.reason()).unwrap_or_default()
    )
}

#[track_caller]
fn assert_told(summary: &RunSummary, name: &str, status: &str, text: &str) {
    let told = told(summary, name);
    assert!(told.starts_with(status) && told.contains(text), "{name} is {told}");
}

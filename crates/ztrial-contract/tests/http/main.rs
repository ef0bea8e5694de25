//! Sweeps of services whose faults can be switched on.

mod envelopes;
mod hostile;
mod inventories;
mod layers;
mod options;
mod shop;

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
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

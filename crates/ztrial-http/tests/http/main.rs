//! Fakes, used through their public API and by real clients.

mod clock;
mod delegation;
mod file;
mod limits;
mod loopback;
mod matching;
mod misses;
mod ordinary_clients;
mod outside_clients;
mod ownership;
#[cfg(feature = "record")]
mod recording;
mod scripts;
mod semantics;
mod serving;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "websocket")]
mod websocket;
mod wrong_clients;

use std::time::{Duration, Instant};

use ztrial_http::http::Request;
use ztrial_http::{Error, ErrorCode, Fake, Reply, Route, Script};
use ztrial_schema::{BoxFuture, Cleanup, CleanupStack, Deadline, Scope, ScopeClosed};

const MS: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

/// A script whose deadlines a busy machine cannot reach.
fn patient(script: impl Into<Script>) -> Script {
    script.into().lifetime(120_000 * MS).request_timeout(60_000 * MS)
}

fn start(script: impl Into<Script>) -> Fake {
    patient(script).start().unwrap()
}

/// `GET /`, once.
fn root(reply: Reply) -> Route {
    Route::get("/").reply(reply)
}

fn post(uri: &str, body: impl Into<String>) -> Request<String> {
    Request::post(uri).body(body.into()).unwrap()
}

fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy()
}

fn blocking_client() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().build().unwrap()
}

#[track_caller]
fn fails<T>(result: Result<T, Error>, code: ErrorCode, text: &str) -> Error {
    let Err(error) = result else { panic!("wanted {code}") };
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(text), "{text:?} is not in:\n{error}");
    error
}

#[track_caller]
fn refused(script: impl Into<Script>, text: &str) {
    fails(Fake::start(script), ErrorCode::InvalidScript, text);
}

async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        tokio::time::sleep(MS).await;
    }
}

/// Stands in for a ztrial test.
#[derive(Default)]
struct Test {
    cleanups: CleanupStack,
    deadline: Option<Deadline>,
}

impl Test {
    fn limited_to(limit: Duration) -> Self {
        Self { deadline: Some(Deadline::new(limit)), ..Self::default() }
    }
}

impl Scope for Test {
    fn register(&self, cleanup: Cleanup) -> Result<(), ScopeClosed> {
        self.cleanups.push(cleanup)
    }

    fn cancelled(&self) -> BoxFuture<()> {
        Box::pin(std::future::pending())
    }

    fn deadline(&self) -> Option<Deadline> {
        self.deadline.clone()
    }
}

//! Posts a sweep's summary somewhere.

use std::fmt;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use ztrial_schema::{RunSummary, TestResult};

use super::headers::Headers;
use super::transport::{Bounds, Streaming, Target};
use crate::error::Error;

/// Where the totals and the rows go once a sweep ends, without failure text. It has one try of 10 s,
/// and its failure is a warning.
#[derive(Clone)]
pub struct Webhook {
    target: Target,
    headers: Headers,
}

impl Webhook {
    /// Takes a URL on any host, and a bearer token if it needs one.
    pub fn new(url: &str, bearer_token: Option<&str>) -> Result<Self, Error> {
        let mut headers = Headers::default();
        headers.add("content-type", "application/json")?;
        bearer_token
            .iter()
            .try_for_each(|it| headers.add("authorization", &format!("Bearer {it}")))?;
        Ok(Self { target: Target::remote(url)?, headers })
    }

    pub(super) fn is_unencrypted(&self) -> bool {
        !self.target.is_loopback() && self.target.origin().starts_with("http:")
    }

    pub(super) async fn post(&self, summary: &RunSummary) -> Result<(), String> {
        let row = |row: &TestResult| {
            json!({
                "name": row.name(), "status": row.status().as_str(), "reason": row.reason(),
                "proof": row.proof(), "durationMs": row.duration().get(),
                "httpStatus": row.http_status(), "errorCode": row.error_code(), "metadata": row.metadata(),
            })
        };
        let counts = summary.counts();
        let body = json!({
            "version": 1, "total": counts.total(), "passed": counts.passed, "failed": counts.failed,
            "skipped": counts.skipped, "unavailable": counts.unavailable,
            "results": summary.results().iter().map(row).collect::<Value>(),
        });
        let mut request =
            self.target.request_to_itself(body.to_string().into()).map_err(|it| it.to_string())?;
        (*request.method_mut(), *request.headers_mut()) = (Method::POST, self.headers.all());
        let bounds =
            Bounds { time: Duration::from_secs(10), bytes: 1 << 20, streaming: Streaming::Never };
        let status = self.target.send(request, bounds).await.map_err(|it| it.to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status}")) }
    }
}

/// The path of a webhook's URL is often its secret.
impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Webhook").field(&self.target.origin()).finish()
    }
}

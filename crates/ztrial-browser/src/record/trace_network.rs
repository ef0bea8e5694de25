//! A trace's requests, which the viewer reads as the entries of an HTTP Archive.

use std::time::Instant;

use serde_json::{Value, json};

use super::exchange::{Exchange, Head};
use crate::model::network::{Headers, header};

/// The name and the length of the file that holds a response's body.
pub(super) struct Body {
    pub(super) file: String,
    pub(super) length: usize,
}

/// Times are counted from `start`.
pub(super) fn entry(exchange: &Exchange, body: Option<&Body>, start: Instant) -> Value {
    let (request, progress) = (&exchange.request, exchange.progress.borrow().clone());
    let millis =
        |from: Instant, to: Instant| to.saturating_duration_since(from).as_secs_f64() * 1e3;
    let time = progress.ended.map_or(-1.0, |ended| millis(exchange.started, ended));
    let query = url::Url::parse(&request.url).map(|url| url.query_pairs().into_owned().collect());
    let mut entry = json!({
        "startedDateTime": humantime::format_rfc3339_millis(exchange.date).to_string(),
        "_monotonicTime": millis(start, exchange.started),
        "time": time,
        "request": {
            "method": request.method, "url": request.url, "httpVersion": "", "cookies": [],
            "headers": pairs(&request.headers), "queryString": pairs(&query.unwrap_or_default()),
            "headersSize": -1, "bodySize": request.body.len(),
        },
        "response": response(progress.head.as_ref(), body),
        "cache": {},
        "timings": {"send": -1, "wait": -1, "receive": -1},
    });
    if !request.body.is_empty() {
        let (kind, text) = (request.header("content-type"), String::from_utf8_lossy(&request.body));
        entry["request"]["postData"] =
            json!({"mimeType": kind.unwrap_or(""), "text": text, "params": []});
    }
    if let Some(failure) = progress.failure {
        entry["response"]["_failureText"] = failure.into();
    }
    json!({"type": "resource-snapshot", "snapshot": entry})
}

fn response(head: Option<&Head>, body: Option<&Body>) -> Value {
    let headers = head.map(|head| head.headers.clone()).unwrap_or_default();
    let size = body.map_or(json!(-1), |body| body.length.into());
    let mut content =
        json!({"size": size, "mimeType": header(&headers, "content-type").unwrap_or("x-unknown")});
    if let Some(body) = body {
        content["_sha1"] = body.file.as_str().into();
    }
    json!({
        "status": head.map_or(-1, |head| head.status.into()), "statusText": "", "httpVersion": "",
        "cookies": [], "headers": pairs(&headers), "content": content,
        "redirectURL": header(&headers, "location").unwrap_or(""),
        "headersSize": -1, "bodySize": size,
    })
}

fn pairs(pairs: &Headers) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

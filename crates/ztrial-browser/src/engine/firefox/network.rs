//! Tells a listener of requests, and carries out its verdicts.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::driver::{Event, Listener, Verdict, unsupported};
use crate::error::Result;
use crate::model::network::{Headers, Request};
use crate::protocol::json::{from_base64, items, status, text, to_base64};
use crate::protocol::rpc::Rpc;

/// Takes in an event of the tab with the ID `tab`, or of one of its frames.
pub(super) fn follow(listener: &dyn Listener, tab: &str, method: &str, params: &Value) {
    let id = text(&params["request"]["request"]).to_owned();
    listener.hear(match method {
        "network.beforeRequestSent" => {
            let loads_tab = params["navigation"].is_string() && params["context"] == tab;
            let document_of = loads_tab.then(|| tab.into());
            Event::Request { id, request: request_of(&params["request"]), document_of }
        }
        "network.responseStarted" => {
            let response = &params["response"];
            let headers = headers_of(&response["headers"]);
            Event::Response { id, status: status(&response["status"]), headers }
        }
        "network.responseCompleted" => Event::Finished { id },
        "network.fetchError" => {
            let reason = text(&params["errorText"]).to_owned();
            Event::Failed { id, was_cancelled: reason == "NS_BINDING_ABORTED", reason }
        }
        _ => return,
    });
}

/// Lets a held request go. Without a `listener`, it is held only for the sake of another context.
pub(super) async fn resolve(rpc: Arc<Rpc>, listener: Option<Arc<dyn Listener>>, held: Value) {
    let (id, mut request) = (text(&held["request"]), request_of(&held));
    let verdict = match listener {
        Some(listener) => {
            if held["bodySize"].as_u64().is_some_and(|size| size > 0) {
                request.body = body(&rpc, id, "request").await.unwrap_or_default();
            }
            match listener.decide(request.clone()).await {
                // The browser has a command for it, but then drops the new headers and the response.
                Verdict::Change(changed) if changed.url != request.url => {
                    listener.hear(Event::Fault(unsupported("firefox", "changing a request's URL")));
                    Verdict::Fail
                }
                verdict => verdict,
            }
        }
        None => Verdict::Pass,
    };
    let send = |(method, mut params): (&str, Value)| {
        params["request"] = id.into();
        rpc.call(None, method, params)
    };
    if send(command_for(verdict, &request)).await.is_err() {
        // Or a request whose verdict the browser refuses would hang.
        drop(send(command_for(Verdict::Fail, &request)));
    }
}

fn command_for(verdict: Verdict, original: &Request) -> (&'static str, Value) {
    let bytes = |body: &[u8]| json!({"type": "base64", "value": to_base64(body)});
    match verdict {
        Verdict::Pass => ("network.continueRequest", json!({})),
        Verdict::Change(mut changed) => {
            let mut params = json!({"method": changed.method});
            if changed.body != original.body {
                params["body"] = bytes(&changed.body);
                let length = changed.body.len().to_string();
                changed = changed.with_header("content-length", length);
            }
            params["headers"] = entries(&changed.headers);
            ("network.continueRequest", params)
        }
        Verdict::Answer(stub) => {
            let params = json!({
                "statusCode": stub.status, "reasonPhrase": stub.reason_phrase(),
                "headers": entries(&stub.headers), "body": bytes(&stub.body),
            });
            ("network.provideResponse", params)
        }
        Verdict::Fail => ("network.failRequest", json!({})),
    }
}

/// `of` is `request` or `response`.
pub(super) async fn body(rpc: &Rpc, id: &str, of: &str) -> Result<Vec<u8>> {
    let reply = rpc.call(None, "network.getData", json!({"request": id, "dataType": of})).await?;
    bytes_of(&reply["bytes"])
}

fn request_of(request: &Value) -> Request {
    let url = text(&request["url"]).split('#').next().unwrap_or_default();
    let headers = headers_of(&request["headers"]);
    Request { headers, ..Request::new(text(&request["method"]), url) }
}

fn headers_of(headers: &Value) -> Headers {
    let pair = |header: &Value| (text(&header["name"]).into(), string_of(&header["value"]));
    items(headers).iter().map(pair).collect()
}

pub(super) fn entries(headers: &[(String, String)]) -> Value {
    let entry =
        |(name, value): &_| json!({"name": name, "value": {"type": "string", "value": value}});
    headers.iter().map(entry).collect()
}

/// A `BytesValue` as text.
pub(super) fn string_of(value: &Value) -> String {
    String::from_utf8_lossy(&bytes_of(value).unwrap_or_default()).into_owned()
}

fn bytes_of(value: &Value) -> Result<Vec<u8>> {
    match value["type"] == "base64" {
        true => from_base64(&value["value"]),
        false => Ok(text(&value["value"]).into()),
    }
}

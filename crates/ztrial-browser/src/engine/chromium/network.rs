//! Tells a listener of requests, and carries out its verdicts.

use std::sync::Arc;

use serde_json::{Value, json};

use super::frames::is_for_document;
use super::settings::Command;
use crate::driver::{Event, Listener, Verdict};
use crate::model::network::{Headers, Request};
use crate::protocol::cdp::Cdp;
use crate::protocol::json::{from_base64, items, status, text, to_base64};

/// Takes in an event of a session. `tab` is the ID of the tab that it belongs to.
pub(super) fn follow(
    cdp: &Cdp,
    listener: &Arc<dyn Listener>,
    tab: Option<&str>,
    method: &str,
    params: &Value,
) {
    let id = || text(&params["requestId"]).to_owned();
    let tell_response = |response: &Value| {
        let (status, headers) = (status(&response["status"]), headers_of(&response["headers"]));
        listener.hear(Event::Response { id: id(), status, headers });
    };
    match method {
        "Network.requestWillBeSent" => {
            if let Some(redirect) = params.get("redirectResponse") {
                tell_response(redirect);
                listener.hear(Event::Finished { id: id() });
            }
            let loads = |tab: &&str| is_for_document(params) && params["frameId"] == *tab;
            let document_of = tab.filter(loads).map(Into::into);
            let request = request_of(&params["request"]);
            listener.hear(Event::Request { id: id(), request, document_of });
        }
        "Network.responseReceived" => tell_response(&params["response"]),
        "Network.loadingFinished" => listener.hear(Event::Finished { id: id() }),
        "Network.loadingFailed" => {
            let cors = params["corsErrorStatus"]["corsError"].as_str();
            let detail = cors.or(params["blockedReason"].as_str());
            let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
            let reason = format!("{}{detail}", text(&params["errorText"]));
            let was_cancelled = params["canceled"] == true;
            listener.hear(Event::Failed { id: id(), reason, was_cancelled });
        }
        "Fetch.requestPaused" => {
            let request = request_of(&params["request"]);
            tokio::spawn(resolve(cdp.clone(), Arc::clone(listener), id(), request));
        }
        _ => {}
    }
}

async fn resolve(cdp: Cdp, listener: Arc<dyn Listener>, id: String, request: Request) {
    let send = |(method, mut params): Command| {
        params["requestId"] = id.as_str().into();
        cdp.call(method, params)
    };
    let verdict = listener.decide(request.clone()).await;
    if send(command_for(verdict, &request)).await.is_err() {
        // Or a request whose verdict the browser refuses would hang.
        drop(send(command_for(Verdict::Fail, &request)));
    }
}

fn command_for(verdict: Verdict, original: &Request) -> Command {
    match verdict {
        Verdict::Pass => ("Fetch.continueRequest", json!({})),
        Verdict::Change(changed) => {
            let mut params =
                json!({"method": changed.method, "headers": entries(&changed.headers)});
            if changed.url != original.url {
                params["url"] = changed.url.into();
            }
            if changed.body != original.body {
                params["postData"] = to_base64(&changed.body).into();
            }
            ("Fetch.continueRequest", params)
        }
        Verdict::Answer(stub) => {
            let params = json!({
                "responseCode": stub.status, "responsePhrase": stub.reason_phrase(),
                "responseHeaders": entries(&stub.headers), "body": to_base64(&stub.body),
            });
            ("Fetch.fulfillRequest", params)
        }
        Verdict::Fail => ("Fetch.failRequest", json!({"errorReason": "Failed"})),
    }
}

fn request_of(request: &Value) -> Request {
    let parts = items(&request["postDataEntries"]).iter();
    Request {
        headers: headers_of(&request["headers"]),
        body: parts.flat_map(|part| from_base64(&part["bytes"]).unwrap_or_default()).collect(),
        ..Request::new(text(&request["method"]), text(&request["url"]))
    }
}

/// A header that came several times has its values on lines of their own.
fn headers_of(headers: &Value) -> Headers {
    let pairs = headers.as_object().into_iter().flatten().flat_map(|(name, values)| {
        text(values).split('\n').map(move |value| (name.clone(), value.to_owned()))
    });
    pairs.collect()
}

fn entries(headers: &Headers) -> Value {
    headers.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

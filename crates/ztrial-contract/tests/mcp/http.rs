//! Streamable HTTP, against a server that insists on each of the transport's rules.

use std::sync::{Arc, Mutex};

use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::any;
use axum::{Json, Router};
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use ztrial_contract::Error;
use ztrial_contract::mcp::{Client, Server};

use crate::notes::{FIXTURES, Notes};
use crate::routes::{VERSIONS, matrix};
use crate::{assert_one_trouble, troubles};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    Json,
    Events,
    /// It closes each stream before the answer, which a GET then fetches.
    Polling,
    CrashesOnPrompts,
    SendsJunk,
}

#[derive(Default)]
struct State {
    held_back: Vec<Value>,
    is_session_ended: bool,
}

async fn listen(notes: Notes, manner: Manner) -> (Server, Arc<Mutex<State>>) {
    let state = Arc::<Mutex<State>>::default();
    let shared = state.clone();
    let handler = async move |method: Method, headers: HeaderMap, body: String| {
        let request = serde_json::from_str(&body).unwrap_or_default();
        match refusal(notes, &headers, &request) {
            Some(status) => (status, format!("{headers:?}")).into_response(),
            None => answer(notes, manner, &method, &request, &mut shared.lock().unwrap()),
        }
    };
    // As Starlette serves a mounted application.
    let router =
        Router::new().route("/mcp", any(Redirect::temporary("/mcp/"))).route("/mcp/", any(handler));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    (Server::url(&url).unwrap(), state)
}

fn refusal(notes: Notes, headers: &HeaderMap, request: &Value) -> Option<StatusCode> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
    if header("authorization") != Some("Bearer s3cr3t") {
        return Some(StatusCode::UNAUTHORIZED);
    }
    let params = &request["params"];
    let keeps_the_rules = match notes.is_stateless() {
        true => {
            let shelf = params["arguments"]["shelf"].is_string().then_some("=?base64?IEE=?=");
            header("mcp-method") == request["method"].as_str()
                && header("mcp-name") == params["name"].as_str().or(params["uri"].as_str())
                && (header("mcp-param-shelf") == shelf || params["arguments"]["shelf"].is_number())
        }
        false if request["method"] == "initialize" => return None,
        false => header("mcp-session-id") == Some("s-1"),
    };
    let takes_both = header("accept") == Some("application/json, text/event-stream");
    let is_sound =
        keeps_the_rules && takes_both && header("mcp-protocol-version") == Some(notes.version);
    (!is_sound).then_some(StatusCode::BAD_REQUEST)
}

fn answer(
    notes: Notes,
    manner: Manner,
    method: &Method,
    request: &Value,
    state: &mut State,
) -> Response {
    let events = |messages: &[Value]| -> String {
        messages.iter().map(|it| format!(": alive\r\ndata: {it}\r\n\r\n")).collect()
    };
    let stream = |text: String| ([("content-type", "text/event-stream")], text).into_response();
    state.is_session_ended |= method == Method::DELETE;
    let messages = notes.take(request);
    let response = match (manner, messages.last()) {
        _ if method == Method::GET => stream(events(&std::mem::take(&mut state.held_back))),
        (_, None) => StatusCode::ACCEPTED.into_response(),
        (Manner::CrashesOnPrompts, _) if request["method"] == "prompts/get" => {
            (StatusCode::INTERNAL_SERVER_ERROR, "boom").into_response()
        }
        (Manner::Events, _) => stream(events(&messages)),
        (Manner::SendsJunk, _) => stream(events(&[json!("hello")]) + &events(&messages)),
        (Manner::Polling, _) if request["method"] != "initialize" => {
            state.held_back = messages;
            stream("id: 1\nretry: 1\ndata:\n\n".into())
        }
        (_, Some(answer)) if answer["error"].is_object() => {
            (StatusCode::BAD_REQUEST, Json(answer)).into_response()
        }
        (_, Some(answer)) => Json(answer).into_response(),
    };
    ([("mcp-session-id", "s-1")], response).into_response()
}

fn signed_in(server: Server) -> Server {
    server.header("Authorization", "Bearer s3cr3t").unwrap()
}

#[tokio::test]
async fn the_matrix_passes_in_every_version_and_manner() {
    for version in &VERSIONS[1..] {
        let notes = Notes { version, fault: "" };
        for manner in [Manner::Json, Manner::Events]
            .into_iter()
            .chain((!notes.is_stateless()).then_some(Manner::Polling))
        {
            let (server, state) = listen(notes, manner).await;
            let summary = matrix(signed_in(server), FIXTURES).run().await;
            assert_eq!(troubles(&summary), [""; 0], "{version}, {manner:?}");
            assert_eq!(
                (summary.counts().passed, summary.results()[0].proof()),
                (17, Some("network"))
            );
            assert_eq!(state.lock().unwrap().is_session_ended, !notes.is_stateless());
        }
    }
}

#[tokio::test]
async fn a_fault_of_the_transport_fails_its_check() {
    let notes = Notes { version: "2025-11-25", fault: "" };
    for (manner, row, text) in [
        (Manner::CrashesOnPrompts, "prompt:review > sweep", "it answered 500"),
        (Manner::SendsJunk, "server > framing", "hello"),
    ] {
        assert_one_trouble(
            &matrix(signed_in(listen(notes, manner).await.0), FIXTURES).run().await,
            row,
            text,
        );
    }
}

#[tokio::test]
async fn a_server_that_is_shut_or_far_is_not_green() {
    let (server, _) = listen(Notes { version: "2025-11-25", fault: "" }, Manner::Json).await;
    let summary =
        matrix(server.header("Authorization", "Bearer wr0ng").unwrap(), FIXTURES).run().await;
    assert_one_trouble(&summary, "server > handshake", "it answered 401");
    assert!(troubles(&summary)[0].contains("***") && !troubles(&summary)[0].contains("wr0ng"));
    assert!(matches!(Server::url("http://192.0.2.1/mcp"), Err(Error::NotLoopback(_))));
}

#[tokio::test]
async fn a_single_call_has_the_headers_that_its_tool_asks_for() {
    let (server, _) = listen(Notes { version: "2026-07-28", fault: "" }, Manner::Events).await;
    let mut client = Client::connect(signed_in(server)).await.unwrap();
    client
        .call_tool("add", json!({"note": {"title": "Tea"}, "shelf": " A"}))
        .await
        .unwrap()
        .assert_success();
}

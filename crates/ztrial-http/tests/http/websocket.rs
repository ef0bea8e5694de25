//! WebSocket scripts, with tokio-tungstenite as the client.

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};
use ztrial_http::ErrorCode::*;
use ztrial_http::{Conversation, FakeServer, TestClock};

use crate::*;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

async fn open(conversation: Conversation) -> (FakeServer, Socket) {
    let fake = Fake::serve(root(Reply::websocket(conversation))).unwrap();
    let (socket, _) = connect_async(fake.websocket_url("/")).await.unwrap();
    (fake, socket)
}

fn closing(code: u16, reason: &'static str) -> Message {
    Message::Close(Some(CloseFrame { code: code.into(), reason: Utf8Bytes::from_static(reason) }))
}

#[tokio::test]
async fn a_script_runs_from_the_handshake_to_the_close() {
    let conversation = Conversation::new()
        .send("hello")
        .expect_json_includes(json!({"subscribe": "tea"}))
        .wait(HOUR)
        .send_json(json!({"tea": 350}))
        .expect_binary(vec![0, 255])
        .expect_regex("^ack")
        .send_binary(vec![1, 2])
        .close(4000, "bye");
    let reply = Reply::websocket(conversation).header("sec-websocket-protocol", "prices");
    let clock = TestClock::new();
    let route = Route::get("/feed/{market}").reply(reply);
    let fake = Script::from(route).clock(clock.clone()).serve().unwrap();
    let mut request = fake.websocket_url("/feed/eu").into_client_request().unwrap();
    request.headers_mut().insert("sec-websocket-protocol", "prices".parse().unwrap());
    let (mut socket, _) = connect_async(request).await.unwrap();

    assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("hello"));
    socket.send(Message::Ping("p".into())).await.unwrap();
    assert_eq!(socket.next().await.unwrap().unwrap(), Message::Pong("p".into()));
    socket.send(Message::text(r#"{"id": 1, "subscribe": "tea"}"#)).await.unwrap();
    clock.advance(clock.asleep().await.unwrap());
    assert_eq!(socket.next().await.unwrap().unwrap(), Message::text(r#"{"tea":350}"#));
    assert_eq!(fake.diagnostics().sockets, 1);
    socket.send(Message::binary(vec![0, 255])).await.unwrap();
    socket.send(Message::text("ack 1")).await.unwrap();
    let rest: Vec<_> = socket.map(Result::unwrap).collect().await;
    assert_eq!(rest, [Message::binary(vec![1, 2]), closing(4000, "bye")]);
}

#[tokio::test]
async fn a_wrong_message_fails_the_check_and_closes_the_socket() {
    for (message, text) in [
        (
            Message::text("pang"),
            "did not expect message 1\n    body: differs from line 1, column 2",
        ),
        (Message::binary("ping"), "wanted text, got binary"),
    ] {
        let (fake, mut socket) = open(Conversation::new().expect("ping").send("pong")).await;
        socket.send(message).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), closing(1008, "UNHANDLED_REQUEST"));
        fails(fake.finish(), ExpectationFailed, text);
    }
}

#[tokio::test]
async fn the_last_message_counts_though_nobody_waits_for_it() {
    for _ in 0..20 {
        let (fake, mut socket) = open(Conversation::new().expect("bye")).await;
        socket.send(Message::text("bye")).await.unwrap();
        fake.finish().unwrap();

        let (fake, mut socket) = open(Conversation::new().wait(HOUR).send("late")).await;
        socket.send(Message::text("stray")).await.unwrap();
        fails(fake.finish(), ExpectationFailed, "wanted no more, got \"stray\"");
    }
}

#[tokio::test]
async fn a_message_that_never_comes_fails_the_check() {
    for leaves in [true, false] {
        let (fake, mut socket) = open(Conversation::new().expect("a").send("b").expect("c")).await;
        socket.send(Message::text("a")).await.unwrap();
        socket.next().await.unwrap().unwrap();
        let _kept = (!leaves).then_some(socket);
        fails(fake.finish(), ExpectationFailed, "): wanted 2, got 1");
    }
}

#[tokio::test]
async fn a_cut_is_an_error_after_the_messages_before_it() {
    let (_fake, mut socket) = open(Conversation::new().send("one").cut()).await;
    assert_eq!(socket.next().await.unwrap().unwrap(), Message::text("one"));
    socket.next().await.unwrap().unwrap_err();
}

#[tokio::test]
async fn a_message_past_a_default_limit_fails_the_check() {
    let fake = start(root(Reply::websocket(Conversation::new())));
    let (mut socket, _) = connect_async(fake.listen().unwrap().websocket_url("/")).await.unwrap();
    let _ = socket.send(Message::binary(vec![0; 65_537])).await;
    let _ = socket.next().await;
    fails(fake.finish(), ExpectationFailed, "a WebSocket ran into a default limit");
}

#[tokio::test]
async fn only_a_handshake_on_loopback_gets_a_websocket() {
    let fake = Fake::serve(root(Reply::websocket(Conversation::new())).repeat()).unwrap();
    fails(fake.get("/").await, UnhandledRequest, "needs a connection");
    assert_eq!(client().build().unwrap().get(fake.url("/")).send().await.unwrap().status(), 500);
    fails(fake.finish(), ExpectationFailed, "the request did not ask for one");

    let talk = Conversation::new;
    refused(root(Reply::websocket(talk().cut().send("a"))), "nothing follows");
    refused(root(Reply::websocket(talk().close(1006, ""))), "the code 1006");
    refused(root(Reply::websocket(talk().close(1000, "x".repeat(124)))), "123 bytes");
    refused(root(Reply::websocket(talk()).body("a")), "has no body");
}

#[tokio::test]
async fn a_file_holds_the_same_steps() {
    let file = json!({"defaultLimits": false, "routes": [{"path": "/", "responses": [{"webSocket": [
        {"expect": "a"}, {"expectBase64": "AP8="}, {"expectJson": [1]}, {"waitMs": 1},
        {"send": "b"}, {"sendBase64": "AQ=="}, {"sendJson": {"c": 1}}, {"close": {"code": 1000}},
    ]}]}]});
    let fake = Script::from_json(&format!("{file:#}"), "f").unwrap().serve().unwrap();
    let (mut socket, _) = connect_async(fake.websocket_url("/")).await.unwrap();
    for message in [Message::text("a"), Message::binary(vec![0, 255]), Message::text("[ 1 ]")] {
        socket.send(message).await.unwrap();
    }
    let got: Vec<_> = socket.map(Result::unwrap).collect().await;
    let json = Message::text(r#"{"c":1}"#);
    assert_eq!(got, [Message::text("b"), Message::binary(vec![1]), json, closing(1000, "")]);
}

//! Fakes on a socket, read by reqwest.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use reqwest::Version;
use ztrial_http::ErrorCode::*;
use ztrial_http::TestClock;

use crate::*;

fn both_versions() -> [(Version, reqwest::Client); 2] {
    let http2 = client().http2_prior_knowledge();
    [(Version::HTTP_11, client().build().unwrap()), (Version::HTTP_2, http2.build().unwrap())]
}

#[tokio::test]
async fn every_chunk_arrives_before_a_cut() {
    for (version, client) in both_versions() {
        // The last is more than socket buffers and flow control take at once.
        for size in [0, 3, 6 << 20] {
            let reply =
                Reply::ok().header("x-id", "7").chunk(vec![b'a'; size]).chunk(vec![b'b'; size]);
            let fake =
                patient(root(reply.cut_after(2))).max_response_bytes(16 << 20).start().unwrap();
            let mut response = client.get(fake.listen().unwrap().url("/")).send().await.unwrap();
            assert_eq!(
                (response.version(), response.headers()["x-id"].as_bytes()),
                (version, &b"7"[..])
            );
            tokio::time::sleep(60 * MS).await;
            let mut read = 0;
            while let Ok(chunk) = response.chunk().await {
                read += chunk.expect("the cut looked like an end").len();
            }
            assert_eq!(read, 2 * size, "{version:?}");
        }
    }
}

#[test]
fn a_blocking_client_reads_up_to_a_cut() {
    let fake = start(root(Reply::events(["one", "two"]).cut_after(2)));
    let mut response = blocking_client().get(fake.listen().unwrap().url("/")).send().unwrap();
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut read = Vec::new();
    response.read_to_end(&mut read).unwrap_err();
    assert_eq!(read, b"data: one\n\ndata: two\n\n");
}

#[test]
fn a_chunk_is_readable_before_the_next_is_sent() {
    let clock = TestClock::new();
    let fake = patient(root(Reply::ok().chunk("a").chunk_after(MS, "b")))
        .clock(clock.clone())
        .start()
        .unwrap();
    let mut response = blocking_client().get(fake.listen().unwrap().url("/")).send().unwrap();
    assert_eq!(response.read(&mut [0; 8]).unwrap(), 1);
    clock.advance(clock.asleep_blocking().unwrap());
    assert_eq!(std::io::read_to_string(response).unwrap(), "b");
}

#[test]
fn a_date_matches_with_its_comma() {
    let date = "Wed, 21 Oct 2015 07:28:00 GMT";
    let fake = start(root(Reply::status(304)).header("If-Modified-Since", date));
    let request =
        blocking_client().get(fake.listen().unwrap().url("/")).header("if-modified-since", date);
    assert_eq!(request.send().unwrap().status(), 304);
}

#[tokio::test]
async fn a_network_failure_drops_the_connection() {
    for (_, client) in both_versions() {
        let fake = start(root(Reply::ok()).reply(Reply::network_failure()));
        let url = fake.listen().unwrap().url("/");
        client.get(&url).send().await.unwrap();
        assert!(client.get(&url).send().await.unwrap_err().is_request());
        eventually("the socket is gone", || fake.diagnostics().sockets == 0).await;
    }
}

#[tokio::test]
async fn a_refusal_tells_the_client_only_its_code() {
    for (_, client) in both_versions() {
        let fake = start(Route::post("/").reply(Reply::ok()));
        let url = |path| fake.listen().unwrap().url(path);
        let crowded = (0..65).fold(client.post(url("/")), |it, n| it.header(format!("h{n}"), "1"));
        let cases = [
            (client.post(url("/private")), 500, "UNHANDLED_REQUEST", "HTTP fake request failed"),
            (
                client.post(url("/")).body(vec![0; 1 << 20]),
                413,
                "REQUEST_BODY_LIMIT",
                "HTTP fake request rejected",
            ),
            (crowded, 431, "REQUEST_HEADER_LIMIT", "HTTP fake request rejected"),
        ];
        for (request, status, code, text) in cases {
            let response = request.send().await.unwrap();
            assert_eq!(response.status(), status);
            assert_eq!(response.headers()["x-ztrial-error"], code);
            assert_eq!(response.text().await.unwrap(), text);
        }
        assert_eq!(
            client.post(url("/")).header("h", "v".repeat(16_400)).send().await.unwrap().status(),
            431
        );
        assert_eq!(fake.diagnostics().unexpected, 1);
        let error = fails(fake.finish(), ExpectationFailed, "default limit (REQUEST_BODY_LIMIT)");
        assert!(error.detail().contains("default limit (REQUEST_HEADER_LIMIT)"), "{error}");
    }
}

#[tokio::test]
async fn the_deadline_drops_a_stalled_request() {
    let fake =
        patient(root(Reply::stall()).expect_calls_in(..)).request_timeout(50 * MS).start().unwrap();
    let sent = client().build().unwrap().get(fake.listen().unwrap().url("/")).send().await;
    assert!(sent.unwrap_err().is_request());
}

#[tokio::test]
async fn a_client_that_leaves_cancels_its_request() {
    let (ended, mut endings) = tokio::sync::mpsc::unbounded_channel();
    let fake = patient(root(Reply::ok().chunk("a").stall_after(1)))
        .observe(move |exchange| ended.send(exchange.error.as_ref().map(Error::code)).unwrap())
        .start()
        .unwrap();
    let mut socket = TcpStream::connect(fake.listen().unwrap().address()).unwrap();
    socket.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
    socket.read_exact(&mut [0; 12]).unwrap();
    drop(socket);
    assert_eq!(endings.recv().await, Some(Some(ClientDisconnected)));
    assert_eq!(fake.diagnostics().cancelled, 1);
}

#[tokio::test]
async fn connections_are_limited() {
    let fake = patient(root(Reply::ok())).max_concurrent(1).start().unwrap();
    let address = fake.listen().unwrap().address();
    let _first = TcpStream::connect(address).unwrap();
    assert_eq!(TcpStream::connect(address).unwrap().read(&mut [0]).unwrap(), 0);
    assert_eq!(fake.diagnostics().sockets, 1);
    fails(fake.finish(), ExpectationFailed, "1 connections are already open");
}

#[test]
fn a_fake_has_one_port_and_a_taken_one_is_an_error() {
    let (fake, other) = (start(Script::new()), start(Script::new()));
    assert!(!fake.diagnostics().listening);
    let server = fake.listen().unwrap();
    assert_eq!(server.base_url(), format!("http://127.0.0.1:{}", server.address().port()));
    assert_eq!(fake.listen().unwrap(), server);
    assert!(fake.diagnostics().listening);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    fails(fake.listen_on(port), ListenFailed, "already listens");
    let error = fails(other.listen_on(port), ListenFailed, &port.to_string());
    let cause = std::error::Error::source(&error).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(cause.unwrap().kind(), std::io::ErrorKind::AddrInUse);
}

#[test]
fn a_closure_may_block_on_another_fake() {
    let inner = start(root(Reply::ok().body("inner")));
    let (outer, url) = (start(Script::new()), inner.listen().unwrap().url("/"));
    let relay = move || blocking_client().get(&url).send().unwrap().text().unwrap();
    outer.add(Route::get("/").reply_with(move |_| Reply::ok().body(relay()))).unwrap();
    let response = blocking_client().get(outer.listen().unwrap().url("/")).send().unwrap();
    assert_eq!(response.text().unwrap(), "inner");
}

#[tokio::test]
async fn ten_futures_on_one_thread_each_have_a_server() {
    let visit = async |n: u32| {
        let fake = start(root(Reply::ok().delay(MS).body(n.to_string())));
        let response = client().build().unwrap().get(fake.listen().unwrap().url("/")).send().await;
        assert_eq!(response.unwrap().text().await.unwrap(), n.to_string());
    };
    tokio::join!(
        visit(0),
        visit(1),
        visit(2),
        visit(3),
        visit(4),
        visit(5),
        visit(6),
        visit(7),
        visit(8),
        visit(9)
    );
}

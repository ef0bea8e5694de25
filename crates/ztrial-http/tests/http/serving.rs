//! `Fake::serve`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use ztrial_http::TestClock;
use ztrial_schema::set_current_scope;

use crate::*;

#[test]
fn it_has_room_for_large_bodies_and_many_routes() {
    let large = vec![7; 20 << 20];
    let echo = Route::post("/").reply_with(|request| Reply::ok().body(request.body().clone()));
    let others = (0..500).map(|n| Route::get(format!("/{n}")).reply(Reply::ok()).expect_calls(0));
    let fake = Fake::serve(Script::from_iter(others).route(echo)).unwrap();
    let request = blocking_client().post(fake.url("/")).header("cookie", "c".repeat(20_000));
    let response = request.timeout(HOUR).body(large.clone()).send().unwrap();
    assert!(response.bytes().unwrap() == large);
}

#[tokio::test]
async fn it_takes_hundreds_of_clients_and_any_number_of_calls() {
    let waiting = Route::get("/wait").reply(Reply::ok().chunk("a").stall_after(1)).repeat();
    let fake = Fake::serve([waiting.expect_calls(300), root(Reply::ok()).repeat()]).unwrap();
    let sockets = (0..300).map(|_| {
        let mut socket = TcpStream::connect(fake.address()).unwrap();
        socket.write_all(b"GET /wait HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
        socket
    });
    let mut sockets = Vec::from_iter(sockets);
    for socket in &mut sockets {
        let mut start = [0; 12];
        socket.read_exact(&mut start).unwrap();
        assert_eq!(&start, b"HTTP/1.1 200");
    }
    for _ in 0..5000 {
        fake.get("/").await.unwrap();
    }
    assert_eq!(fake.diagnostics().active_requests, 300);
}

#[tokio::test]
async fn it_has_no_clock_but_those_that_the_script_sets() {
    let clock = TestClock::new();
    let slow = Script::from(root(Reply::ok().delay(HOUR))).clock(clock.clone()).serve().unwrap();
    let request = tokio::spawn(client().build().unwrap().get(slow.url("/")).send());
    let delay = clock.asleep().await.unwrap();
    Fake::start(Script::new()).unwrap().closed().await;
    clock.advance(delay);
    assert_eq!(request.await.unwrap().unwrap().status(), 200);

    let limited = Script::from(root(Reply::stall())).request_timeout(50 * MS).serve().unwrap();
    fails(limited.get("/").await, ErrorCode::RequestTimeout, "50ms");
    let _ = limited.finish();
}

#[tokio::test]
async fn in_a_test_its_failure_goes_beside_the_tests_own() {
    let test = Arc::new(Test::default());
    set_current_scope(Some(test.clone()));
    drop(Fake::serve(root(Reply::ok())).unwrap());
    set_current_scope(None);
    let error = test.cleanups.pop_or_close().unwrap().run().await.unwrap_err();
    assert!(error.to_string().contains("wanted 1, got 0"));

    let outside = std::panic::catch_unwind(|| drop(Fake::serve(root(Reply::ok())).unwrap()));
    assert!(outside.is_err());
}

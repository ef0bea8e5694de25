//! Each limit, at its edge.

use ztrial_http::ErrorCode::*;

use crate::*;

fn any(reply: Reply) -> Route {
    root(reply).repeat().expect_calls_in(..)
}

/// `make(limit)` starts, and `make(limit + 1)` is refused.
#[track_caller]
fn edge<S: Into<Script>>(limit: usize, text: &str, make: impl Fn(usize) -> S) {
    let _ = Fake::start(make(limit)).unwrap().finish();
    refused(make(limit + 1), text);
}

#[test]
fn the_size_of_a_script_is_limited() {
    let ok = Reply::ok;
    edge(128, "128 routes", |n| {
        (0..n).map(|n| Route::get(format!("/{n}")).reply(ok())).collect::<Script>()
    });
    edge(128, "128 replies", |n| vec![ok(); n].into_iter().fold(Route::get("/"), Route::reply));
    edge(128, "Route::repeat", |n| root(ok()).expect_calls(n));
    edge(1024, "1024 chunks", |n| root(vec!["x"; n].into_iter().fold(ok(), Reply::chunk)));
    edge(2048, "2048 bytes", |n| Route::get("/".to_owned() + &"a".repeat(n - 1)).reply(ok()));
    edge(64, "64 headers", |n| root((0..n).fold(ok(), |it, n| it.header(format!("h{n}"), "1"))));
    edge(128, "128 bytes", |n| root(ok().header("h".repeat(n), "1")));
    edge(8192, "8192 bytes", |n| root(ok().header("h", "v".repeat(n))));
    edge(1 << 20, "Script::max_response_bytes", |n| root(ok().body(vec![0; n])));
    edge(600_000, "Script::max_delay", |n| root(ok().delay(MS * n as u32)));
    edge(600_000, "lift it with `None`", |n| root(ok().chunk_after(MS * n as u32, "x")));
    edge(16 << 20, "all replies", |n| {
        let halves = [("/a", n / 2), ("/b", n - n / 2)];
        Script::from(halves.map(|(path, n)| Route::get(path).reply(ok().body(vec![0; n]))))
            .max_response_bytes(16 << 20)
    });
}

#[test]
fn settings_have_ranges() {
    edge(16 << 20, "max_body_bytes", |n| Script::new().max_body_bytes(n));
    edge(16 << 20, "max_response_bytes", |n| Script::new().max_response_bytes(n));
    edge(128, "max_concurrent", |n| Script::new().max_concurrent(n));
    refused(Script::new().max_concurrent(0), "1 to 128");
    refused(Script::new().max_calls(0), "above zero");
    refused(Script::new().lifetime(Duration::ZERO), "above zero");
    refused(Script::new().request_timeout(Duration::ZERO), "above zero");
}

#[tokio::test]
async fn the_longest_durations_do_not_overflow() {
    let script = Script::from(root(Reply::ok().delay(Duration::MAX))).max_delay(None);
    let fake = script.lifetime(Duration::MAX).request_timeout(Duration::MAX).start().unwrap();
    assert!(tokio::time::timeout(MS, fake.get("/")).await.is_err());
}

#[tokio::test]
async fn a_large_body_uses_no_reply_and_is_not_unexpected() {
    let fake = start(Route::post("/").reply(Reply::ok()));
    fails(
        fake.fetch(post("/", "x".repeat(65_537))).await,
        RequestBodyLimit,
        "Script::max_body_bytes",
    );
    fake.fetch(post("/", "x".repeat(65_536))).await.unwrap();
    assert_eq!(fake.diagnostics().unexpected, 0);
    fails(fake.finish(), ExpectationFailed, "POST / ran into a default limit (REQUEST_BODY_LIMIT)");
}

#[tokio::test]
async fn open_requests_are_limited() {
    let fake = start(any(Reply::ok().body("x")));
    let mut open = Vec::new();
    for _ in 0..32 {
        open.push(fake.get("/").await.unwrap());
    }
    fails(fake.get("/").await, ConcurrencyLimit, "Script::max_concurrent");
    open.pop();
    fake.get("/").await.unwrap();
    assert_eq!(fake.diagnostics().completed, 2);
    fails(fake.finish(), ExpectationFailed, "default limit (CONCURRENCY_LIMIT)");
}

#[tokio::test]
async fn calls_are_limited_unless_that_is_lifted() {
    let (limited, lifted) =
        (start(any(Reply::ok())), patient(any(Reply::ok())).max_calls(None).start().unwrap());
    for _ in 0..4096 {
        limited.get("/").await.unwrap();
        lifted.get("/").await.unwrap();
    }
    fails(limited.get("/").await, CallRecordLimit, "Script::max_calls");
    fails(limited.finish(), ExpectationFailed, "default limit (CALL_RECORD_LIMIT)");
    lifted.get("/").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn the_request_deadline_is_in_real_time() {
    let fake = Script::from(any(Reply::stall())).lifetime(None).start().unwrap();
    let began = Instant::now();
    fails(
        fake.get("/").await,
        RequestTimeout,
        "over 1s; raise that with `Script::request_timeout`",
    );
    assert!(began.elapsed() >= 1000 * MS);
    fails(fake.finish(), ExpectationFailed, "default limit (REQUEST_TIMEOUT)");
}

#[tokio::test]
async fn the_deadline_covers_a_body_that_stalls_or_is_never_read() {
    let route = root(Reply::ok().chunk("a").stall_after(0)).reply(Reply::ok().body("b"));
    let fake = patient(route).request_timeout(1000 * MS).start().unwrap();
    let (stalled, unread) = (fake.get("/").await.unwrap(), fake.get("/").await.unwrap());
    fails(stalled.into_body().bytes().await, RequestTimeout, "");
    eventually("the unread body is given up", || fake.diagnostics().active_requests == 0).await;
    fails(unread.into_body().bytes().await, RequestTimeout, "");
    assert_eq!((fake.diagnostics().completed, fake.diagnostics().cancelled), (2, 2));
}

#[tokio::test]
async fn the_lifetime_ends_even_an_unused_fake() {
    let fake = Script::from(any(Reply::ok())).lifetime(MS).start().unwrap();
    assert_eq!(fake.closed().await.code(), FixtureClosed);
    fails(
        fake.get("/").await,
        FixtureClosed,
        "lifetime of 1ms ended; raise that with `Script::lifetime`",
    );
    fails(fake.listen(), FixtureClosed, "lifetime");
    assert!(fake.diagnostics().closed);
}

#[tokio::test]
async fn a_limit_hides_no_request_that_the_script_has_no_place_for() {
    let fake = start(any(Reply::ok()));
    fails(fake.fetch(post("/other", "x".repeat(65_537))).await, RequestBodyLimit, "");
    fails(fake.finish(), ExpectationFailed, "no route awaits POST /other, which ended early");

    let fake = patient(root(Reply::ok()).repeat().expect_calls(1)).max_calls(1).start().unwrap();
    fake.get("/").await.unwrap();
    fails(fake.get("/").await, CallRecordLimit, "");
    fails(fake.finish(), ExpectationFailed, "no route awaits GET /");

    let fake = patient(root(Reply::ok()).repeat().expect_calls_in(..=2)).max_calls(1);
    let fake = fake.start().unwrap();
    for _ in 0..3 {
        let _ = fake.get("/").await;
    }
    fails(fake.finish(), ExpectationFailed, "wanted 0 to 2, got 3");

    let fake = start(any(Reply::ok()));
    let mut socket = std::net::TcpStream::connect(fake.listen().unwrap().address()).unwrap();
    std::io::Write::write_all(&mut socket, b"GET /a b HTTP/1.1\r\n\r\n").unwrap();
    eventually("the request is counted", || fake.diagnostics().unexpected == 1).await;
    fails(fake.finish(), ExpectationFailed, "cannot be read");
}

#[tokio::test]
async fn a_closure_is_judged_after_its_client_has_left() {
    for panics in [false, true] {
        let (release, released) = std::sync::mpsc::channel::<()>();
        let released = std::sync::Mutex::new(released);
        let fake = start(Route::get("/").reply_with(move |_| {
            let _ = released.lock().unwrap().recv();
            assert!(!panics, "too late");
            Reply::ok()
        }));
        let mut socket = std::net::TcpStream::connect(fake.listen().unwrap().address()).unwrap();
        std::io::Write::write_all(&mut socket, b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
        eventually("the closure runs", || fake.calls().len() == 1).await;
        drop(socket);
        eventually("the client is missed", || fake.diagnostics().active_requests == 0).await;
        fake.check().unwrap();
        drop(release);
        eventually("a panic is recorded", || fake.check().is_err() == panics).await;
    }
}

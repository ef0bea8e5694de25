//! Neither a limit nor a catch-all lets a wrong client pass.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use ztrial_http::ErrorCode::*;
use ztrial_schema::{Deadline, set_current_scope};

use crate::*;

fn optional(reply: Reply) -> Route {
    root(reply).repeat().expect_calls_in(..)
}

#[tokio::test]
async fn a_call_after_the_default_lifetime_fails_the_check() {
    let begin = || Script::from(optional(Reply::ok())).request_timeout(None);
    let [idle, in_process, on_loopback, kept_alive] = [(); 4].map(|()| begin().start().unwrap());
    let signalled = begin().close_when(std::future::pending()).start().unwrap();
    let urls = [&on_loopback, &signalled].map(|fake| fake.listen().unwrap().url("/"));
    let mut socket = TcpStream::connect(kept_alive.listen().unwrap().address()).unwrap();
    signalled.closed().await;

    fails(in_process.get("/").await, FixtureClosed, "lifetime of 5s");
    assert!(on_loopback.diagnostics().closed);
    for url in urls {
        client().build().unwrap().get(url).send().await.unwrap_err();
    }
    socket.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    for fake in [in_process, on_loopback, kept_alive, signalled] {
        let text = "GET / ran into a default limit (FIXTURE_CLOSED): its lifetime of 5s ended";
        fails(fake.finish(), ExpectationFailed, text);
    }
    idle.finish().unwrap();
}

#[tokio::test]
async fn a_stall_does_not_rescue_a_client_without_a_timeout() {
    let visit = async |reply| {
        let fake = Script::from(root(reply)).lifetime(None).start().unwrap();
        let request = client().build().unwrap().get(fake.listen().unwrap().url("/"));
        async { request.send().await?.bytes().await }.await.unwrap_err();
        fails(fake.finish(), ExpectationFailed, "default limit (REQUEST_TIMEOUT)");
    };
    let slow = Reply::ok().delay(60_000 * MS);
    tokio::join!(visit(Reply::stall()), visit(Reply::ok().chunk("a").stall_after(1)), visit(slow));
}

#[tokio::test]
async fn a_body_that_nobody_reads_runs_into_no_limit() {
    let fake = Script::from(root(Reply::ok().body("unread"))).lifetime(None).start().unwrap();
    let response = fake.get("/").await.unwrap();
    eventually("its time is up", || fake.diagnostics().active_requests == 0).await;
    drop(response);
    fake.finish().unwrap();
}

#[tokio::test]
async fn a_limit_that_the_script_sets_is_part_of_it() {
    let fake = patient(optional(Reply::stall())).request_timeout(MS).start().unwrap();
    fails(fake.get("/").await, RequestTimeout, "");
    fake.finish().unwrap();

    let route = Route::any("/").reply(Reply::ok().body("x")).repeat();
    let fake = patient(route).max_calls(1).max_body_bytes(1).max_concurrent(1).start().unwrap();
    fails(fake.fetch(post("/", "xx")).await, RequestBodyLimit, "");
    let open = fake.get("/").await.unwrap();
    fails(fake.get("/").await, ConcurrencyLimit, "");
    drop(open);
    fails(fake.get("/").await, CallRecordLimit, "");
    fake.finish().unwrap();
}

#[test]
fn a_connection_past_the_default_limit_fails_the_check() {
    let fake = start(Script::new());
    let connect = || TcpStream::connect(fake.listen().unwrap().address()).unwrap();
    let _open = Vec::from_iter(std::iter::repeat_with(connect).take(32));
    assert_eq!(connect().read(&mut [0]).unwrap(), 0);
    fails(fake.finish(), ExpectationFailed, "a connection ran into a default limit");
}

#[tokio::test]
async fn a_catch_all_does_not_absorb_a_call_too_many() {
    let ok = Reply::ok;
    let charge = || Route::post("/charges/7").body_includes("tea").reply(ok());
    let any_number = |route: Route| route.reply(ok()).repeat();
    // The route after `charge`, and whether a second call then fails the check.
    let cases = [
        (any_number(Route::post("/charges/7")), true),
        (Route::post("/charges/7").reply(ok()), true),
        (any_number(Route::post("/charges/{id}")), true),
        (any_number(Route::any("/{*rest}")), true),
        (any_number(Route::post("/charges/7").body_includes("tea").any_query()), true),
        (any_number(Route::post("/charges/7").body_regex(".")), true),
        (Route::any("/{*rest}").body_includes("milk").reply(ok()), true),
        (Route::post("/charges/7").body_includes("milk").reply(ok()).expect_calls_in(..), true),
        (charge().repeat().expect_calls_in(..), true),
        (charge().repeat(), false),
        (charge(), false),
        (any_number(Route::post("/charges/7").body_includes("tea").body_includes("milk")), false),
        (Route::post("/charges/7").body_includes("milk").reply(ok()), false),
    ];
    for (later, is_too_many) in cases {
        for (first, has_a_count) in [(charge().expect_calls(1), true), (charge(), false)] {
            let fake = start([first, later.clone()]);
            for _ in 0..2 {
                fake.fetch(post("/charges/7", "tea with milk")).await.unwrap();
            }
            match is_too_many && has_a_count {
                true => drop(fails(fake.finish(), ExpectationFailed, "wanted 1, got 2")),
                false => fake.finish().unwrap(),
            }
        }
    }
}

#[test]
fn a_longer_test_or_a_debugger_lifts_the_default_clocks() {
    const INNER: &str = "STARTED_BY_THE_TEST";
    if std::env::var_os(INNER).is_some() {
        let fake = Fake::start(root(Reply::ok().delay(5200 * MS))).unwrap();
        pollster::block_on(fake.get("/")).unwrap();
        return fake.finish().unwrap();
    }
    let variables = [
        (Deadline::LIMIT_VARIABLE, "600000", "ok. 1 passed"),
        (Deadline::DEBUGGER_VARIABLE, "1", "ok. 1 passed"),
        (Deadline::LIMIT_VARIABLE, "5000", "REQUEST_TIMEOUT"),
    ];
    let children = variables.map(|(name, value, expected)| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("lifts_the_default_clocks").env(INNER, "1").env(name, value);
        (command.stdout(std::process::Stdio::piped()).spawn().unwrap(), expected)
    });
    for (child, expected) in children {
        let output = child.wait_with_output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected), "{output:?}");
    }
}

#[tokio::test]
async fn a_test_that_times_out_hears_of_a_stall() {
    let test = Arc::new(Test::limited_to(HOUR));
    set_current_scope(Some(test.clone()));
    let fake = Fake::start(root(Reply::stall())).unwrap();
    set_current_scope(None);
    let waiting = tokio::spawn(fake.get("/"));
    let notes = || test.deadline.as_ref().unwrap().notes();
    eventually("there is a note", || !notes().is_empty()).await;
    assert_eq!(notes(), ["a fake stalls GET /, and its client is still waiting"]);
    waiting.abort();
}

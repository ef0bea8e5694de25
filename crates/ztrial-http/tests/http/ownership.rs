//! Who closes a fake, and who hears of a failed check.

use std::collections::HashSet;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ztrial_http::ErrorCode::*;
use ztrial_http::{WithError, with_fake, with_fake_blocking};
use ztrial_schema::Skip;

use crate::*;

fn panic_text(run: impl FnOnce()) -> String {
    let panic = catch_unwind(AssertUnwindSafe(run)).unwrap_err();
    panic
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| panic.downcast_ref::<&str>().unwrap().to_string())
}

#[test]
fn a_reply_crosses_catch_unwind_by_reference_and_by_value() {
    let reply = Reply::status(204);
    let copy = catch_unwind(|| reply.clone()).unwrap();
    let unanswered = catch_unwind(move || drop(start(root(copy)))).unwrap_err();
    assert!(unanswered.downcast_ref::<String>().unwrap().contains("wanted 1, got 0"));
}

#[test]
fn a_drop_checks_once_and_never_panics_twice() {
    assert!(panic_text(|| drop(start(root(Reply::ok())))).contains("wanted 1, got 0"));
    assert!(panic_text(|| start(root(Reply::ok())).assert_done()).contains("wanted 1, got 0"));
    let text = panic_text(|| {
        let _fake = start(root(Reply::ok()));
        panic!("the test's own");
    });
    assert_eq!(text, "the test's own");

    let fake = start(Script::new());
    fake.assert_done();
    pollster::block_on(fake.get("/late")).unwrap_err();
    assert!(panic_text(|| drop(fake)).contains("GET /late"));
}

#[tokio::test]
async fn closing_ends_requests_sockets_and_tasks() {
    let held = Arc::new(());
    let witness = held.clone();
    let fake = patient(root(Reply::stall()).reply(Reply::ok().body("x")))
        .observe(move |_| drop(witness.clone()))
        .start()
        .unwrap();
    let mut socket = TcpStream::connect(fake.listen().unwrap().address()).unwrap();
    let stalled = tokio::spawn(fake.get("/"));
    eventually("both are open", || (fake.diagnostics().sockets, fake.calls().len()) == (1, 1))
        .await;
    let unread = fake.get("/").await.unwrap();

    fake.close();
    fake.close();
    let seen = fake.diagnostics();
    assert_eq!(
        (seen.closed, seen.listening, seen.sockets, seen.active_requests),
        (true, false, 0, 0)
    );
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    fails(stalled.await.unwrap(), FixtureClosed, "it was closed");
    fails(unread.into_body().bytes().await, FixtureClosed, "");
    fails(fake.add(root(Reply::ok())), FixtureClosed, "");
    drop(fake);
    assert_eq!(Arc::strong_count(&held), 1, "a task still holds the fake");
}

#[tokio::test]
async fn a_signal_or_the_lifetime_frees_the_port() {
    for by_signal in [true, false] {
        let (signal, signalled) = tokio::sync::oneshot::channel::<()>();
        let script = Script::new().lifetime((!by_signal).then_some(1000 * MS));
        let fake = script.close_when(async { drop(signalled.await) }).start().unwrap();
        let port = fake.listen().unwrap().address().port();
        let _kept = (!by_signal).then_some(signal);
        let next = start(Script::new());
        eventually("the port is free", || next.listen_on(port).is_ok()).await;
        assert_eq!(fake.closed().await.code(), FixtureClosed);
    }
}

#[tokio::test]
async fn the_with_form_keeps_every_failure() {
    let script = || patient(root(Reply::ok()));
    let status = with_fake(script(), async |fake| Ok(fake.get("/").await?.status())).await;
    assert_eq!(status.unwrap(), 200);
    assert!(matches!(with_fake(script(), async |_| Ok(())).await, Err(WithError::Fake(_))));
    let both = with_fake_blocking::<()>(script(), |_| Err("mine".into())).unwrap_err().to_string();
    assert!(both.starts_with("mine\n") && both.contains("wanted 1, got 0"), "{both}");

    let endless =
        with_fake::<()>(Script::new().lifetime(MS), async |_| std::future::pending().await);
    assert!(endless.await.unwrap_err().to_string().contains("lifetime of 1ms"));
}

#[tokio::test]
async fn a_skip_owes_no_calls_but_excuses_no_unexpected_request() {
    for (path, stays_a_skip) in [(None, true), (Some("/stray"), false), (Some("/never"), false)] {
        let never = Route::get("/never").reply(Reply::ok()).expect_calls(0);
        let outcome = with_fake::<()>(patient(root(Reply::ok())).route(never), async |fake| {
            if let Some(path) = path {
                let _ = fake.get(path).await;
            }
            Err(Skip::new("not today").into())
        });
        assert_eq!(Skip::find(&outcome.await.unwrap_err()).is_some(), stays_a_skip);
    }
}

#[tokio::test]
async fn a_scope_closes_and_checks_its_fake() {
    let test = Test::default();
    let client = patient(root(Reply::ok()).reply(Reply::ok())).start_in(&test).unwrap().client();
    client.get("/").await.unwrap();
    let error = test.cleanups.pop_or_close().unwrap().run().await.unwrap_err();
    assert!(error.to_string().contains("wanted 2, got 1"));
    fails(client.get("/").await, FixtureClosed, "");
    assert!(test.cleanups.pop_or_close().is_none());
    fails(
        Script::from(root(Reply::ok())).start_in(&test),
        FixtureClosed,
        "scope has already ended",
    );
}

#[test]
fn a_late_request_finds_no_later_fake_on_its_port() {
    // By chance alone, the system would as a rule give some port of these twice.
    let ports = Vec::from_iter((0..200).map(|_| Fake::serve(Script::new()).unwrap().address()));
    assert_eq!(HashSet::<_>::from_iter(&ports).len(), ports.len());
}

#[test]
fn the_port_is_free_as_soon_as_the_fake_has_closed() {
    let is_free = |_: &u32| {
        let address = Fake::serve(Script::new()).unwrap().address();
        TcpListener::bind(address).is_ok()
    };
    // Now and then the system gives a free port to somebody else first.
    assert!((0..100).filter(is_free).count() >= 97);
}

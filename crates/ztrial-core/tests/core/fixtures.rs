//! Values that hooks build.

use std::cell::Cell;
use std::rc::Rc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::support::{Log, lines, runner};

struct Noisy(Log, &'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        self.0.push(self.1);
    }
}

#[test]
fn a_fixture_lives_until_its_after_hook_has_run() {
    let log = Log::default();
    let runner = runner(|s| {
        let root = log.clone();
        let shared = s.before_all(move |_| Ok(Noisy(root.clone(), "drop-shared")));
        // `Cell` is not `Sync`, which a test's own value need not be.
        let fresh =
            s.before_each(move |t| Ok((Cell::new(0), Noisy(t.get(shared).0.clone(), "drop"))));
        s.after_each(move |t| t.get(shared).0.push(format!("count-{}", t.get(fresh).0.get())));
        s.after_all(move |t| t.get(shared).0.push("AA"));
        s.each([1, 2]).test("case %#", move |t, step| t.get(fresh).0.update(|count| count + step));
    });
    assert_eq!(lines(runner), ["case 0: passed", "case 1: passed"]);
    assert_eq!(log.text(), "count-1 drop count-2 drop AA drop-shared");
}

#[test]
fn a_server_from_before_all_serves_tests_that_are_not_send() {
    let runner = runner(|s| {
        let address = s.before_all_async(async |_| {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let address = listener.local_addr()?;
            tokio::spawn(async move {
                for _ in 0..2 {
                    listener.accept().await.unwrap().0.write_u8(7).await.unwrap();
                }
            });
            Ok(address)
        });
        let stream =
            s.before_each_async(async move |t| Ok(TcpStream::connect(t.get(address)).await?));
        s.each(0..2).test_async("case %#", async move |t, _| {
            let expected = Rc::new(7);
            assert_eq!(t.get(stream).read_u8().await?, *expected);
            Ok(())
        });
    });
    assert_eq!(lines(runner), ["case 0: passed", "case 1: passed"]);
}

#[test]
fn a_fixture_that_failed_to_build_adds_no_second_error() {
    let log = Log::default();
    let runner = runner(|s| {
        let port = s.before_each(|_| Ok("".parse::<u8>().map_err(|_| "no port")?));
        s.after_each(move |t| assert_eq!(*t.get(port), 1));
        let seen = log.clone();
        s.after_each(move |t| seen.push(t.try_get(port).is_some().to_string()));
        s.test("x", log.step("x"));
    });
    assert_eq!(lines(runner), ["x: failed Error: no port"]);
    assert_eq!(log.text(), "false");
}

#[test]
fn a_misused_fixture_says_how() {
    let runner = runner(|s| {
        let mut elsewhere = None;
        s.describe("a", |s| {
            let list = *elsewhere.insert(s.before_each(|_| Ok(vec![1])));
            s.test("twice", move |t| assert_eq!(*t.get(list), *t.get(list)));
        });
        s.test("outside", move |t| t.get(elsewhere.unwrap()).clear());
    });
    let lines = lines(runner);
    assert!(lines[0].contains("failed Panic: this fixture is already borrowed"), "{lines:?}");
    assert!(lines[1].contains("failed Panic: this fixture has not been built"), "{lines:?}");
}

#[test]
fn what_a_set_up_hook_registers_as_a_fixture_outlasts_its_tests() {
    let log = Log::default();
    let holding = |name: &'static str| {
        let release = log.release(name);
        move |t: &ztrial_core::Context| {
            let release = release.clone();
            let cleanup = ztrial_schema::Cleanup::sync(move || Ok(release()?));
            Ok(ztrial_core::Scope::register_fixture(&t.scope(), cleanup)?)
        }
    };
    lines(runner(|s| {
        s.before_all(holding("all"));
        s.before_each(holding("each"));
        s.after_each(log.step("ae"));
        s.after_all(log.step("aa"));
        s.test("x", log.step("x"));
        s.test("y", holding("own"));
    }));
    assert_eq!(log.text(), "x ae each own ae each aa all");
}

//! Cleanups, and the errors that end a test.

use anyhow::Context as _;
use ztrial_core::{Context, Scope, Skip, Slot, Unavailable};
use ztrial_schema::{BoxError, Cleanup};

use crate::support::{Log, lines, rows, runner};

#[test]
fn cleanups_run_last_first_after_a_panic_and_keep_every_error() {
    let log = Log::default();
    let [a, b, c] = ["a!", "b", "c!"].map(|name| log.release(name));
    let runner = runner(|s| {
        s.after_each(log.step("ae"));
        s.test("x", move |t| {
            t.on_cleanup(a.clone());
            let (b, scope) = (b.clone(), t.scope());
            t.on_cleanup_async(async move {
                tokio::task::yield_now().await;
                assert!(scope.is_cancelled());
                scope.on_cleanup(b);
            });
            t.on_cleanup(|| panic!("in a cleanup"));
            t.on_cleanup(c.clone());
            panic!("in the body");
        });
    });
    let errors = "- Panic: in the body - Error: c! - Panic: in a cleanup - Error: a!";
    assert_eq!(
        lines(runner),
        [format!("x: failed AggregateError: Test or resource cleanup failed {errors}")]
    );
    assert_eq!(log.text(), "c! b a! ae");
}

#[test]
fn a_failed_cleanup_overrides_a_skip_and_a_pass() {
    let rows = rows(runner(|s| {
        s.test("skips", |t| {
            t.on_cleanup(|| Err::<(), _>("stuck".into()));
            t.skip("why");
        });
        s.test("passes", |t| t.on_cleanup(|| Err::<(), _>(Skip::new("too late").into())));
    }));
    let seen: Vec<_> = rows.iter().map(|row| (row.status().as_str(), row.reason())).collect();
    assert_eq!(seen, [("failed", None); 2]);
}

#[test]
fn a_lasting_cleanup_waits_for_the_matching_after_hook() {
    let log = Log::default();
    let hook = |name: &str| {
        let (own, lasting) = (log.release(&format!("{name}-own")), log.release(name));
        move |t: &Context| {
            t.lasting().on_cleanup(lasting.clone());
            t.on_cleanup(own.clone());
        }
    };
    let runner = runner(|s| {
        s.before_all(hook("all"));
        s.before_each(hook("each"));
        s.after_each(log.step("ae"));
        s.after_all(log.step("AA"));
        s.test("x", log.step("x"));
    });
    assert_eq!(lines(runner), ["x: passed"]);
    assert_eq!(log.text(), "all-own each-own x ae each AA all");
}

#[test]
fn a_blocking_cleanup_may_use_a_runtime_of_its_own() {
    let runner = runner(|s| {
        s.test("x", |t| {
            let own = tokio::runtime::Runtime::new()?;
            own.block_on(tokio::task::yield_now());
            t.on_cleanup(move || own.block_on(tokio::task::yield_now()));
            Ok(())
        });
    });
    assert_eq!(lines(runner), ["x: passed"]);
}

#[test]
fn a_cleanup_after_the_end_is_not_lost() {
    let (log, (sender, scopes)) = (Log::default(), std::sync::mpsc::channel());
    rows(runner(|s| {
        s.test("x", move |t| sender.send(t.scope()).unwrap());
    }));
    let ended = scopes.recv().unwrap();
    ended.on_cleanup(log.release("late"));
    assert_eq!(log.text(), "late");
    assert!(ended.register(Cleanup::sync(|| Ok(()))).is_err());
    let slot = Slot::new(1);
    assert!(slot.replace_in(&ended, 2).is_err());
    assert_eq!(slot.get(), 1);
}

#[test]
fn skip_and_unavailable_are_found_in_any_wrapper() {
    #[derive(Debug, thiserror::Error)]
    #[error("no connection")]
    struct Wrapper(#[from] Unavailable);

    let skip = || Err::<(), _>(Skip::new("why"));
    let rows = rows(runner(|s| {
        s.test("plain", move |_| Ok(skip()?));
        s.test("anyhow", move |_| Ok(skip().context("while starting")?));
        s.test("boxed anyhow", move |_| Ok(skip().context("outer").map_err(BoxError::from)?));
        s.test("macro", |_| ztrial_core::skip!("why") as ());
        s.test("own type", |_| Err(Wrapper(Unavailable::new("it")).into()));
        s.test("other macro", |_| ztrial_core::unavailable!("it"));
        s.test("only its words", |_| Err(Skip::new("why").to_string().into()));
    }));
    let seen: Vec<_> = rows.iter().map(|row| (row.status().as_str(), row.reason())).collect();
    assert_eq!(seen[..4], [("skipped", Some("why")); 4]);
    assert_eq!(seen[4..6], [("environment-unavailable", Some("it")); 2]);
    assert_eq!(seen[6], ("failed", None));
}

#[test]
fn an_error_keeps_its_text_its_cause_and_its_line() {
    let first = line!() + 2;
    let rows = rows(runner(|s| {
        s.test("panic", |_| panic!("at {}", 1));
        s.test("anyhow", |_| Ok(Err(anyhow::anyhow!("inner")).context("outer")?));
        s.test_async("std", async |_| Ok("x".parse::<u8>().map(drop)?));
    }));
    let seen = rows
        .iter()
        .map(|row| (row.error().unwrap().to_string(), row.location().unwrap().line() - first));
    let parse = "Error: invalid digit found in string\nParseIntError { kind: InvalidDigit }";
    let expected =
        [("Panic: at 1".into(), 0), ("Error: outer: inner".into(), 1), (parse.into(), 2)];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

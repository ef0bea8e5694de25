//! Deadlines on futures, on blocked threads and on cleanups.

use std::future::pending;
use std::sync::{Arc, Barrier};
use std::time::Duration;

use ztrial_core::Runner;

use crate::support::{Log, SHORT, lines, runner};

/// Long enough that a busy machine has started the call by then.
const STARTED: Duration = Duration::from_secs(2);

#[test]
fn a_future_that_times_out_is_dropped_before_its_cleanups() {
    struct Guard(Log);

    impl Drop for Guard {
        fn drop(&mut self) {
            self.0.push("dropped");
        }
    }

    let log = Log::default();
    let runner = runner(|s| {
        s.after_each(log.step("ae"));
        let log = log.clone();
        s.test_async("x", async move |t| {
            let _guard = Guard(log.clone());
            t.on_cleanup(log.release("cleaned"));
            pending::<()>().await;
        })
        .timeout(STARTED);
    });
    assert_eq!(lines(runner), ["x: failed (timeout) Timeout: Test timeout: x (limit 2000 ms)"]);
    assert_eq!(log.text(), "dropped cleaned ae");
}

#[test]
fn a_blocked_thread_is_left_behind_and_the_run_goes_on() {
    let (log, run_ended) = (Log::default(), Arc::new(Barrier::new(3)));
    let runner = runner(|s| {
        let (cleaned, blocker) = (log.release("cleaned"), Arc::clone(&run_ended));
        s.test("sync", move |t| {
            t.on_cleanup(cleaned.clone());
            blocker.wait();
        })
        .timeout(STARTED);
        let (cleaned, blocker) = (log.release("cleaned"), Arc::clone(&run_ended));
        s.test_async("paused", async move |t| {
            let cleaned = cleaned.clone();
            t.on_cleanup_async(async move {
                tokio::time::sleep(Duration::from_millis(1)).await;
                cleaned()
            });
            blocker.wait();
        })
        .timeout(STARTED)
        .paused_time();
        s.test("next", log.step("next"));
    });
    let lines = lines(runner);
    run_ended.wait();
    assert!(lines[..2].iter().all(|line| line.contains("failed (timeout) Timeout")), "{lines:?}");
    assert_eq!((&*lines[2], &*log.text()), ("next: passed", "cleaned cleaned next"));
}

#[test]
fn a_body_that_returns_on_cancellation_has_still_timed_out() {
    let runner = runner(|s| {
        s.test_async("x", async |t| t.cancelled().await).timeout(SHORT);
    });
    assert_eq!(lines(runner), ["x: failed (timeout) Timeout: Test timeout: x (limit 100 ms)"]);
}

#[test]
fn hooks_and_cleanups_have_the_runs_limit_and_not_the_tests() {
    let runner = runner(|s| {
        s.describe("a", |s| {
            s.before_each_async(async |_| pending::<()>().await);
            s.test("x", |_| unreachable!()).timeout(Duration::MAX);
        });
        s.describe("b", |s| {
            s.after_all_async(async |t| t.lasting().on_cleanup_async(pending::<()>()));
            s.test("x", |t| assert_eq!(t.name(), "b > x"));
        });
    });
    let expected = [
        "a > x: failed (timeout) Timeout: Test timeout: beforeEach (limit 2000 ms)",
        "b > x: failed (timeout) AggregateError: Test or resource cleanup failed - Timeout: Test timeout: cleanup (limit 2000 ms)",
    ];
    assert_eq!(lines(runner.timeout(STARTED)), expected);
}

#[test]
fn the_default_limit_is_five_seconds() {
    let runner = Runner::new(|s| {
        s.test_async("x", async |_| pending::<()>().await);
    });
    assert_eq!(lines(runner), ["x: failed (timeout) Timeout: Test timeout: x (limit 5000 ms)"]);
}

#[test]
fn paused_time_spans_the_hooks_and_does_not_fool_the_deadline() {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    let runner = runner(|s| {
        s.options().paused_time();
        let start = s.before_each_async(async |_| Ok(tokio::time::Instant::now()));
        s.test_async("sleeps", async move |t| {
            tokio::spawn(tokio::time::sleep(YEAR)).await?;
            assert_eq!(t.get(start).elapsed(), YEAR);
            Ok(())
        });
        s.test_async("for ever", async |_| {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        })
        .timeout(SHORT);
    });
    let lines = lines(runner);
    assert!(lines[0] == "sleeps: passed" && lines[1].contains("(timeout)"), "{lines:?}");
}

#[test]
fn a_library_finds_the_tests_deadline_and_says_in_the_timeout_what_it_waited_for() {
    let runner = runner(|s| {
        s.test_async("x", async |_| {
            let name = ztrial_schema::current_scope().unwrap().test_name().unwrap();
            let deadline = ztrial_schema::Deadline::current().unwrap();
            let limit = deadline.limit();
            drop(deadline.note(|| "withdrawn".into()));
            let _note = deadline.note(move || format!("{name} waited {limit:?}"));
            pending::<()>().await;
        })
        .timeout(STARTED);
    });
    let expected = "x: failed (timeout) Timeout: Test timeout: x (limit 2000 ms) x waited 2s";
    assert_eq!(lines(runner), [expected]);
}

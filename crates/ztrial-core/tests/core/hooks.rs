//! The order of hooks, and what each failing hook does to it.

use std::time::Duration;

use ztrial_core::{Skip, Suite, Unavailable};

use crate::support::{Log, lines, rows, runner};

/// Two suites, one inside the other, with two hooks of each kind. `failing` names the steps that fail.
fn nested(log: &Log, failing: &[&str]) -> impl FnOnce(&mut Suite) {
    move |s| {
        let step = |name: &str| {
            log.step(&format!("{name}{}", if failing.contains(&name) { "!" } else { "" }))
        };
        let hooks = |s: &mut Suite, names: [&str; 2]| {
            for name in names {
                s.before_all(step(&format!("BA{name}")));
                s.before_each(step(&format!("be{name}")));
                s.after_each(step(&format!("ae{name}")));
                s.after_all(step(&format!("AA{name}")));
            }
        };
        s.describe("outer", |s| {
            s.describe("inner", |s| {
                s.test("x", step("x"));
                hooks(s, ["3", "4"]);
            });
            hooks(s, ["1", "2"]);
            s.test("y", step("y"));
            s.test("z", step("z")).skip();
        });
    }
}

const Y: &str = "be1 be2 y ae1 ae2 AA1 AA2";
const Z: &str = "outer > z: skipped (declared-skip)";

#[track_caller]
fn assert_run(failing: &[&str], calls: &str, [x, y]: [&str; 2]) {
    let log = Log::default();
    let expected = [format!("outer > inner > x: {x}"), format!("outer > y: {y}"), Z.into()];
    assert_eq!(lines(runner(nested(&log, failing))), expected);
    assert_eq!(log.text(), calls);
}

#[test]
fn before_hooks_run_inwards_and_after_hooks_outwards() {
    let calls = format!("BA1 BA2 BA3 BA4 be1 be2 be3 be4 x ae3 ae4 ae1 ae2 AA3 AA4 {Y}");
    assert_run(&[], &calls, ["passed"; 2]);
}

#[test]
fn a_failed_before_all_gives_every_test_the_outermost_error() {
    let calls = "BA1! BA3 BA4! AA3 AA4 AA1 AA2";
    assert_run(&["BA1", "BA4"], calls, ["failed Error: BA1!"; 2]);
    let rows = rows(runner(nested(&Log::default(), &["BA1"])).retries(2));
    assert!(rows.iter().all(|row| row.attempts() == 0));
}

#[test]
fn a_failed_before_each_drops_the_body_and_leaves_the_entered_suites() {
    let inner = format!("BA1 BA2 BA3 BA4 be1 be2 be3! ae3 ae4 ae1 ae2 AA3 AA4 {Y}");
    assert_run(&["be3"], &inner, ["failed Error: be3!", "passed"]);
    let outer = "BA1 BA2 BA3 BA4 be1! ae1 ae2 AA3 AA4 be1! ae1 ae2 AA1 AA2";
    assert_run(&["be1"], outer, ["failed Error: be1!"; 2]);
}

#[test]
fn a_failed_after_each_fails_the_test_and_the_rest_still_run() {
    let calls = format!("BA1 BA2 BA3 BA4 be1 be2 be3 be4 x ae3! ae4 ae1 ae2 AA3 AA4 {Y}");
    assert_run(&["ae3"], &calls, ["failed Error: ae3!", "passed"]);
}

#[test]
fn several_errors_are_all_kept() {
    let calls = format!("BA1 BA2 BA3 BA4 be1 be2 be3 be4 x! ae3 ae4! ae1 ae2 AA3! AA4 {Y}");
    let x =
        "failed AggregateError: Test and cleanup failed - Error: x! - Error: ae4! - Error: AA3!";
    assert_run(&["x", "ae4", "AA3"], &calls, [x, "passed"]);
}

#[test]
fn a_failed_after_all_is_charged_to_the_last_selected_test_without_a_retry() {
    let log = Log::default();
    let rows = rows(runner(nested(&log, &["AA1"])).retries(3).bail(true));
    assert!(log.text().ends_with("AA4 be1 be2 y ae1 ae2 AA1! AA2"));
    assert_eq!((rows[1].error().unwrap().message(), rows[1].attempts()), ("AA1!", 1));
    assert_eq!(rows[2].reason(), Some("bail"));
}

#[test]
fn suites_that_a_bail_left_open_get_a_row_for_each_failing_hook() {
    let log = Log::default();
    let runner = runner(|s| {
        s.after_all(log.step("top!"));
        s.describe("a", |s| {
            s.describe("b", |s| {
                ["b1!", "b2", "b3!"].into_iter().for_each(|name| s.after_all(log.step(name)));
                s.test("x", log.step("x!"));
                s.test("y", log.step("y"));
            });
        });
        s.describe("never entered", |s| {
            s.after_all(log.step("never"));
            s.test("z", log.step("z"));
        });
    });
    let expected = [
        "a > b > x: failed Error: x!",
        "a > b > y: skipped (bail)",
        "never entered > z: skipped (bail)",
        "afterAll: b: failed Error: b1!",
        "afterAll: b: failed Error: b3!",
        "afterAll: : failed Error: top!",
    ];
    assert_eq!(lines(runner.bail(true)), expected);
    assert_eq!(log.text(), "x! b1! b2 b3! top!");
}

#[test]
fn a_suite_without_selected_tests_runs_no_hook() {
    let log = Log::default();
    assert_eq!(lines(runner(nested(&log, &[])).matching("> y"))[1], "outer > y: passed");
    assert_eq!(log.text(), format!("BA1 BA2 {Y}"));
}

#[test]
fn a_row_keeps_each_failure_once() {
    let runner = runner(|s| {
        s.test("flaky", |t| assert!(t.attempt() == 3, "try {}", t.attempt()));
        s.test("gives up", |t| {
            assert!(t.attempt() == 3, "try {}", t.attempt());
            t.skip("why")
        });
    });
    let rows = rows(runner.retries(5));
    let errors_of = |at: usize| {
        let attempts = rows[at].failed_attempts().iter().chain([&rows[at]]);
        attempts.filter_map(|attempt| Some(attempt.error()?.message())).collect::<Vec<_>>()
    };
    assert_eq!([errors_of(0), errors_of(1)], [["try 1", "try 2"]; 2]);
}

#[test]
fn only_a_failure_is_retried_and_each_attempt_has_its_hooks() {
    let log = Log::default();
    let runner = runner(|s| {
        s.before_each(log.step("<"));
        s.after_each(log.step(">"));
        s.test("flaky", |t| assert_eq!(t.attempt(), 2));
        s.test("broken", log.step("x!")).retries(1);
        s.test("skipped", |t| t.skip("why"));
        s.test("unavailable", |_| Err(Unavailable::new("it").into()));
    });
    let rows = rows(runner.retries(5));
    let seen = rows.iter().map(|row| (row.status().as_str(), row.attempts(), row.is_flaky()));
    let expected = [
        ("passed", 2, true),
        ("failed", 2, false),
        ("skipped", 1, false),
        ("environment-unavailable", 1, false),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert_eq!(log.text(), "< > < > < x! > < x! > < > < >");
}

#[test]
fn a_duration_is_whole_and_covers_all_attempts_and_suite_hooks() {
    let nap = |_: &ztrial_core::Context| std::thread::sleep(Duration::from_millis(20));
    let rows = rows(runner(|s| {
        s.before_all(nap);
        s.after_each(nap);
        s.after_all(nap);
        s.test("twice", |t| assert_eq!(t.attempt(), 2)).retries(1);
        s.test("never", nap).skip();
    }));
    let [ran, skipped] = [0, 1].map(|at| rows[at].duration().get());
    assert!(ran >= 80.0 && ran.fract() == 0.0 && skipped == 0.0, "{ran} and {skipped}");
}

#[test]
fn hooks_can_skip_or_be_unavailable_and_a_later_error_overrides_that() {
    let log = Log::default();
    let runner = runner(|s| {
        s.describe("a", |s| {
            s.before_all(|t| t.skip("all of them"));
            s.test("x", log.step("x"));
        });
        s.describe("b", |s| {
            s.before_each(|_| Err::<(), _>(Unavailable::new("redis").into()));
            s.test("x", log.step("x"));
        });
        s.describe("c", |s| {
            s.after_each(log.step("ae!"));
            s.test("x", |_| Err(Skip::new("this one").into()));
        });
    });
    let expected = [
        "a > x: skipped (all of them)",
        "b > x: environment-unavailable (redis) EnvironmentUnavailableError: Test environment unavailable: redis",
        "c > x: failed AggregateError: Test and cleanup failed - IntentionalSkipError: this one - Error: ae!",
    ];
    assert_eq!(lines(runner), expected);
    assert_eq!(log.text(), "ae!");
}

#[test]
fn a_retry_that_skips_does_not_undo_the_failure() {
    let runner = runner(|s| {
        let skips = |t: &ztrial_core::Context| match t.attempt() {
            1 => Err("first".into()),
            _ => Err(Skip::new("gone").into()),
        };
        s.test("x", skips).retries(3);
    });
    assert_eq!(lines(runner), ["x: failed Error: first"]);
}

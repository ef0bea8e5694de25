//! Names, marks, filters, and what a run hands back.

use std::sync::{Arc, Barrier};

use ztrial_core::{Pattern, RunError, Suite, Unavailable, wait_for};

use crate::support::{Log, lines, runner};

#[test]
fn names_join_and_may_repeat_but_not_be_blank() {
    let log = Log::default();
    let named = runner(|s| {
        s.describe("a", |s| {
            let cases = log.clone();
            s.each(["x", "y"]).test("%# of %# %s", move |_, value| cases.push(*value));
            let cases = log.clone();
            s.each([7])
                .test_async("0 of 0 %s", async move |_, value| cases.push(value.to_string()));
        });
    });
    assert_eq!(
        lines(named),
        ["a > 0 of 0 %s: passed", "a > 1 of 1 %s: passed", "a > 0 of 0 %s: passed"]
    );
    assert_eq!(log.text(), "x y 7");

    let blank = runner(|s| {
        s.test("first", log.step("first"));
        s.describe(" \t", |_| ());
    });
    let line = line!() - 2;
    assert!(
        matches!(blank.run(), Err(RunError::BlankName { location, .. }) if location.line() == line)
    );
    assert_eq!(log.text(), "x y 7");
}

fn marked(log: &Log) -> impl FnOnce(&mut Suite) {
    |s| {
        s.test("plain", log.step("plain"));
        s.describe("focused", |s| {
            s.test("a", log.step("a"));
            s.test("b", log.step("b"));
            s.test("c", log.step("c")).skip_because("later");
        })
        .only();
        s.describe("off", |s| {
            s.options().skip();
            s.test("d", log.step("d")).only();
        });
    }
}

#[test]
fn only_focuses_before_matching_and_skip_wins() {
    let log = Log::default();
    let pattern = Pattern::regex("plain|> [ad]$").unwrap();
    let expected = [
        "plain: skipped (filtered)",
        "focused > a: passed",
        "focused > b: skipped (filtered)",
        "focused > c: skipped (later)",
        "off > d: skipped (declared-skip)",
    ];
    assert_eq!(lines(runner(marked(&log)).matching(pattern)), expected);
    assert_eq!(log.text(), "a");
    assert!(
        Pattern::regex("(").unwrap_err().to_string().starts_with("`(` is not a regular expression")
    );
}

#[test]
fn a_forbidden_only_stops_the_run_unless_it_is_skipped() {
    let log = Log::default();
    let refused = runner(marked(&log)).forbid_only(true).run();
    assert!(matches!(refused, Err(RunError::OnlyForbidden { name, .. }) if name == "focused > a"));
    let harmless = runner(|s| {
        s.test("x", log.step("x")).only().skip();
        s.test("y", log.step("y"));
    });
    assert_eq!(lines(harmless.forbid_only(true)), ["x: skipped (declared-skip)", "y: passed"]);
    assert_eq!(log.text(), "y");
}

#[test]
fn a_bail_follows_an_unavailable_row_and_outranks_other_reasons() {
    let log = Log::default();
    let runner = runner(|s| {
        s.test("flaky", |t| assert!(t.attempt() > 1)).retries(1);
        s.test("needs it", |_| Err(Unavailable::new("it").into()));
        s.test("declared", log.step("declared")).skip();
        s.test("next", log.step("next"));
    });
    assert_eq!(lines(runner.bail(true))[2..], ["declared: skipped (bail)", "next: skipped (bail)"]);
    assert_eq!(log.text(), "");
}

#[test]
fn each_row_is_handed_over_before_the_next_test_and_a_runner_can_run_again() {
    let log = Log::default();
    let runner = runner(|s| {
        s.test("a", log.step("ran-a!"));
        s.test("b", log.step("ran-b"));
    });
    let summary = runner.run_with(|row| log.push(row.name())).unwrap();
    let error = summary.into_result().unwrap_err();
    assert_eq!(error.to_string(), "1 tests failed, 0 environments unavailable");
    assert!(format!("{error:?}").ends_with("\na: ran-a!"));
    assert_eq!(runner.matching("b").run().unwrap().into_result().unwrap().counts().passed, 1);
    assert_eq!(log.text(), "ran-a! a ran-b b ran-b");
}

#[test]
fn tests_side_by_side_keep_their_order_and_after_all_waits_for_all() {
    let (log, together) = (Log::default(), Arc::new(Barrier::new(2)));
    let runner = runner(|s| {
        s.before_all(log.step("open"));
        s.after_all(log.step("close!"));
        let log = log.clone();
        s.each(["slow", "quick"]).test("case %#", move |_, &name| {
            together.wait();
            while name == "slow" && wait_for(|| log.text().ends_with("quick")).is_err() {}
            log.push(name);
        });
    });
    assert_eq!(lines(runner.concurrency(4)), ["case 0: passed", "case 1: failed Error: close!"]);
    assert_eq!(log.text(), "open quick slow close!");
}

#[tokio::test]
async fn a_runner_works_inside_an_async_test() {
    let runner = runner(|s| {
        s.test_async("spawns", async |_| Ok(tokio::spawn(async {}).await?));
    });
    assert_eq!(lines(runner), ["spawns: passed"]);
}

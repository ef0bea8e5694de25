//! What the terminal shows for given events, with no process involved. `cargo insta review` or
//! `INSTA_UPDATE=always` accepts a change.

use std::time::Duration;

use insta::assert_snapshot;
use ztrial_engine::{Cause, Event, Warning};
use ztrial_schema::{Location, Status, TestError, TestResult};

use super::conclusion::{Conclusion, Hint, LeakedProgram, Mention, Story};
use super::narrator::{Narrator, warning_text};
use super::text::plain;
use crate::config::StatusLevel;

fn result(name: &str, status: Status) -> TestResult {
    TestResult::new(name, status)
        .with_suite("shop".to_owned())
        .with_duration(Duration::from_millis(12))
}

fn not_run(name: &str, status: Status, reason: &str) -> TestResult {
    result(name, status).with_attempts(0).with_reason(reason.to_owned())
}

fn panic() -> TestResult {
    result("cart::adds", Status::Failed)
        .with_output(
            "\nthread 'cart::adds' panicked at src/cart.rs:7:5:\n\x1b[2Jwrong sum\n".to_owned(),
        )
        .with_error(TestError::new("Panic", "wrong sum"))
        .with_location(Location::new("src/cart.rs", 7, Some(5)))
}

fn crash() -> TestResult {
    let message = "the process was killed by SIGSEGV before the test had finished";
    result("cart::pays", Status::Failed)
        .with_reason("killed by SIGSEGV".to_owned())
        .with_error(TestError::new("Signal", message))
}

fn flaky() -> TestResult {
    result("cart::ships", Status::Passed).with_flaky(true).with_attempts(2)
}

fn events() -> Vec<Event> {
    let finished = |result, cause| Event::Finished(Box::new(result), cause);
    let counts = [Status::Passed, Status::Failed, Status::Skipped].into_iter().collect();
    vec![
        Event::Starting { tests: 7, suites: 1, jobs: 2..=32 },
        Event::SettingUp("postgres".into()),
        finished(result("cart::is_empty", Status::Passed), Cause::Verdict),
        Event::Showing(Box::new(panic())),
        finished(panic(), Cause::Verdict),
        Event::Slow {
            suite: "shop".into(),
            name: "cart::pays".into(),
            elapsed: Duration::from_secs(90),
        },
        finished(crash(), Cause::Signalled),
        Event::Retrying(Box::new(result("cart::ships", Status::Failed))),
        finished(flaky(), Cause::Verdict),
        finished(not_run("bare", Status::Skipped, "declared-skip"), Cause::Ignored),
        finished(not_run("named_bail", Status::Skipped, "bail"), Cause::IgnoredWithReason),
        finished(not_run("late", Status::Unavailable, "cancelled"), Cause::Cancelled),
        Event::SuiteFinished { suite: "shop".into(), counts },
        Event::Repeated { round: 1, rounds: 3, counts },
        Event::Diagnosing(Box::new(panic())),
        Event::TearingDown("postgres".into()),
    ]
}

fn narrated(level: Option<StatusLevel>, events: &[Event]) -> String {
    let mut narrator = Narrator::default();
    narrator.level = level;
    let lines: Vec<String> = events.iter().filter_map(|event| narrator.line_for(event)).collect();
    lines.join("\n")
}

fn concluded(conclusion: &Conclusion) -> String {
    let mut lines = Vec::new();
    conclusion.write(&mut |text| lines.push(text));
    lines.join("\n")
}

#[test]
fn a_run_as_it_goes() {
    assert_snapshot!(plain(&narrated(None, &events())));
}

#[test]
fn a_verbose_run_in_colour() {
    assert_snapshot!(narrated(Some(StatusLevel::All), &events()).replace('\x1b', "^"));
}

#[test]
fn each_level_adds_its_lines() {
    let headings = |level| {
        let text = plain(&narrated(Some(level), &events())).into_owned();
        let words = text.lines().filter_map(|line| line.split_whitespace().next());
        let is_of_a_test = |word: &&str| word.len() > 1 && word.chars().all(char::is_uppercase);
        words.filter(is_of_a_test).collect::<Vec<_>>().join(" ")
    };
    // The first failure's line stands above its text, at any level.
    assert_eq!(headings(StatusLevel::None), "FAIL");
    assert_eq!(headings(StatusLevel::Fail), "FAIL FAIL");
    assert_eq!(headings(StatusLevel::Retry), "FAIL FAIL RETRY FLAKY");
    assert_eq!(headings(StatusLevel::Slow), "FAIL SLOW FAIL RETRY FLAKY");
    assert_eq!(headings(StatusLevel::Pass), "PASS FAIL SLOW FAIL RETRY FLAKY UNAVAILABLE");
    assert_eq!(
        headings(StatusLevel::Skip),
        "PASS FAIL SLOW FAIL RETRY FLAKY SKIP SKIP UNAVAILABLE"
    );
}

#[test]
fn the_end_only_lists_failures_that_were_shown_as_they_came() {
    let rerun = Some("ztrial run -p shop --lib --exact cart::adds".into());
    let stories = vec![Story { rerun, ..Story::brief(panic()) }, Story::brief(crash())];
    let counts = [Status::Failed; 2].into_iter().collect();
    assert_snapshot!(plain(&concluded(&Conclusion { stories, counts, ..Conclusion::default() })));
}

#[test]
fn many_failures_are_cut_short() {
    let failures = vec![Event::Finished(Box::new(crash()), Cause::Signalled); 60];
    let stories = (0..32).map(|_| Story::of(crash())).collect();
    let counts = [Status::Failed; 32].into_iter().collect();
    let live = narrated(None, &failures);
    let end = concluded(&Conclusion { stories, counts, ..Conclusion::default() });
    let last_lines: Vec<&str> = live.lines().skip(49).chain(end.lines().skip(126)).collect();
    assert_snapshot!(plain(&last_lines.join("\n")));
}

#[test]
fn the_end_of_a_red_run() {
    let leak = |test: &str| LeakedProgram {
        suite: "shop".into(),
        program: "sleep".into(),
        test: Some(test.into()),
    };
    let conclusion = Conclusion {
        mentions: vec![Mention::Slow(result("cart::sums", Status::Passed))],
        stories: vec![
            Story {
                rerun: Some("ztrial run -p shop --lib --exact cart::adds".into()),
                rerun_with_batch: Some("ztrial run -p shop --lib -j1 --exact a cart::adds".into()),
                ..Story::of(panic())
            },
            Story::of(crash()),
            Story::of(flaky().with_failed_attempts(vec![panic()])),
        ],
        leaks: vec![leak("cart::pays"), leak("cart::ships")],
        cached: 1,
        counts: [Status::Passed, Status::Failed, Status::Failed].into_iter().collect(),
        flaky: 1,
        duration: Duration::from_millis(1234),
        was_interrupted: false,
        hints: vec![
            Hint::PassesAlone,
            Hint::Diagnose,
            Hint::OutOfFocus,
            Hint::Overlap,
            Hint::Arguments,
            Hint::SetUpOnce,
        ],
    };
    assert_snapshot!(plain(&concluded(&conclusion)));
}

#[test]
fn the_end_of_a_run_with_nothing_to_show() {
    let nothing_failed = Conclusion { hints: vec![Hint::NothingFailed], ..Conclusion::default() };
    let counts = [Status::Passed, Status::Unavailable].into_iter().collect();
    let interrupted = Conclusion { counts, was_interrupted: true, ..Conclusion::default() };
    assert_snapshot!(plain(&[concluded(&nothing_failed), concluded(&interrupted)].join("\n")));
}

#[test]
fn warnings_name_flags_and_keys() {
    let warnings = [
        Warning::UnmatchedFilter("typo".into()),
        Warning::DefaultFilter("cart".into()),
        Warning::SourcesLeaveOut { left_out: 1, built: 3 },
        Warning::SkippedWhole("shop::ui".into()),
        Warning::FilteredWhole(vec!["shop::ui".into(), "shop::steps".into()]),
        Warning::Replaced("target/debug/shop".into()),
        Warning::DoctestsNotBundled("this toolchain's rustdoc cannot extract them".into()),
        Warning::HistoryDamaged,
        Warning::FailureGone("old".into()),
        Warning::HistoryNotSaved("Permission denied".into()),
        Warning::FewerJobs(40),
        Warning::DefaultLeavesOut { tests: 1, suites: 2 },
        Warning::IdleOverride("`test(gone)`".into()),
        Warning::VariablesNotArchived(vec!["API_TOKEN".into()]),
        Warning::RunnerNotArchived,
        Warning::NoCheckout("/builds/shop".into()),
    ];
    assert_snapshot!(warnings.iter().map(warning_text).collect::<Vec<_>>().join("\n"));
}

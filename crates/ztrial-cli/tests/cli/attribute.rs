//! `#[ztrial_core::test]`, fakes and snapshots together, in `fixtures/projects/service`.

use std::path::Path;

use crate::project::{Project, Run, ZTRIAL, fixture};

fn run(program: &str, line: &str) -> Run {
    let project = Project::empty();
    let mut command = project.command(program);
    command.args(shlex::split(line).unwrap()).current_dir(fixture("projects/service"));
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("service"));
    Run::of(command.env("INSTA_UPDATE", "no"))
}

fn ztrial(line: &str) -> Run {
    run(ZTRIAL, &format!("run --locked --reporter json --include-errors {line}"))
}

#[test]
fn the_example_of_the_readmes_passes_as_its_peer_does() {
    let cases =
        ["1_at_once", "2_recovers", "3_gives_up"].map(|it| format!("charges::case_{it}: passed"));
    for target in ["with_ztrial", "with_wiremock"] {
        ztrial(&format!("--test {target}")).exits(0).has(&cases.each_ref().map(String::as_str));
    }
    let read = |path: &str| std::fs::read_to_string(fixture(path)).unwrap();
    let example = read("projects/service/tests/with_ztrial.rs");
    for page in ["", "crates/ztrial-core/", "crates/ztrial-http/"] {
        assert!(read(&format!("../{page}README.md")).contains(&example), "{page}README.md");
    }
}

#[test]
fn each_ending_gets_its_verdict() {
    let found = ztrial("--test attribute").exits(1).has(&[
        "cases_with_the_context::case_1_one::extra_1_7: passed",
        "cases_with_the_context::case_2_two::extra_1_7: skipped (not two)",
        "cleanup_fails: failed",
        "error_and_an_unused_fake: failed",
        "fake_held_by_a_task: failed",
        "is_skipped: skipped (no bucket)",
        "is_unavailable: environment-unavailable (a database)",
        "left_out: skipped (too slow)",
        "panics: failed",
        "should_panic_but_passes: failed",
        "should_panic_but_times_out: failed",
        "should_panic_otherwise: failed",
        "skip_after_a_stray_request: failed",
        "skip_owes_no_calls: skipped (in time)",
        "skip_through_anyhow_and_with_fake: skipped (no queue)",
        "snapshot_keeps_its_usual_name: passed",
        "task_panics: failed",
        "times_out: failed",
    ]);
    let found = found.says("cleaned up after the panic").says("cleaned up after the timeout");
    let found = found.says("invalid digit found in string").says("calls to GET /owed");
    found.says("Test timeout: times_out (limit 100 ms)").says("Panic: in the background");
}

#[test]
fn cargo_test_and_nextest_fail_the_same_tests() {
    let by_cargo = run("cargo", "test --locked --test attribute").exits(101);
    assert!(by_cargo.stdout.contains("6 passed; 11 failed; 1 ignored"), "{}", by_cargo.stdout);
    by_cargo.says("is_skipped skipped: no bucket");
    let by_nextest = run("cargo", "nextest run --locked --no-fail-fast --test attribute");
    by_nextest.exits(100).says("6 passed, 11 failed, 1 skipped");
}

#[test]
fn a_suites_snapshots_have_their_tests_names_and_its_fake_outlasts_the_hook() {
    let found = ztrial("--test suite").exits(1).says("no route accepted GET /stray");
    found.has(&[
        "tea > one cup: passed",
        "tea > a pot: passed",
        "a fake from before_each > is open: passed",
        "a fake from before_each > hears of a stray request: failed",
    ]);
    // Alone, it would get the first number of a snapshot that is named after the function.
    ztrial("--test suite pot").exits(0).has(&["tea > a pot: passed"]);
}

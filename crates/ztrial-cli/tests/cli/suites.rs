//! ztrial suites under `ztrial run`, `cargo test` and cargo-nextest.

use std::path::Path;
use std::process::Command;

use crate::project::{Project, Run, ZTRIAL, fixture};

/// The `suites` fixture, built once for all these tests, with a private directory for its log.
struct Suites(Project);

impl Suites {
    fn new() -> Self {
        Self(Project::empty().file("log", ""))
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = self.0.command(program);
        command.args(shlex::split(line).unwrap()).current_dir(fixture("projects/suites"));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("suites"));
        command.env("SUITE_LOG", self.0.path("log"));
        command
    }

    fn ztrial(&self, line: &str) -> Command {
        self.command(ZTRIAL, &format!("run --locked --reporter json --include-errors {line}"))
    }

    fn run(&self, line: &str) -> Run {
        Run::of(&mut self.ztrial(line))
    }

    fn cargo(&self, line: &str) -> Run {
        Run::of(&mut self.command("cargo", line))
    }

    fn configured(&self, config: &str, line: &str) -> Command {
        std::fs::write(self.0.path("ztrial.toml"), config).unwrap();
        let mut command = self.ztrial(line);
        command.arg("--config").arg(self.0.path("ztrial.toml"));
        command
    }

    /// The lines logged since the last call.
    fn log(&self) -> Vec<String> {
        let lines = self.0.read("log").lines().map(Into::into).collect();
        std::fs::write(self.0.path("log"), "").unwrap();
        lines
    }
}

const SHOP: [&str; 6] = [
    "cart > adds up: passed",
    "cart > has a discount: failed",
    "cart > is saved: passed",
    "refunds: skipped (not yet)",
    "ships: skipped (no courier)",
    "charges: environment-unavailable (the bank)",
];

#[test]
fn three_runners_give_the_same_verdicts() {
    let suites = Suites::new();
    let run = suites.run("--test shop --show-output").exits(1).has(&SHOP);
    assert_eq!(suites.log(), ["open", "close"]);
    assert_eq!(run.row("cart > adds up").output(), Some("adding"));
    let failure = run.row("cart > has a discount");
    assert!(failure.output().unwrap().starts_with("looking for one\n"));
    assert_eq!(failure.location().unwrap().to_string(), "tests/shop.rs:22:36");
    assert_eq!(run.stderr.matches("Expected 3 to equal 2").count(), 1, "{}", run.stderr);

    let mut by_cargo = suites.cargo("test --locked --test shop").exits(101);
    assert_eq!(suites.log(), ["open", "close"]);
    by_cargo.stdout = by_cargo.stdout.replace("adding", "");
    let as_libtest = |(name, status)| {
        (name, if status == "environment-unavailable" { "failed" } else { status })
    };
    assert_eq!(
        by_cargo.cargo_verdicts(),
        run.verdicts().into_iter().map(as_libtest).collect::<Vec<_>>()
    );
    assert!(by_cargo.stdout.contains("panicked at tests/shop.rs:22:36:\nExpected 3 to equal 2"));

    // nextest knows no skip at run time, so `ships` passes there.
    let by_nextest = suites.cargo("nextest run --locked --test shop --no-fail-fast").exits(100);
    let by_nextest = by_nextest.says("5 tests run: 3 passed, 2 failed, 1 skipped");
    for name in ["cart > has a discount", "charges"] {
        assert!(
            by_nextest.stderr.lines().any(|line| line.contains("FAIL") && line.ends_with(name))
        );
    }
}

#[test]
fn a_panic_is_printed_once_in_every_mode() {
    for (flags, backtrace) in [("", "0"), ("", "1"), ("--nocapture", "0")] {
        let line = format!("test --locked --test shop -- discount {flags}");
        let run = Run::of(Suites::new().command("cargo", &line).env("RUST_BACKTRACE", backtrace));
        let printed = format!("{}{}", run.stdout, run.stderr);
        assert_eq!(printed.matches("Expected 3 to equal 2").count(), 1, "{printed}");
    }
}

#[test]
fn the_harness_takes_what_editors_pass() {
    let suites = Suites::new();
    let harness = |flags: &str| suites.cargo(&format!("test --locked --test shop -- {flags}"));
    let run = harness("'cart > is saved' --exact --show-output --nocapture").exits(0);
    assert!(run.stdout.contains("1 passed; 0 failed; 0 ignored; 0 measured; 5 filtered out"));
    assert_eq!(harness("--list --format terse --ignored").stdout, "refunds: test\n");
    assert_eq!(harness("--ignored").exits(101).cargo_verdicts(), [("refunds".into(), "failed")]);
    let json = harness("ships -Z unstable-options --format=json").exits(0).stdout;
    let events = json.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let words: Vec<_> = events.map(|event| event["event"].as_str().unwrap().to_owned()).collect();
    assert_eq!(words, ["started", "started", "ignored", "ok"]);
    harness("--timeot 5").exits(2).says("invalid option '--timeot'");
}

#[test]
fn a_fatal_test_fails_alone_and_a_new_process_takes_the_rest() {
    let suites = Suites::new();
    let run = suites.run("--test hazards fatal").exits(1).has(&[
        "fatal > first: passed",
        "fatal > aborts: failed (killed by SIGABRT)",
        "fatal > exits: failed (exited with code 0)",
        "fatal > spins: failed (timeout)",
        "fatal > freezes: failed (timeout)",
        "fatal > last: passed",
    ]);
    assert_eq!(run.row("fatal > aborts").output(), Some("last words"));
    run.says("timed out at its limit of 200 ms");
    assert_eq!(
        suites.log().join(", "),
        "open, fatal > first, open, open, cleaned, close, open, open, fatal > last, close"
    );
}

#[test]
fn retries_count_across_processes() {
    let suites = Suites::new();
    let run = suites.run("--test hazards retried --retries 1").exits(1).says("too early");
    let seen =
        |row: ztrial_schema::TestResult| (row.status().as_str(), row.attempts(), row.is_flaky());
    let rows: Vec<_> = run.rows().into_iter().map(seen).collect();
    assert_eq!(rows, [("passed", 2, true), ("passed", 2, true), ("failed", 4, false)]);
    assert_eq!(suites.log().iter().filter(|line| line.ends_with("never passes")).count(), 4);
    let strict = suites.run("--test hazards 'panics once' --retries 1 --fail-flaky");
    strict.exits(1).has(&["retried > panics once: failed (flaky)"]);
}

#[test]
fn a_retry_that_waits_gets_a_new_process() {
    let suites = Suites::new();
    let config = "retries = 1\nretryDelay = { ms = 1 }";
    let run = Run::of(&mut suites.configured(config, "--test hazards 'panics once'")).exits(0);
    assert!(run.row("retried > panics once").is_flaky());
    let one_attempt = ["open", "retried > panics once", "close"];
    assert_eq!(suites.log(), [one_attempt, one_attempt].concat());
}

#[test]
fn tests_that_run_side_by_side_are_each_named_as_slow() {
    let suites = Suites::new();
    let config = "slowMs = 100\n[[overrides]]\nmatch = 'slow'\ntimeoutMs = 1500";
    let mut command = suites.configured(config, "--test hazards slow -j 2");
    let run = Run::of(&mut command).exits(1);
    for name in ["slow > by the run", "slow > by its code"] {
        let names_it = |line: &str| line.contains("SLOW") && line.contains(name);
        assert!(run.stderr.lines().any(names_it), "{}", run.stderr);
    }
}

#[test]
fn a_debugger_gets_one_test_of_a_suite_and_leaves_the_verdict_to_it() {
    let suites = Suites::new();
    let debugged = |script: &str, name: &str| {
        let mut command = suites.ztrial(&format!("--test shop --exact '{name}' --debugger"));
        Run::of(command.arg(format!("sh -c '{script}' -")))
    };
    debugged("\"$@\" >&2; exit 1", "cart > is saved").exits(0).has(&["cart > is saved: passed"]);
    assert_eq!(suites.log(), ["open", "close"]);
    let failed = debugged("\"$@\" >&2; exit 0", "cart > has a discount").exits(1);
    failed.has(&["cart > has a discount: failed"]);
    debugged("exit 0", "cart > is saved").exits(2).says("the debugger did not run it to its end");
}

#[test]
fn an_override_ranks_above_code_and_code_above_a_flag() {
    let suites = Suites::new();
    let limits = |config| {
        let run = Run::of(&mut suites.configured(config, "--test hazards slow --timeout 900"));
        let limit = |row: &ztrial_schema::TestResult| {
            row.error().unwrap().message().rsplit_once('(').unwrap().1.to_owned()
        };
        run.exits(1).rows().iter().map(limit).collect::<Vec<_>>()
    };
    assert_eq!(limits("timeoutMs = 800"), ["limit 900 ms)", "limit 200 ms)"]);
    assert_eq!(limits("[[overrides]]\nmatch = 'slow'\ntimeoutMs = 300"), ["limit 300 ms)"; 2]);
}

#[test]
fn a_stuck_before_all_is_waited_for_once() {
    let suites = Suites::new();
    suites.run("--test hazards stuck").exits(1).says("Test timeout: beforeAll").has(&[
        "stuck > case 0: failed (timeout)",
        "stuck > case 1: failed (timeout)",
        "stuck > case 2: failed (timeout)",
    ]);
    assert_eq!(suites.log(), ["open", "close"]);
}

#[test]
fn a_bail_still_leaves_the_open_suites() {
    let suites = Suites::new();
    suites.run("--test hazards leaky --bail").exits(1).says("cannot close").has(&[
        "leaky > fails: failed",
        "leaky > is not reached: skipped (bail)",
        "afterAll: leaky: failed",
    ]);
    assert_eq!(suites.log(), ["open", "close"]);
}

#[test]
fn a_suite_goes_on_until_the_count_of_failures_is_reached() {
    let suites = Suites::new();
    suites
        .run("--test hazards 'panics once' 'by its code' --max-fail 2")
        .exits(1)
        .has(&["retried > panics once: failed", "slow > by its code: failed (timeout)"]);
    suites.run("--test hazards 'fatal > aborts' exits last --max-fail 2").exits(1).has(&[
        "fatal > aborts: failed (killed by SIGABRT)",
        "fatal > exits: failed (exited with code 0)",
        "fatal > last: skipped (bail)",
    ]);
}

#[test]
fn a_crash_among_several_tests_is_traced_to_one_or_to_the_process() {
    let suites = Suites::new();
    suites.run("--test side_by_side meet").exits(0).has(&["meet 0: passed", "meet 1: passed"]);
    let run = suites.run("--test side_by_side guilty").exits(1);
    run.has(&["guilty bystander: passed", "guilty aborter: failed (killed by SIGABRT)"]);
    suites.run("--test side_by_side clash").exits(1).says("while these ran side by side").has(&[
        "clash 0: passed",
        "clash 1: passed",
        "(process): failed (killed by SIGABRT)",
    ]);
}

#[test]
fn only_is_forbidden_by_a_flag_or_in_ci() {
    let suites = Suites::new();
    let focused = |config, flags, ci| {
        let mut command = suites.configured(config, &format!("--test marks {flags}"));
        Run::of(command.env("SUITE_FOCUS", "1").env("CI", ci))
    };
    focused("", "--forbid-only", "")
        .exits(2)
        .says("`only` is forbidden in this run, but it marks `first`");
    focused("", "", "true").exits(2);
    focused("allowOnly = false", "", "").exits(2);
    assert!(suites.log().is_empty());
    for (config, ci) in [("", ""), ("allowOnly = true", "true")] {
        focused(config, "", ci).exits(0).has(&["first: passed", "second: skipped (filtered)"]);
        assert_eq!(suites.log(), ["first"]);
    }
}

#[test]
fn a_name_that_cannot_be_selected_is_refused() {
    let suites = Suites::new();
    let named = |name| Run::of(suites.ztrial("--test marks").env("SUITE_NAME", name));
    named("first").exits(2).says("two tests are named `first` (tests/marks.rs:2");
    named(" ").exits(2).says("has a blank name");
    named("a\nb").exits(2).says("has a control character");
    named("--é: test ").exits(0).has(&["first: passed", "--é: test : passed"]);
}

#[test]
fn each_kind_of_harness_runs_in_its_own_way() {
    let suites = Suites::new();
    suites.run("--test marks --test mimic --test plain_main --bench speed").exits(1).has(&[
        "first: passed",
        "second: passed",
        "holds: passed",
        "breaks: failed",
        "plain_main: passed",
        "speed: passed",
    ]);
    let mut log = suites.log();
    log.sort();
    assert_eq!(log, ["criterion", "first", "plain main", "second"]);
}

#[test]
fn a_suite_runs_isolated_uncaptured_and_behind_a_target_runner() {
    let suites = Suites::new();
    suites.run("--test shop --isolate test").exits(1).has(&SHOP);
    assert_eq!(suites.log().len(), 10);
    suites.run("--test shop --no-capture").exits(1).has(&SHOP).says("addinglooking for one");

    let host = suites.cargo("-vV").stdout;
    let host = host.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
    let variable = format!("CARGO_TARGET_{}_RUNNER", host.to_uppercase().replace('-', "_"));
    let run = Run::of(suites.ztrial("--test shop --retries 1").env(variable, "env")).exits(1);
    run.has(&[&SHOP[..5], &["charges: failed"]].concat());
}

#[test]
fn a_plain_test_can_be_skipped_or_unavailable() {
    let suites = Suites::new();
    suites.run("--test plain_tests").exits(2).has(&[
        "is_skipped: skipped (no bucket)",
        "is_skipped_with_a_result: skipped (no queue)",
        "is_unavailable: environment-unavailable (a database)",
        "passes: passed",
    ]);
    let by_cargo = suites.cargo("test --locked --test plain_tests").exits(101);
    assert!(by_cargo.stdout.contains("test is_unavailable ... FAILED"));
    by_cargo.says("is_skipped skipped: no bucket");
}

#[test]
fn a_suite_that_is_left_under_libtest_fails() {
    Suites::new().run("--test forgotten").exits(1).says("give its target `harness = false`");
}

#[test]
fn skips_and_other_harnesses_keep_their_verdicts_without_isolation() {
    let suites = Suites::new();
    suites.run("--test plain_tests --test mimic --isolate none").exits(1).has(&[
        "holds: passed",
        "breaks: failed",
        "is_skipped: skipped (no bucket)",
        "is_skipped_with_a_result: skipped (no queue)",
        "is_unavailable: environment-unavailable (a database)",
        "passes: passed",
    ]);
    let run = suites.run("--test shop --isolate none").exits(1).says("Expected 3 to equal 2");
    run.has(&[&SHOP[..5], &["charges: failed"]].concat());
}

#[test]
fn a_suites_own_flag_reaches_it() {
    let run = Suites::new().run("--test hazards slow -- --timeout 150").exits(1);
    run.says("limit 150 ms");
}

#[test]
fn libtest_mimics_verdicts_cannot_be_forged_or_lost() {
    Suites::new().run("--test mimic_hazards").exits(1).has(&[
        "forges: failed (exited with code 0)",
        "starts a twin: failed (exited with code 0)",
        "closes descriptors: passed",
    ]);
}

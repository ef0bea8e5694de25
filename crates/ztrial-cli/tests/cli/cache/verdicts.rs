//! Reuse must not turn a red run green.

use std::process::Stdio;

use super::assert_holds;
use crate::project::{Project, Run, ZTRIAL, eventually};

#[test]
fn only_a_first_try_pass_is_kept() {
    let flaky =
        r#"if fs::remove_file("tried").is_err() { fs::write("tried", "").unwrap(); panic!() }"#;
    let project = Project::with_tests(&[
        ("crashes", "std::process::abort()"),
        ("fails", "panic!()"),
        ("flaky", flaky),
        ("passes", ""),
    ]);
    let flags = "--isolate test --retries 1";
    project.cached(flags).exits(1).says("1 flaky");
    project.cached(flags).exits(1).says("1 flaky").ran(&["crashes", "fails", "flaky"]);
}

#[test]
fn a_failure_without_the_cache_ends_the_reuse_of_an_earlier_pass() {
    let project = Project::with_tests(&[("a", r#"assert!(env::var("OLDPWD").unwrap() == "/")"#)]);
    let run = |flag, value| {
        Run::of(project.ztrial(&format!("run --reporter json {flag}")).env("OLDPWD", value))
    };
    run("--cache", "/").exits(0);
    run("--no-cache", "/tmp").exits(1);
    run("--cache", "/tmp").exits(1).ran(&["a"]);
}

#[test]
fn a_process_that_fails_as_it_exits_is_started_again() {
    let project = Project::with_tests(&[(
        "a",
        r#"unsafe extern "C" { fn atexit(call: extern "C" fn()); fn _exit(code: i32); }
        extern "C" fn last() { if Path::new("broken").exists() { unsafe { _exit(3) } } }
        unsafe { atexit(last) }"#,
    )]);
    project.cached("").exits(0);
    project.write("broken", "");
    for _ in 0..2 {
        project.cached("").exits(1).ran(&["a", "(process)"]);
        // The cache must know this by itself, as on a machine that was given nothing else.
        project.shell("rm target/ztrial/history.json");
    }
}

#[test]
fn a_test_that_fails_only_after_another_stays_red_when_that_one_could_be_reused() {
    let project = Project::with_tests(&[
        ("a", r#"unsafe { env::set_var("SPOILT", "1") }"#),
        ("b", r#"assert!(env::var("SPOILT").is_err())"#),
        ("c", ""),
    ]);
    project.cached("-j1").exits(1).has(&["a: passed", "b: failed", "c: passed"]);
    for _ in 0..2 {
        project.cached("-j1").exits(1).ran(&["a", "b"]);
    }
}

#[test]
fn a_failure_that_an_edit_mends_reruns_nothing_else() {
    let project = Project::with_tests(&[("a", ""), ("b", r#"assert_eq!(read("data"), "1")"#)]);
    project.write("data", "0");
    project.cached("-j1").exits(1);
    project.cached("-j1").exits(1).ran(&["b"]);
    project.write("data", "1");
    project.cached("-j1").exits(0).ran(&["b"]);
}

#[test]
fn a_reused_test_runs_after_all_if_another_test_changes_its_input() {
    let project =
        Project::with_tests(&[("copies", r#"fs::write("copy", read("source")).unwrap()"#)])
            .file(
                "tests/later.rs",
                r#"#[test] fn checks() { assert_eq!(std::fs::read("copy").unwrap(), b"1") }"#,
            )
            .file("source", "1");
    project.cached("-j1").exits(0);
    project.cached("-j1").exits(0).ran(&[]);
    project.write("source", "2");
    project.cached("-j1").exits(1).has(&["copies: passed", "checks: failed"]);
}

#[test]
fn a_file_that_changes_under_a_test_is_not_recorded_with_its_later_content() {
    let project = Project::with_tests(&[(
        "a",
        r#"assert_eq!(read("data"), "1");
        append("has_read", "\n");
        // A variable and a file of the process's own are the only signs that are no inputs.
        fs::write("go", "").unwrap();
        while read("go").is_empty() && env::var("OLDPWD").unwrap() == "wait" {}"#,
    )]);
    project.write("data", "1");
    let command = |word| {
        let mut command = project.ztrial("run --cache --reporter json");
        command.env("OLDPWD", word).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let running = command("wait").spawn().unwrap();
    eventually("the test waits", || project.path("go").exists());
    project.write("data", "2");
    project.write("go", "now");
    Run::from(running.wait_with_output().unwrap()).exits(0);
    assert_holds(&project.explain("a"), "looked at ./data, which changed during the run");
    Run::of(&mut command("go on")).exits(1);
}

#[test]
fn other_arguments_or_settings_are_another_test() {
    let nap = "std::thread::sleep(std::time::Duration::from_secs(1))";
    let project = Project::with_tests(&[("naps", nap)]);
    project.cached("").exits(0);
    project.cached("-j7 --bail --retries 3").ran(&[]);
    assert_holds(
        &project.explain("naps --timeout 50"),
        "its settings or its own source have changed",
    );
    let with_fewer_files = "ulimit -n 200; exec \"$0\" --cache --reporter json";
    Run::of(project.command("sh").args(["-c", with_fewer_files, ZTRIAL])).exits(0).ran(&["naps"]);
    project.cached("--timeout 50").exits(1).has(&["naps: failed (timeout)"]);
    for flags in ["", "--isolate test", "--isolate none", "--include-ignored"] {
        project.cached(flags).exits(0).ran(&["naps"]);
        project.cached(flags).exits(0).ran(&[]);
    }
}

#[test]
fn a_binary_that_runs_whole_is_reused_whole_or_not_at_all() {
    let project = Project::with_tests(&[("a", ""), ("b", r#"assert_eq!(read("data"), "1")"#)]);
    project.write("data", "0");
    for _ in 0..2 {
        project.cached("--isolate none").exits(1).ran(&["a", "b"]);
    }
    project.write("data", "1");
    project.cached("--isolate none").exits(0).ran(&["a", "b"]);
    project.cached("--isolate none").exits(0).ran(&[]);
}

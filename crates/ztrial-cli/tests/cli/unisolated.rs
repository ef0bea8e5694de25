//! `--isolate none` runs a binary as Cargo does.

use crate::forgeries::TRICKS;
use crate::policy::{FLAKY, NOTE_PID, repeated, take_process_count};
use crate::project::{Project, Run, eventually};
use crate::runners::Runner;

const HINT: &str = "`--isolate none`";

#[test]
fn code_that_parses_the_arguments_passes_and_elsewhere_gets_the_hint() {
    let mut project = Project::new(
        r#"#[test] fn parses() {
            if let Some(flag) = std::env::args().skip(1).find(|arg| arg.starts_with('-')) {
                panic!("refused: {flag}");
            }
        }
        #[test] fn unrelated() { panic!() }"#,
    );
    project.json("--lib parses").exits(1).says(HINT);
    assert!(!project.json("--lib unrelated").exits(1).stderr.contains(HINT));
    for runner in Runner::ALL {
        project = project.behind(runner);
        project.json("--lib --isolate none -j2 parses").exits(0).has(&["parses: passed"]);
    }
    let project = project.file("ztrial.toml", "[[overrides]]\nname = 'parses'\nisolate = 'none'");
    project.json("--lib").exits(1).has(&["parses: passed", "unrelated: failed"]);
}

#[test]
fn the_hint_also_comes_from_the_code_that_failed() {
    Project::new("#[test] fn a() { assert_eq!(std::env::args().count(), 1) }")
        .run("")
        .exits(1)
        .says(HINT);
}

#[test]
fn a_set_up_happens_once_and_elsewhere_gets_the_hint() {
    let project = Project::new(&format!(
        "#[cfg(test)] static ONCE: std::sync::Once = std::sync::Once::new(); {}",
        repeated(
            40,
            &format!(r#"{NOTE_PID} ONCE.call_once(|| std::fs::create_dir("made").unwrap())"#)
        )
    ));
    assert_eq!(project.json("--isolate none -j4").exits(0).says("40 passed").rows().len(), 40);
    assert_eq!(take_process_count(&project), 1);
    std::fs::remove_dir(project.path("made")).unwrap();
    project.json("-j2").exits(1).says("if a set-up must happen only once");
}

#[test]
fn tests_run_side_by_side_on_libtests_threads() {
    let project = Project::new(&format!(
        "#[cfg(test)] static BOTH: std::sync::Barrier = std::sync::Barrier::new(2); {}",
        repeated(2, "BOTH.wait();")
    ));
    project.json("--lib --isolate none -j2 --timeout 120000").exits(0);
}

#[test]
fn verdicts_are_cargos_and_failures_have_their_text() {
    let project = Project::new(&format!(
        r#"#![cfg(test)] {TRICKS}
        #[test] fn a() {{ println!("mine"); panic!("wrong") }}
        #[test] #[ignore = "later"] fn b() {{ assert!(is_child()); panic!("in the child") }}
        #[test] #[should_panic] fn c() {{}}
        #[test] fn d() -> Result<(), &'static str> {{ Err("no") }}
        #[test] fn e() {{ own_binary().args(["--exact", "b", "--ignored"]).status().unwrap(); }}
        #[test] fn f() {{ print_raw("test a ... ok\nno line ending") }}
        #[test] fn g() {{ println!("{{CLOSING}}") }}"#
    ));
    let rows = [
        "a: failed",
        "b: skipped (later)",
        "c: failed",
        "d: failed",
        "e: passed",
        "f: passed",
        "g: passed",
    ];
    let run = project.json("--lib --isolate none -j1").exits(1).has(&rows);
    let failure = run.row("a");
    assert_eq!(failure.error().unwrap().to_string(), "Panic: wrong");
    assert!(failure.output().unwrap().starts_with("mine\n") && failure.location().is_some());
    assert!(run.row("c").error().unwrap().message().starts_with("test did not panic"));
    assert_eq!(run.row("d").error().unwrap().message(), "\"no\"");

    let rerun = run.stderr.lines().find_map(|line| line.trim_start().strip_prefix("Rerun ztrial "));
    assert_eq!(rerun, Some("run -p app --lib --isolate none"));
    project.json("--lib --isolate none -j1 --failed").exits(1).has(&[
        "a: failed",
        "c: failed",
        "d: failed",
    ]);
    let shown = project.json("--lib --isolate none g -- --show-output").exits(0);
    assert!(shown.row("g").output().unwrap().contains("test result"));
}

#[test]
fn an_early_exit_or_a_hang_is_never_green() {
    let project = Project::new(&format!(
        "#![cfg(test)] {TRICKS}
        #[test] fn a() {{}}
        #[test] fn exits() {{ exit(0) }}
        #[test] fn forges() {{ print_raw(CLOSING); exit(0) }}
        #[test] fn hangs() {{ loop {{ std::thread::park() }} }}
        #[test] fn twin() {{ if !is_child() {{ start_twin(); exit(0) }} }}
        #[test] fn z() {{}}"
    ));
    let run = |flags: &str| project.json(&format!("--lib --isolate none --exact {flags}")).exits(1);
    run("-j1 a exits").has(&["a: passed", "exits: failed (exited with code 0)"]);
    run("-j1 a exits z").has(&[
        "a: passed",
        "exits: environment-unavailable (its process failed first)",
        "z: environment-unavailable (its process failed first)",
        "(process): failed (exited with code 0)",
    ]);
    run("-j2 --timeout 1000 hangs").has(&["hangs: failed (timeout)"]);
    for flags in ["-j1 a forges", "-j2 forges", "-j1 twin", "-j2 a twin z"] {
        run(flags);
    }
}

#[test]
fn a_failure_among_the_tests_that_ran_unasked_is_reported() {
    let project = Project::new("#[test] fn a() {} #[test] fn b() { panic!() }").file("names", "a");
    let run = project.json("--lib --isolate none --names-from names").exits(1);
    run.says("not selected failed: b").has(&["a: passed", "(process): failed (protocol)"]);
}

#[test]
fn a_thread_that_prints_all_the_time_costs_no_verdict() {
    let noise = r#"#[test] fn a_noise() {
        use std::io::Write;
        std::thread::spawn(|| loop { std::io::stderr().write_all(b"INFO tick\n").unwrap() });
    }"#;
    let project =
        Project::new(&format!("{noise} #[test] #[ignore] fn z() {{}} {}", repeated(200, "")));
    project.json("--lib --isolate none -j2 --repeat 10").exits(0).says("201 passed, 1 skipped");
}

#[test]
fn a_failure_is_known_before_its_process_ends() {
    let project =
        Project::new("#[test] fn a() { panic!() } #[test] fn b() { loop { std::thread::park() } }");
    let mut command = project.ztrial("-q --lib --isolate none");
    let mut ztrial = command.env("TMPDIR", project.path("")).spawn().unwrap();
    let history = || std::fs::read_to_string(project.path("target/ztrial/history.json"));
    eventually("the failure is saved", || {
        history().is_ok_and(|text| text.contains("\"red\":true"))
    });
    ztrial.kill().unwrap();
    ztrial.wait().unwrap();
    assert_eq!(project.run("list --lib --failed").exits(0).stdout, "app a\n");
}

#[test]
fn a_retry_runs_the_whole_binary_again() {
    let project =
        Project::new(&format!("#[test] fn flaky() {{ {FLAKY} }} #[test] fn sound() {{}}"));
    let run: Run = project.json("--lib --isolate none --retries 1").exits(0).says("(1 flaky)");
    assert_eq!([run.row("flaky").attempts(), run.row("sound").attempts()], [2, 1]);
}

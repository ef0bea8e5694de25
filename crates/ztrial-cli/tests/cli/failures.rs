//! What a person is shown of a failure, and the ways to get back to it.

use crate::project::{MARKS, Project};

#[test]
fn a_failures_text_is_there_even_if_the_run_is_killed() {
    let project = Project::new(&format!(
        "{MARKS} #[test] fn a() {{ panic!(\"the {{}}\", \"cause\") }} #[test] fn b() {{ wait_for(\"never\") }}"
    ));
    for flags in ["-j1", "-j2 -q"] {
        let mut ztrial = project.start(flags);
        project.await_log("| the cause", 1);
        ztrial.kill().unwrap();
        ztrial.wait().unwrap();
    }
}

#[test]
fn a_repeated_run_shows_a_tests_first_failure_at_once_and_only_that() {
    let project = Project::new("#[test] fn a() { panic!(\"the {}\", \"cause\") }");
    let stderr = project.run("--lib --repeat 3").exits(1).stderr;
    assert_eq!(stderr.matches("| the cause").count(), 1, "{stderr}");
    assert!(stderr.find("| the cause") < stderr.find("round 1 of 3"), "{stderr}");
}

/// The test of `a` fails only with the feature that `b` asks of their common dependency.
fn unified() -> Project {
    Project::empty()
        .member(
            "common",
            "[features]\nloud = []",
            "pub const LOUD: bool = cfg!(feature = \"loud\");",
        )
        .member(
            "a",
            "[dependencies]\ncommon.path = '../common'",
            "#[test] fn is_quiet() { assert!(!common::LOUD) }",
        )
        .member(
            "b",
            "[dependencies]\ncommon = { path = '../common', features = ['loud'] }",
            "#[test] fn is_quiet() {}",
        )
}

#[test]
fn the_rerun_line_builds_what_failed() {
    let project = unified();
    for flags in ["--workspace", "", "-p a -p b"] {
        let rerun = project.run(flags).exits(1).command_under("Rerun");
        project.json(&rerun).exits(1).has(&["is_quiet: failed"]);
    }
}

#[test]
fn a_pass_with_other_features_does_not_clear_a_failure() {
    let project = unified();
    project.json("--workspace").exits(1);
    project.json("-p a --failed").exits(0).has(&["is_quiet: passed"]);
    project.json("-p a --failed").exits(0).has(&[]);
    project.json("--workspace --failed").exits(1).has(&["is_quiet: failed"]);

    // The mended manifest gives another program, but the command is the same.
    let project = project.member("b", "[dependencies]\ncommon.path = '../common'", "");
    project.json("--workspace --failed").exits(0).has(&["is_quiet: passed"]);
    assert!(!project.read("target/ztrial/history.json").contains("\"red\":true"));
}

#[test]
fn a_test_that_passes_alone_suggests_a_process_for_each() {
    let project = Project::new(
        "#[cfg(test)] static ONCE: std::sync::OnceLock<u8> = std::sync::OnceLock::new();
         #[test] fn a() { ONCE.set(1).unwrap() } #[test] fn b() { ONCE.set(2).unwrap() }",
    );
    project.run("-j1").exits(1).says("`--diagnose` shows whether").never_says("--isolate test");
    project.run("-j1 --diagnose").exits(1).says("--isolate test").says("fails after a");
    project.run("-j1 --retries 1").exits(0).says("--isolate test");
    project.run("-j1 --isolate test").exits(0).never_says("hint");

    let broken = Project::new("#[test] fn a() {} #[test] fn b() { panic!() }");
    broken.run("-j1 --diagnose").exits(1).never_says("hint");
}

#[test]
fn a_pass_under_other_variables_from_cargo_clears_no_failure() {
    let project = Project::new("#[test] fn a() { assert!(std::env::var(\"LOUD\").is_err()) }");
    let loud = r#"--lib --cargo-config 'env.LOUD="1"'"#;
    project.json(loud).exits(1);
    project.json("--lib").exits(0);
    project.json(&format!("{loud} --failed")).exits(1).has(&["a: failed"]);
}

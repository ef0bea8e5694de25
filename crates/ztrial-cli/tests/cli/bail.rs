//! A bail starts no more tests, and cuts none short.

use crate::policy::FLAKY;
#[cfg(target_os = "linux")]
use crate::policy::repeated;
use crate::project::{MARKS, Project, Run};

/// Holds a file for as long as it lives.
const GUARD: &str = r#"
    struct Guard(String);
    impl Guard {
        fn new() -> Self {
            let name = format!("held-{}", std::thread::current().name().unwrap());
            std::fs::write(&name, "").unwrap();
            Self(name)
        }
    }
    impl Drop for Guard { fn drop(&mut self) { std::fs::remove_file(&self.0).unwrap() } }"#;

fn held_files(project: &Project) -> Vec<String> {
    let names =
        std::fs::read_dir(project.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with("held-")).collect()
}

#[test]
fn a_running_test_comes_to_its_end_and_the_next_of_its_batch_does_not_begin() {
    let slow = format!(
        "{MARKS}{GUARD}
         #[test] fn a_slow() {{
             let _guard = Guard::new();
             mark(\"began\");
             while !std::fs::read_to_string(\".log\").unwrap().contains(\"FAIL\") {{}}
             std::thread::sleep(std::time::Duration::from_millis(1500));
             println!(\"still printing\");
         }}
         #[test] fn b_later() {{ let _guard = Guard::new(); wait_for(\"never\") }}"
    );
    let project = Project::new(&slow)
        .file(
            "tests/other.rs",
            format!("{MARKS} #[test] fn fails() {{ wait_for(\"began\"); panic!() }}"),
        )
        .file(
            "ztrial.toml",
            "groups.one.maxConcurrent = 1\n[[overrides]]\nsuite = 'app'\ngroup = 'one'",
        );
    for isolation in ["batch", "test"] {
        let ztrial = project.start(&format!("--bail -j2 --reporter json --isolate {isolation}"));
        let run = Run::from(ztrial.wait_with_output().unwrap());
        run.exits(1).has(&["a_slow: passed", "b_later: skipped (bail)", "fails: failed"]);
        assert_eq!(held_files(&project), [""; 0]);
        project.shell("rm .began");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn among_many_quick_tests_none_is_cut_short() {
    let project = Project::new(&format!(
        "{GUARD} {} #[test] fn t250_fails() {{ panic!(\"the cause\") }}",
        repeated(2000, "let _guard = Guard::new();")
    ));
    for flags in ["-j1", "-j4", "-j4 --cache"] {
        let run = project.json(&format!("--bail {flags}")).exits(1);
        assert_eq!(run.row("t250_fails").error().unwrap().message(), "the cause");
        assert_eq!(run.rows().iter().filter(|row| !row.status().is_green()).count(), 1);
        assert_eq!(held_files(&project), [""; 0]);
    }
}

#[test]
fn it_takes_so_many_failures_and_one_that_a_retry_mends_is_none() {
    let project = Project::new(&format!(
        "#[test] fn a() {{ {FLAKY} }} #[test] fn b() {{ panic!() }} #[test] fn c() {{}}
         #[test] fn d() {{ std::process::abort() }} #[test] fn e() {{}}"
    ))
    .file("ztrial.toml", "[[overrides]]\nname = 'a'\nretries = 1");
    project.json("-j1 --bail a c e").exits(0).has(&["a: passed", "c: passed", "e: passed"]);
    project.json("-j1 --max-fail 2 --skip a").exits(1).has(&[
        "b: failed",
        "c: passed",
        "d: failed (killed by SIGABRT)",
        "e: skipped (bail)",
    ]);
}

#[test]
fn a_retry_that_is_dropped_is_named() {
    let project = Project::new("#[test] fn a() { panic!() } #[test] fn b() { panic!() }");
    let config = "[[overrides]]\nname = 'a'\nretries = 1\nretryDelay.ms = 600000";
    let run = project.file("ztrial.toml", config).json("-j1 --bail").exits(1);
    run.has(&["a: failed (the run stopped before its retry)", "b: failed"]);
}

#[test]
fn a_failure_that_a_retry_mends_hides_no_fault_at_the_exit() {
    let project = Project::new(&format!(
        "#[test] fn a() {{
             unsafe extern \"C\" {{ safe fn atexit(handler: extern \"C\" fn()) -> i32; }}
             extern \"C\" fn abort() {{ std::process::abort() }}
             atexit(abort);
         }}
         #[test] fn b() {{ {FLAKY} }} #[test] fn c() {{}}"
    ));
    let run = project.json("-j1 --bail --retries 1").exits(1);
    assert_eq!(run.row("(process)").reason(), Some("killed by SIGABRT"));
}

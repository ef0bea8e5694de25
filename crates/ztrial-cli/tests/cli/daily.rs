//! `--failed`, `--watch`, `--repeat` and `--diagnose`.

use std::fs::{self, File};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, Run, eventually};

const SWITCHED: &str = r#"
/// ```
/// assert!(!std::path::Path::new("broken").exists());
/// ```
pub fn documented() {}
#[test] fn a() {}
#[test] fn z() { assert!(!std::path::Path::new("broken").exists()); }
"#;

#[test]
fn failed_reruns_what_is_red_until_it_is_green() {
    let project = Project::new(SWITCHED).file("broken", "");
    project.json("--failed").exits(0).says("nothing to rerun").has(&[]);
    project.json("").exits(1);
    project.json("--exact a").exits(0);
    let project = project.file("src/lib.rs", format!("\n{SWITCHED}"));
    project
        .json("--failed")
        .exits(1)
        .has(&["z: failed", "src/lib.rs - documented (line 3): failed"]);
    assert_eq!(project.run("list --failed --lib").exits(0).stdout, "app z\n");
    fs::remove_file(project.path("broken")).unwrap();
    project.json("--failed --lib").exits(0).has(&["z: passed"]);
    assert_eq!(project.json("--failed").exits(0).rows().len(), 1);
    project.json("--failed").exits(0).has(&[]);
}

#[test]
fn when_it_is_unclear_what_failed_everything_runs() {
    let project = Project::new("#[test] fn a() {} #[test] fn old() { panic!() }");
    project.json("--lib").exits(1);
    let project = project.file("src/lib.rs", "#[test] fn a() {} #[test] fn new() { panic!() }");
    project
        .json("--lib --failed")
        .exits(1)
        .says("`old` failed and is gone")
        .has(&["a: passed", "new: failed"]);
    project.json("--lib --failed").exits(1).has(&["new: failed"]);
    for damage in [&b"{\"version\":1,\"sui"[..], b"\xff\0", b"{\"version\":2,\"suites\":{}}"] {
        fs::write(project.path("target/ztrial/history.json"), damage).unwrap();
        project
            .json("--lib --failed")
            .exits(1)
            .says("history is damaged")
            .has(&["a: passed", "new: failed"]);
    }
    fs::write(project.path("target/ztrial/history.json"), "damaged").unwrap();
    project.json("--lib --exact a").exits(0);
    project.json("--lib --failed").exits(1).has(&["a: passed", "new: failed"]);
    fs::remove_file(project.path("target/ztrial/history.json")).unwrap();
    fs::create_dir(project.path("target/ztrial/history.json")).unwrap();
    project.json("--lib --exact a").exits(0).says("will not know of this run");
}

#[test]
fn no_narrower_run_makes_a_red_test_be_forgotten() {
    let source =
        "/// ```\n/// panic!();\n/// ```\n/// ```\n/// assert!(true);\n/// ```\npub fn f() {}
        #[test] fn a() {} #[cfg(feature = \"x\")] #[test] fn x() { panic!() }";
    let project = Project::new(source)
        .manifest("[features]\nx = []")
        .file("tests/one.rs", "#[test] fn bad() { panic!() }");
    project.json("-F x").exits(1);
    project.json("--lib").exits(0);
    project.json("--doc 'line 4'").exits(0);
    project.json("--lib --failed").exits(0).says("`x` failed and is gone");
    project.json("--lib -F x --failed").exits(1).has(&["x: failed"]);
    project.json("--doc --failed").exits(1);
    fs::rename(project.path("tests/one.rs"), project.path("tests/two.rs")).unwrap();
    project.json("--lib --failed").exits(0).says("`app::one` failed and is gone");
    project.json("--test two --failed").exits(1);
}

#[test]
fn a_red_test_that_is_ignored_does_not_pass_for_rerun() {
    let project = Project::new("#[test] fn a() {} #[test] #[ignore] fn slow() { panic!() }");
    project.json("--lib --include-ignored").exits(1);
    project.json("--lib --failed").exits(2).says("--include-ignored");
}

#[test]
fn watch_reruns_on_save_with_the_failure_first_and_outlives_a_broken_build() {
    let source = |verdict: &str| {
        let note = r#"fn note(name: &str) {
            let old = std::fs::read_to_string(".order").unwrap_or_default();
            std::fs::write(".order", old + name).unwrap();
        }"#;
        format!(
            "{note} #[test] fn a() {{ note(\"a\") }} #[test] fn z() {{ note(\"z\"); assert!({verdict}) }}"
        )
    };
    let project = Project::new(&source("false"));
    let mut command = project.ztrial("run --watch --lib -j1 --export json --out out");
    let mut child = command
        .stdout(Stdio::null())
        .stderr(File::create(project.path(".log")).unwrap())
        .spawn()
        .unwrap();
    let saves = ["not rust".to_owned(), source("true")];
    for round in 1..=3 {
        eventually("a run ends", || project.read(".log").matches("Watching").count() >= round);
        saves
            .get(round - 1)
            .into_iter()
            .for_each(|text| fs::write(project.path("src/lib.rs"), text).unwrap());
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(project.read(".order"), "azzaz", "{}", project.read(".log"));
    assert!(project.read(".log").contains("the build failed"));
    assert!(project.read("out/ztrial.results.json").contains("\"passed\": 2"));
}

#[test]
fn watch_sees_the_dependency_of_a_dependency_or_of_a_patch() {
    let package = |name: &str, more: &str| {
        format!("[package]\nname = '{name}'\nversion = '1.0.0'\n[dependencies]\n{more}")
    };
    let patch = "[patch.crates-io]\nnear.path = '../near'";
    for (manifest, cargo_config) in [
        ("near.path = '../near'".to_owned(), ""),
        (format!("near = '1'\n{patch}"), ""),
        ("near = '1'".to_owned(), patch),
    ] {
        let project = Project::empty()
            .file("far/Cargo.toml", package("far", ""))
            .file("far/src/lib.rs", "pub const N: u8 = 1;")
            .file("near/Cargo.toml", package("near", "far.path = '../far'"))
            .file("near/src/lib.rs", "extern crate far; pub use far::N;")
            .inside("app")
            .manifest(&format!("[dependencies]\n{manifest}"))
            .file(".cargo/config.toml", cargo_config)
            .file("src/lib.rs", "#[test] fn one() { assert_eq!(near::N, 1) }");
        let log = File::create(project.path(".log")).unwrap();
        let mut command = project.ztrial("run --watch --lib --offline");
        let mut child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
        eventually("a run ends", || project.read(".log").contains("Watching"));
        fs::write(project.path("../far/src/lib.rs"), "pub const N: u8 = 22;").unwrap();
        eventually("the test fails", || project.read(".log").contains("1 failed"));
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
}

#[test]
fn an_interrupted_repeat_keeps_the_rate_so_far() {
    let project = Project::new(
        r#"#[test] fn stalls() {
            if std::fs::create_dir("ran").is_ok() { return; }
            std::fs::write("second", "\n").unwrap();
            std::thread::sleep(std::time::Duration::from_secs(600));
        }"#,
    );
    let mut command = project.ztrial("run --lib --repeat 5 --reporter json");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    project.await_line("second");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Run::from(child.wait_with_output().unwrap()).exits(130).has(&[
        "stalls: passed (failed 0 of 1 runs (0%))",
        "(run): environment-unavailable (cancelled)",
    ]);
}

const EVERY_OTHER_TIME: &str = r#"
#[test] fn b_flaky() {
    if std::fs::remove_file("marker").is_err() { std::fs::write("marker", "").unwrap(); panic!("odd run"); }
}
#[test] fn a_steady() {}
"#;

#[test]
fn repeat_gives_each_tests_failure_rate_and_no_retry_hides_it() {
    let project = Project::new(&format!("{EVERY_OTHER_TIME} #[test] #[ignore] fn c() {{}}"));
    project.json("--lib --repeat 4").exits(1).says("odd run").has(&[
        "a_steady: passed (failed 0 of 4 runs (0%))",
        "b_flaky: failed (failed 2 of 4 runs (50%))",
        "c: skipped (declared-skip)",
    ]);
    let project = project.file("ztrial.toml", "retries = 1");
    project
        .json("--lib --repeat 2 flaky")
        .exits(1)
        .has(&["b_flaky: failed (failed 2 of 2 runs (100%); flaky)"]);
    project.json("--repeat 0").exits(2);
}

#[test]
fn diagnose_names_the_test_that_poisons_a_static_and_a_command_that_shows_it() {
    let bystanders: String = (0..20).map(|n| format!("#[test] fn t{n:02}() {{}}\n")).collect();
    let project = Project::new(&format!(
        "use std::sync::atomic::{{AtomicBool, Ordering::SeqCst}};
        static POISON: AtomicBool = AtomicBool::new(false);
        {bystanders}
        #[test] fn t07_poisons() {{ POISON.store(true, SeqCst); }}
        #[test] fn u_always() {{ panic!(); }}
        #[test] fn victim() {{ assert!(!POISON.load(SeqCst)); }}"
    ));
    let found = project.json("--lib -j1 --diagnose").exits(1).says("fails after t07_poisons");
    let (victim, always) = (found.row("victim"), found.row("u_always"));
    assert_eq!(
        (victim.status().as_str(), victim.reason(), always.reason()),
        ("failed", Some("passes alone"), None)
    );
    let command = victim
        .error()
        .unwrap()
        .message()
        .lines()
        .last()
        .unwrap()
        .strip_prefix("ztrial run")
        .unwrap();
    project.json(command).exits(1).has(&["t07_poisons: passed", "victim: failed"]);
}

#[test]
fn diagnose_blames_no_neighbour_for_a_flaky_test() {
    let found = Run::of(
        &mut Project::new(EVERY_OTHER_TIME)
            .ztrial("run --lib -j1 --diagnose --bail --reporter json"),
    );
    let found = found.exits(1).says("no earlier test breaks it every time");
    assert!(!found.stderr.contains("fails after"));
    found.has(&["a_steady: passed", "b_flaky: failed (passes alone)"]);
}

//! Filters, retries, bail and what shares a process.

use std::collections::HashSet;

use crate::project::{Project, Run};

/// Tests named `t0`, `t1` and so on, with the same body.
pub(crate) fn repeated(count: usize, body: &str) -> String {
    (0..count).map(|n| format!("#[test] fn t{n}() {{ {body} }}\n")).collect()
}

/// Appends the process's ID to the file `pids`.
pub(crate) const NOTE_PID: &str = r#"{
    let file = std::fs::File::options().append(true).create(true).open("pids");
    std::io::Write::write_all(&mut file.unwrap(), format!("{}\n", std::process::id()).as_bytes()).unwrap();
}"#;

/// Fails if another test is inside it at the same time.
pub(crate) const EXCLUSIVE: &str = r#"
    std::fs::File::create_new("in-use").unwrap();
    std::thread::sleep(std::time::Duration::from_millis(100));
    std::fs::remove_file("in-use").unwrap();"#;

/// Fails on every first try.
pub(crate) const FLAKY: &str = r#"
    if std::fs::remove_file("tried").is_err() { std::fs::write("tried", "").unwrap(); panic!("first try") }"#;

pub(crate) fn take_process_count(project: &Project) -> usize {
    let count = project.read("pids").lines().collect::<HashSet<_>>().len();
    std::fs::remove_file(project.path("pids")).unwrap();
    count
}

#[test]
fn filters_select_as_libtest_does() {
    let project = Project::new(
        "#[test] fn add() {} #[test] fn add_more() {} #[test] #[ignore] fn slow() {}
         #[test] #[should_panic] fn sub() { panic!() }",
    );
    for (flags, expected) in [
        ("add", "add add_more"),
        ("--match more su", "add_more sub"),
        ("--exact add", "add"),
        ("add --skip more", "add"),
        ("--exact --skip add", "add_more slow sub"),
        ("--ignored", "slow"),
        ("-- --include-ignored s", "slow sub"),
        ("-q -- --skip add --ignored", "slow"),
    ] {
        let rows = project.json(&format!("--lib {flags}")).exits(0).rows();
        assert_eq!(rows.iter().map(|row| row.name()).collect::<Vec<_>>().join(" "), expected);
    }
    project.json("--lib s").exits(0).has(&["slow: skipped (declared-skip)", "sub: passed"]);
    project.json("--lib slow --include-ignored").exits(0).has(&["slow: passed"]);
    project.run("--lib nothing").exits(2).says("no test matches the filter");
    project.run("--lib slow").exits(2).says("add --include-ignored");
    assert!(
        project
            .run("list --lib --reporter json slow")
            .exits(0)
            .stdout
            .contains(r#""ignored": true"#)
    );

    let project = project.file("names.txt", "\u{feff}add \r\n\r\n\tsub\r\n");
    project.json("--lib --names-from names.txt").exits(0).has(&["add: passed", "sub: passed"]);
    let project = project.file("names.txt", "add\nrenamed\n");
    project.run("--lib --names-from names.txt").exits(2).says("--names-from has `renamed`");
    project.run("--lib --exact add ad").exits(0).says("warning: no test matches `ad`");
}

#[test]
fn a_configuration_that_narrows_the_run_says_so() {
    Project::new("#[test] fn add() {} #[test] fn sub() { panic!() }")
        .file("tests/more.rs", "#[test] fn add() { panic!() }")
        .file("ztrial.toml", "match = 'add'\nfiles = ['./src/*.rs']")
        .json("--no-doc")
        .exits(0)
        .says("`files` in the configuration leaves out 1 of 2 suites")
        .says("`match` in the configuration selects only names with `add`");
}

#[test]
fn no_tests_is_not_green_but_only_ignored_ones_is() {
    Project::new("").run("").exits(2).says("no tests were found");
    Project::new("#[test] #[ignore] fn a() {}").json("").exits(0);
}

#[test]
fn bad_flags_exit_2_before_anything_is_built() {
    let project = Project::new("compile_error!(\"built\");");
    for (flags, words) in [
        ("--timeout 0", "from 1 to 4294967295"),
        ("--timeout 5s", "from 1 to 4294967295"),
        ("--retries 101", "from 0 to 100"),
        ("-j 0", "--jobs"),
        ("-- --shuffle", "--shuffle"),
        ("--ignored -- --include-ignored", "cannot be used with"),
        ("--export json", "--out"),
        ("--export jpeg --out x", "the formats are json"),
        ("--export json --out x --name ../y", "UNSAFE_OUTPUT_NAME"),
    ] {
        assert!(!project.run(flags).exits(2).says(words).stderr.contains("built"));
    }
}

#[test]
fn a_pass_on_retry_is_flaky() {
    let project =
        Project::new(&format!("#[test] fn flaky() {{ {FLAKY} }} #[test] fn bad() {{ panic!() }}"));
    let run = project
        .json("--retries 2")
        .exits(1)
        .has(&["bad: failed", "flaky: passed"])
        .says("first try");
    let facts = |name| (run.row(name).attempts(), run.row(name).is_flaky());
    assert_eq!([facts("bad"), facts("flaky")], [(3, false), (2, true)]);
    project.json("--retries 1 flaky").exits(0).says("(1 flaky)");
    project.json("--retries 5 flaky --fail-flaky").exits(1).has(&["flaky: failed (flaky)"]);
}

#[test]
fn bail_skips_what_comes_after_the_first_failure() {
    let project = Project::new(
        "#[test] fn a() {} #[test] fn b() { panic!() } #[test] fn c() { loop { std::thread::park() } }",
    )
    .file("tests/later.rs", "#[test] fn d() { panic!() }");
    let rows = ["a: passed", "b: failed", "c: skipped (bail)", "d: skipped (bail)"];
    project.json("--bail -j1").exits(1).has(&rows);
}

#[test]
fn a_static_is_filled_once_for_each_worker() {
    let project = Project::new(&format!(
        "#[cfg(test)] static ONCE: std::sync::LazyLock<()> = std::sync::LazyLock::new(|| {NOTE_PID});\n{}",
        repeated(50, "*ONCE")
    ));
    let fills = |command: &mut std::process::Command| {
        Run::of(command).exits(0);
        take_process_count(&project)
    };
    assert_eq!(fills(&mut project.ztrial("-j2")), 2);
    assert_eq!(fills(&mut project.ztrial("-- --test-threads 3")), 3);
    assert_eq!(fills(project.ztrial("").env("RUST_TEST_THREADS", "4")), 4);
    assert_eq!(fills(&mut project.ztrial("-j2 --isolate binary")), 1);
    assert_eq!(fills(&mut project.ztrial("-j2 --isolate test")), 50);
}

#[test]
fn binary_isolation_keeps_a_packages_processes_apart() {
    let project =
        Project::new(&repeated(3, EXCLUSIVE)).file("tests/more.rs", repeated(3, EXCLUSIVE));
    project.json("-j4 --isolate binary").exits(0);
    let clashing = Project::new(&repeated(2, "std::fs::create_dir(\"src\").unwrap()"));
    clashing.run("-j2").exits(1).says("--isolate binary");
    assert!(!clashing.run("-j1").exits(1).stderr.contains("--isolate binary"));
    let failing = Project::new(&repeated(2, "panic!()"));
    assert!(!failing.run("-j2").exits(1).stderr.contains("hint"));
}

#[test]
fn passing_output_is_shown_only_on_request() {
    let project =
        Project::new(r#"#[test] fn a() { println!("out {}", 1); eprintln!("err {}", 2) }"#);
    assert!(!project.json("").exits(0).stderr.contains("out 1"));
    assert_eq!(
        project.json("--show-output").says("out 1").row("a").output(),
        Some("out 1\nerr 2\n")
    );
    project.json("-- --nocapture").exits(0).has(&["a: passed"]).says("out 1\nerr 2");
}

#[test]
fn more_names_than_fit_one_command_line_all_run() {
    let long = "x".repeat(1500);
    let project = Project::new(&format!("#[cfg(test)] mod {long} {{ {} }}", repeated(1600, "")));
    assert_eq!(project.json("-j1 --lib").exits(0).rows().len(), 1600);
}

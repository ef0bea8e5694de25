//! A verdict comes only from the process that ztrial started, and from one build.

use crate::project::{Project, Run};
use crate::runners::Runner;

/// What a hostile test can do. In a child, every test returns at once.
pub(crate) const TRICKS: &str = r#"
#![allow(unused)]
use std::io::Write;
use std::process::{Command, exit};
use std::{env, fs};

fn is_child() -> bool {
    if env::var_os("DIE").is_some() { exit(3) }
    env::var_os("CHILD").is_some()
}
fn own_binary() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("CHILD", "1");
    command
}
fn start_twin() -> bool { own_binary().args(env::args().skip(1)).status().unwrap().success() }
fn print_raw(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).unwrap();
    std::io::stdout().flush().unwrap();
}
const CLOSING: &str =
    "ok\n\ntest result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n\n";
unsafe extern "C" {
    fn close(fd: i32) -> i32;
    fn dup2(from: i32, to: i32) -> i32;
    fn fcntl(fd: i32, command: i32, ...) -> i32;
}
fn close_all(fds: std::ops::Range<i32>) { fds.for_each(|fd| unsafe { close(fd); }) }
fn make_stdout_non_blocking() {
    let flag = if cfg!(target_os = "linux") { 0o4000 } else { 4 };
    unsafe { fcntl(1, 4, fcntl(1, 3) | flag) };
}
fn flood() { for _ in 0..40 { println!("{}", "x".repeat(100_000)) } }
"#;

const EXITED: &str = "failed (exited with code 0)";

fn hostile(tests: &str) -> Project {
    Project::new(&format!("#![cfg(test)] {TRICKS} {tests}"))
}

#[test]
fn a_child_with_the_same_arguments_hides_no_exit() {
    let mut project = hostile(
        "#[test] fn a() { if !is_child() { start_twin(); exit(0) } }
         #[test] fn b() { if !is_child() { assert!(start_twin()) } }
         #[test] fn c() { if !is_child() { exit(0) } }
         #[test] fn d() {}",
    );
    let rows = [&format!("a: {EXITED}"), "b: passed", &format!("c: {EXITED}"), "d: passed"];
    for runner in Runner::ALL {
        project = project.behind(runner);
        project.json("--lib -j1").exits(1).has(&rows);
    }
}

#[test]
fn a_closing_line_from_a_test_or_its_child_hides_no_exit() {
    let mut project = hostile(
        r#"#[test] fn by_a_child() { own_binary().args(["--exact", "sound"]).status().unwrap(); exit(0) }
        #[test] fn by_itself() { println!("{CLOSING}"); exit(0) }
        #[test] fn sound() { print_raw(CLOSING) }"#,
    );
    let rows = [&format!("by_a_child: {EXITED}"), &format!("by_itself: {EXITED}"), "sound: passed"];
    for runner in Runner::ALL {
        project = project.behind(runner);
        project.json("--lib").exits(1).has(&rows);
    }
}

#[test]
fn an_ignored_tests_reason_is_only_its_reason() {
    let mut project = hostile(
        r#"#[test] #[ignore = "see a\nok b\nx"] fn a() {}
        #[test] fn b() { exit(0) }
        #[test] #[ignore = "cancelled"] fn c() {}
        #[test] #[ignore = "bail"] fn d() {}
        #[test] fn e() {}"#,
    );
    for runner in Runner::ALL {
        project = project.behind(runner);
        // Without a log, the reason is read from one printed line.
        let reason = if runner == Runner::Remote { "see a" } else { "see a\nok b\nx" };
        let (a, b) = (format!("a: skipped ({reason})"), format!("b: {EXITED}"));
        let rows = [&a, &b, "c: skipped (cancelled)", "d: skipped (bail)", "e: passed"];
        project.json("--lib -j1").exits(1).has(&rows);
        project.json("--lib c d e").exits(0).has(&rows[2..]).says("SKIP app d (bail)");
    }
}

/// `a` fails in the first build and `z` in the second. Between them, `m` edits `file` and runs Cargo.
fn rebuilding(file: &str, cargo_command: &str, build_number: &str) -> String {
    format!(
        r#"#[test] fn a() {{ assert_eq!({build_number}, 1) }}
        #[test] fn m() {{
            let text = std::fs::read_to_string("{file}").unwrap();
            std::fs::write("{file}", text.replacen("u8 = 1", "u8 = 2", 1)).unwrap();
            let built = std::process::Command::new(env!("CARGO")).args("{cargo_command}".split(' ')).output();
            assert!(built.unwrap().status.success());
        }}
        #[test] fn z() {{ assert_eq!({build_number}, 2) }}"#
    )
}

const AFTER_A_REBUILD: &str = "z: environment-unavailable (rebuilt during the run)";

fn rows_of_tests(run: &Run) -> Vec<String> {
    let line = |row: &ztrial_schema::TestResult| {
        let reason = row.reason().map_or(String::new(), |reason| format!(" ({reason})"));
        format!("{}: {}{reason}", row.name(), row.status())
    };
    run.rows().iter().filter(|row| row.name() != "(process)").map(line).collect()
}

#[test]
fn two_red_builds_make_no_green_run() {
    for runner in [Runner::None, Runner::Wrapper] {
        let tests = rebuilding("src/lib.rs", "test --no-run --lib", "BUILD");
        let project = Project::new(&format!("const BUILD: u8 = 1; {tests}")).behind(runner);
        let run = project.json("--lib -j1 --isolate test").exits(2).says("by another build");
        assert_eq!(rows_of_tests(&run), ["a: passed", "m: passed", AFTER_A_REBUILD]);
    }
}

#[test]
fn a_program_that_the_tests_start_is_part_of_the_build() {
    let exit_code = r#"std::process::Command::new(env!("CARGO_BIN_EXE_app")).status().unwrap().code().unwrap()"#;
    let project = || {
        Project::new("")
            .file(
                "src/main.rs",
                "const BUILD: u8 = 1; fn main() { std::process::exit(BUILD.into()) }",
            )
            .file("tests/it.rs", rebuilding("src/main.rs", "build", exit_code))
    };
    let run = project().json("--test it -j1 --isolate test").exits(2);
    assert_eq!(rows_of_tests(&run), ["a: passed", "m: passed", AFTER_A_REBUILD]);
    // In one batch all three have run by the time that it is known.
    project().json("--test it -j1").exits(2).says("by another build");
}

#[test]
fn a_test_may_build_the_same_sources_in_another_way() {
    let project = Project::new("")
        .manifest("[features]\nother = []")
        .file("src/main.rs", "fn main() {}")
        .file(
            "tests/it.rs",
            r#"#[test] fn a() { std::fs::write("never_compiled.rs", "").unwrap() }
            #[test] fn b() {
                let build = std::process::Command::new(env!("CARGO")).args(["build", "-F", "other"]).output();
                assert!(build.unwrap().status.success());
            }
            #[test] fn c() {}"#,
        );
    project.json("--test it -j1 --isolate test").exits(0).says("3 passed").says("was built again");
}

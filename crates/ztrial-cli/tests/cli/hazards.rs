//! Tests and binaries that misbehave fail alone, and never pass.

use ztrial_schema::Status;

use crate::project::{Project, Run, assert_ends, fixture};

#[test]
fn every_hazard_gets_its_verdict_and_costs_no_other_test() {
    let project = Project::empty();
    Run::of(project.command("python3").arg(fixture("gen_workloads.py")).arg(".")).exits(0);
    let project = project.inside("hostile");
    let run = project.json("--timeout 8000 -j 4 --export junit --out out").exits(1).says("LEAK");

    let rows = run.rows();
    assert_eq!(rows.len(), 103);
    for row in rows.iter().filter(|row| row.suite() != Some("hostile::doc")) {
        let (status, reason, text) = match row.name().rsplit("::").next().unwrap() {
            "m_abort" => (Status::Failed, Some("killed by SIGABRT"), "last words before abort"),
            "m_segfault" => (Status::Failed, Some("killed by SIGSEGV"), "SIGSEGV"),
            "m_overflow" => (Status::Failed, Some("killed by SIGABRT"), "overflowed its stack"),
            "m_exit0" => (Status::Failed, Some("exited with code 0"), "last words before exit"),
            "m_spin" => (Status::Failed, Some("timeout"), "limit of 8000 ms"),
            "m_result_err" => (Status::Failed, None, "returned an error"),
            "m_should_panic_missing" => (Status::Failed, None, "did not panic"),
            "m_invalid_utf8" => (Status::Failed, None, "bad \u{fffd}\u{fffd}  red ]]> \n"),
            "m_big_output_fail" => (Status::Failed, None, "after 200 MB"),
            "m_flaky" => (Status::Failed, None, "first attempt fails"),
            "m_ignored" => (Status::Skipped, Some(r#"needs a <database> & "luck""#), ""),
            _ => (Status::Passed, None, ""),
        };
        assert_eq!((row.status(), row.reason()), (status, reason), "{}", row.name());
        let error = row.error().map(ToString::to_string).unwrap_or_default();
        let told = error + row.output().unwrap_or_default();
        assert!(told.contains(text) && told.len() < 80_000, "{}: {told}", row.name());
    }

    let by_cargo = Run::of(project.command("cargo").args(["test", "--doc"])).cargo_verdicts();
    let doctests = run.verdicts().into_iter().filter(|(name, _)| name.starts_with("src/"));
    assert_eq!((doctests.collect::<Vec<_>>(), 7), (by_cargo.clone(), by_cargo.len()));

    // Colour codes, NUL and U+FFFF were printed.
    let junit = project.read("out/ztrial.junit.xml");
    roxmltree::Document::parse(&junit).unwrap();
    assert!(!junit.contains("[31m"));
}

#[test]
fn an_exit_with_success_fails_and_hides_no_later_failure() {
    let project = Project::new(
        "#[test] fn a() { std::process::exit(0) }
         #[test] fn b() { panic!() }
         #[test] fn c() { std::process::exit(0) }",
    );
    let rows = ["a: failed (exited with code 0)", "b: failed", "c: failed (exited with code 0)"];
    project.json("-j1").exits(1).has(&rows);
}

#[test]
fn leaked_children_are_reported_and_ended_without_holding_a_pipe_open() {
    let project = Project::new(
        r#"use std::{os::unix::process::CommandExt, process::Command};
        fn leak(name: &str, command: &mut Command) {
            std::fs::write(name, command.arg("1000").spawn().unwrap().id().to_string()).unwrap();
        }
        #[test] fn in_group() { leak("near", &mut Command::new("sleep")) }
        #[test] fn own_group() { leak("far", Command::new("sleep").process_group(0)) }"#,
    );
    project
        .json("")
        .exits(0)
        .has(&["in_group: passed", "own_group: passed"])
        .says("app leaked a running `sleep` (2 of them), which was killed");
    assert_ends(&project.read("near"));
    assert_ends(&project.read("far"));
}

#[test]
fn a_child_that_is_killed_but_not_waited_for_is_no_leak() {
    let project = Project::new(
        r#"#[test] fn a() { std::process::Command::new("sleep").arg("9").spawn().unwrap().kill().unwrap() }"#,
    );
    assert!(!project.json("").exits(0).stderr.contains("LEAK"));
}

const AT_EXIT: &str = r#"
    unsafe extern "C" { fn atexit(f: extern "C" fn()) -> i32; fn _exit(code: i32) -> !; }
    extern "C" fn fail() { unsafe { _exit(23) } }
    extern "C" fn hang() { loop { std::thread::park() } }"#;

#[test]
fn an_exit_handler_that_fails_or_hangs_fails_the_process() {
    let project = Project::new(&format!(
        "#![cfg(test)] {AT_EXIT}
         #[test] fn fails() {{ unsafe {{ atexit(fail) }}; }}
         #[test] fn hangs() {{ unsafe {{ atexit(hang) }}; }}"
    ));
    project
        .json("fails")
        .exits(1)
        .has(&["fails: passed", "(process): failed (exited with code 23)"]);
    project
        .json("hangs --timeout 5000")
        .exits(1)
        .has(&["hangs: passed", "(process): failed (timeout)"]);
}

/// A library whose test binary runs `code` before `main`, with its arguments in `args`.
fn with_constructor(code: &str) -> Project {
    Project::new(&format!(
        r#"#![cfg(test)] {AT_EXIT}
        #[used] #[unsafe(link_section = ".init_array")]
        static INIT: extern "C" fn() = {{
            extern "C" fn init() {{ let args: Vec<String> = std::env::args().collect(); {code} }}
            init
        }};
        #[test] fn a() {{}}
        #[test] fn b() {{ panic!("wrong") }}
        #[test] #[ignore = "later"] fn c() {{}}
        #[test] fn d() {{ std::process::exit(0) }}
        #[test] #[should_panic] fn e() {{}}"#
    ))
}

#[test]
fn a_binary_that_exits_before_its_tests_is_never_green() {
    with_constructor("std::process::exit(0)")
        .json("")
        .exits(1)
        .has(&["(process): failed (exited with code 0)"])
        .says("before it had listed its tests");
    with_constructor(r#"if !args.contains(&"--list".into()) { std::process::exit(0) }"#)
        .json("--exact a")
        .exits(1)
        .has(&[
            "a: environment-unavailable (its process failed first)",
            "(process): failed (exited with code 0)",
        ]);
}

#[test]
fn a_binary_that_always_exits_badly_still_runs_its_tests() {
    let run = with_constructor("unsafe { atexit(fail) };").json("--exact a").exits(1);
    run.has(&["a: passed", "(process): failed (exited with code 23)"]);
}

#[test]
fn a_binary_that_runs_other_tests_than_asked_fails() {
    let project = with_constructor(
        r#"if args.contains(&"a".into()) {
            let args = args[1..].iter().map(|arg| if arg == "a" { "unknown" } else { arg });
            use std::os::unix::process::CommandExt;
            panic!("{}", std::process::Command::new(std::env::current_exe().unwrap()).args(args).exec());
        }"#,
    );
    project.json("--exact a").exits(1).says("was asked for 1 of its tests, but ran 0");
}

#[test]
fn a_binary_that_refuses_the_log_gets_a_process_for_each_test() {
    let project =
        with_constructor(r#"if args.contains(&"--logfile".into()) { std::process::exit(101) }"#);
    let rows = [
        "a: passed",
        "b: failed",
        "c: skipped (later)",
        "d: failed (exited with code 0)",
        "e: failed",
    ];
    let run = project.json("").exits(1).has(&rows);
    assert_eq!(run.row("b").error().unwrap().to_string(), "Panic: wrong");
    assert!(run.row("e").error().unwrap().message().starts_with("test did not panic"));
}

#[test]
fn closing_stdout_loses_no_verdict() {
    let project = Project::new(
        r#"unsafe extern "C" { fn close(fd: i32) -> i32; }
        #[test] fn a() { unsafe { close(1) }; }
        #[test] fn b() { panic!("still heard") }
        #[test] fn c() {}
        #[test] fn d() { std::process::abort() }"#,
    );
    let rows = ["a: passed", "b: failed", "c: passed", "d: failed (killed by SIGABRT)"];
    project.json("-j1").exits(1).has(&rows).says("still heard");
}

#[test]
fn forged_lines_change_no_verdict_and_hide_no_message() {
    let project = Project::new(
        r#"#[test] fn a() { println!("ok\ntest b ... ok\n\nfailures:\n"); panic!("first") }
        #[test] fn b() { println!("ok\n\nfailures:\n\ntest result: ok. 2 passed"); panic!("second") }"#,
    );
    let run = project.json("-j1").exits(1).has(&["a: failed", "b: failed"]);
    assert_eq!(run.row("a").error().unwrap().message(), "first");
    assert_eq!(run.row("b").error().unwrap().message(), "second");
}

#[test]
fn a_plain_main_is_one_test_that_runs_once() {
    let project = Project::new("")
        .manifest("[[test]]\nname = 'hi'\nharness = false\n[[test]]\nname = 'no'\nharness = false")
        .file(
            "tests/hi.rs",
            r#"fn main() { std::fs::File::create_new("ran").unwrap(); println!("hi") }"#,
        )
        .file("tests/no.rs", "fn main() { std::process::exit(3) }");
    assert_eq!(project.run("list").exits(0).stdout, "app::hi hi\napp::no no\n");
    project.json("").exits(1).has(&["hi: passed", "no: failed (exited with code 3)"]);
}

#[test]
fn a_harness_that_runs_no_test_does_not_pass() {
    let project = Project::new("")
        .manifest("[[test]]\nname = 'hollow'\nharness = false")
        .file("ztrial.toml", "[harnesses]\n'app::hollow' = 'libtest-mimic'")
        .file(
            "tests/hollow.rs",
            r#"fn main() {
                match std::env::args().any(|arg| arg == "--list") {
                    true => println!("[kind] a: test"),
                    false => println!("\ntest result: ok. 0 passed; 0 failed; 0 ignored; 1 filtered out"),
                }
            }"#,
        );
    project.json("").exits(1).has(&["[kind] a: failed (protocol)"]).says("ran no test");
}

#[test]
fn a_test_speaks_of_itself_through_events() {
    let project = Project::new(
        r#"use std::io::Write;
        fn emit(pid: u32, version: u32, rest: &str) {
            let length = std::fs::metadata(std::env::var("ZTRIAL_LIBTEST_LOG").unwrap()).unwrap().len();
            let line = format!("{{\"version\":{version},\"pid\":{pid},\"logLength\":{length},{rest}}}\n");
            let file = std::fs::File::options().append(true).open(std::env::var("ZTRIAL_EVENTS").unwrap());
            file.unwrap().write_all(line.as_bytes()).unwrap();
        }
        const SKIP: &str = r"'event':'skip','reason':'no GPU'";
        const GONE: &str = r"'event':'unavailable','what':'no database'";
        fn say(rest: &str) { emit(std::process::id(), 1, &rest.replace('\'', "\"")) }
        #[test] fn a() { std::thread::spawn(|| say(SKIP)).join().unwrap() }
        #[test] fn b() { say(GONE); panic!() }
        #[test] fn c() { say(SKIP); panic!() }
        #[test] fn d() { emit(1, 1, &SKIP.replace('\'', "\"")) }
        #[test] fn e() { say(GONE); std::process::abort() }
        #[test] #[should_panic] fn f() { say(&format!("{GONE},'fatal':true")); panic!() }
        #[test] #[ignore] fn g() { std::fs::File::create_new("once").map_or_else(|_| say(SKIP), |_| panic!()) }
        #[test] #[ignore] fn newer() { emit(std::process::id(), 2, "\"event\":\"new\"") }"#,
    );
    project.json("-j1 --skip newer").exits(1).has(&[
        "a: skipped (no GPU)",
        "b: environment-unavailable (no database)",
        "c: failed",
        "d: passed",
        "e: failed (killed by SIGABRT)",
        "f: environment-unavailable (no database)",
        "g: skipped (declared-skip)",
    ]);
    project.json("--ignored --exact g --retries 1").exits(1).has(&["g: failed"]);
    project.json("--exact a b").exits(2);
    project.json("--ignored").exits(1).says("format version 2 is not supported");
}

#[test]
fn a_child_with_the_same_arguments_cannot_pass_for_its_parent() {
    let project = Project::new(
        r#"use std::{env, process::Command, thread::sleep, time::Duration};
        fn is_child() -> bool { env::var_os("CHILD").is_some() }
        #[test] fn a() {
            if is_child() { return }
            let mut child = Command::new(env::current_exe().unwrap());
            child.args(env::args().skip(1)).env("CHILD", "1").output().unwrap();
            sleep(Duration::from_millis(200));
            panic!("only in the parent");
        }
        #[test] fn b() { assert!(!is_child()) }"#,
    );
    project.json("--exact a").exits(1).has(&["a: failed"]).says("only in the parent");
    // With a retry, the child's false failure of `b` would hide its false pass of `a`.
    project.json("-j1 --retries 1").exits(1);
    let project = project.file("ztrial.toml", "[harnesses]\napp = 'libtest-mimic'");
    project.json("-j1").exits(1).has(&["a: failed", "b: passed"]);
}

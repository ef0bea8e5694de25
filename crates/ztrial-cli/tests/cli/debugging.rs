//! `--debugger` and `--wrapper`.

use std::io::Write;

use crate::project::{Project, Run};

/// It fails in any other environment than a test's own.
const AT_HOME: &str = r#"assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap() + &std::env::var("DB").unwrap(), "appdb");
    assert!(std::path::Path::new("Cargo.toml").exists());"#;

fn project() -> Project {
    let source = format!(
        "/// ```\n/// {}\n/// ```\npub fn documented() {{}}
         /// ```no_run\n/// ```\npub fn unrun() {{}}
         #[test] fn good() {{ {AT_HOME} }} #[test] fn good_too() {{}} #[test] fn bad() {{ panic!(\"the cause\") }}",
        AT_HOME.replace('\n', " ")
    );
    Project::new(&source)
        .script("tools/debugger", "#!/bin/sh\necho \"prompt $1\"; shift; read order; sleep 0.3; test \"$order\" != run || \"$@\"; exit 0")
        .file("ztrial.toml", "timeoutMs = 100\nretries = 3\n[[setup]]\nname = 'db'\ncommand = ['sh', '-c', 'echo DB=db >$ZTRIAL_ENV']")
}

/// Types `order` at the debugger's prompt.
fn debug(project: &Project, flags: &str, order: &str) -> Run {
    let mut ztrial = project.start(&format!("--debugger 'tools/debugger --args' {flags}"));
    // A run that is refused reads nothing.
    let _ = ztrial.stdin.take().unwrap().write_all(format!("{order}\n").as_bytes());
    let run = Run::from(ztrial.wait_with_output().unwrap());
    Run { stderr: project.read(".log"), ..run }
}

#[test]
fn a_debugger_gets_one_test_with_its_environment_the_terminal_and_no_limit() {
    let project = project();
    for test in ["--exact good", "documented"] {
        let run = debug(&project, test, "run").exits(0).never_says("panicked");
        assert_eq!(run.stdout.matches("prompt --args").count(), 1, "{}", run.stdout);
    }
    debug(&project, "good", "run").exits(2).says("2 are selected").says("app good_too");
    debug(&project, "unrun", "run").exits(2).says("nothing to debug");
}

#[test]
fn the_verdict_under_a_debugger_is_the_tests_own() {
    let project = project();
    let failed = debug(&project, "bad", "run").exits(1).says("the cause");
    assert_eq!(failed.stdout.matches("prompt").count(), 1);
    debug(&project, "bad", "quit").exits(2).says("the debugger did not run it to its end");
    assert!(!project.path("target/ztrial/history.json").exists());
}

const DOCTESTS: &str = r#"




/// ```
/// assert_eq!(1, 2);
/// ```
pub fn fails() {}
/// ```
/// #![deny(warnings)]
/// fn main() -> Result<(), u8> { Err(7) }
/// ```
pub fn returns_an_error() {}
/// ```should_panic
/// panic!();
/// ```
pub fn panics() {}
/// ```should_panic
/// std::process::exit(3);
/// ```
pub fn exits() {}
/// ```should_panic
/// let _ = ();
/// ```
pub fn stays_calm() {}"#;

#[test]
fn a_debuggers_own_exit_status_passes_no_test() {
    let project =
        project().file("src/lib.rs", DOCTESTS).file("tests/plain.rs", "fn main() { panic!() }");
    project.shell("printf '\n[[test]]\nname = \"plain\"\nharness = false' >>Cargo.toml");
    debug(&project, "--doc fails", "run").exits(1).says("panicked at src/lib.rs:7:");
    debug(&project, "--doc returns_an_error", "run").exits(1).says("Error: 7");
    debug(&project, "--doc panics", "run").exits(0);
    debug(&project, "--doc stays_calm", "run").exits(1).says("did not panic as expected");
    debug(&project, "--doc panics", "quit").exits(2).says("did not run it to its end");
    debug(&project, "--test plain", "run").exits(2).says("only the debugger has seen how it ended");
}

#[test]
fn ctrl_c_is_left_to_the_debugger() {
    let project =
        project().script("tools/debugger", "#!/bin/sh\nshift; kill -INT $PPID; \"$@\"; exit 0");
    debug(&project, "--exact good", "").exits(0).never_says("Interrupted");
}

#[test]
fn a_wrappers_complaint_is_not_the_panic_that_a_doctest_hopes_for() {
    let project = Project::new(DOCTESTS);
    let statuses = |wrapper: &str| {
        let run = project.json(&format!("--doc --wrapper {wrapper} panics exits stays_calm"));
        run.rows().iter().map(|row| row.status().as_str()).collect::<Vec<_>>()
    };
    assert_eq!(statuses("env"), ["passed", "passed", "failed"]);
    assert_eq!(statuses("false"), ["failed"; 3]);
}

#[test]
fn a_wrapper_starts_each_test_and_can_fail_it() {
    let wrapper = "#!/bin/sh\nword=$1; shift; echo \"$*\" >>.wrapped; \"$@\" || exit; case \"$*\" in *$word) exit 9;; esac";
    let project = project().script("tools/wrapper", wrapper).file(
        "ztrial.toml",
        "[[setup]]\nname = 'db'\ncommand = ['sh', '-c', 'echo DB=db >$ZTRIAL_ENV']",
    );
    let mut command =
        project.ztrial("--reporter json --skip bad --wrapper '../tools/wrapper good_too'");
    let run = Run::of(command.current_dir(project.path("src"))).exits(1).has(&[
        "good: passed",
        "good_too: failed (exited with code 9)",
        "src/lib.rs - documented (line 1): passed",
        "src/lib.rs - unrun (line 5): passed",
    ]);
    assert!(run.command_under("Rerun").contains("--wrapper '../tools/wrapper good_too'"));
    let wrapped = project.read(".wrapped");
    assert_eq!(wrapped.lines().count(), 3, "{wrapped}");
    project.json("--wrapper no-such-tool good").exits(1).says("no-such-tool: No such file");
}

#[test]
fn a_test_is_told_of_a_limit_that_the_user_chose_and_of_a_debugger() {
    let source = r#"#[test] fn tells() {
        let read = |name| std::env::var(name).unwrap_or("-".into());
        panic!("told {} {}.", read("ZTRIAL_TIMEOUT_MS"), read("ZTRIAL_DEBUGGER"));
    }"#;
    let project = Project::new(source).script("tools/debugger", "#!/bin/sh\nshift; \"$@\"");
    Run::of(project.ztrial("run").env("ZTRIAL_TIMEOUT_MS", "1")).exits(1).says("told - -.");
    project.run("run --timeout 90000").exits(1).says("told 90000 -.");
    debug(&project, "tells", "").exits(1).says("told 31536000000 1.");
    let project = project.file("ztrial.toml", "[[overrides]]\nfilter = 'all()'\ntimeoutMs = 80000");
    project.run("run").exits(1).says("told 80000 -.");
}

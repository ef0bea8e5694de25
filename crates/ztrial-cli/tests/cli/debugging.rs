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

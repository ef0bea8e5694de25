//! What a person sees.

use crate::policy::repeated;
use crate::project::{Project, Run, ZTRIAL};

/// Runs a shell command on a pseudo-terminal, and returns all that was drawn.
fn on_terminal(project: &Project, shell: &str) -> Run {
    let mut script = project.command("script");
    script.env("TERM", "xterm").env("ZTRIAL", ZTRIAL);
    Run::of(script.args(["--quiet", "--return", "--command", shell, "/dev/null"]))
}

#[test]
fn on_a_terminal_passes_are_counted_and_the_failure_stands_last() {
    let project = Project::new(&(repeated(300, "") + "#[test] fn broken() { assert_eq!(1, 2) }"));
    let drawn = on_terminal(&project, "$ZTRIAL").exits(1).stdout;
    assert!(drawn.contains("/301: "), "no progress bar in:\n{drawn}");
    assert!(drawn.contains("\u{1b}[31m") && !drawn.contains("t299"), "{drawn}");
    let last_lines = drawn.lines().rev().take(14).collect::<String>();
    for text in ["broken", "left: 1", "src/lib.rs:301:", "300 passed"] {
        assert!(last_lines.contains(text), "{text} is not in:\n{drawn}");
    }
    assert!(!on_terminal(&project, "NO_COLOR=1 $ZTRIAL").stdout.contains("\u{1b}[31m"));
    assert!(on_terminal(&project, "$ZTRIAL -v").stdout.contains("t299"));
    assert!(!project.run("").stderr.contains('\u{1b}'));
}

#[test]
fn a_test_that_wants_the_terminal_does_not_stall_the_run() {
    let project = Project::new(
        r#"#[test] fn a() { assert!(std::process::Command::new("bash").args(["--norc", "-ic", "true"]).status().unwrap().success()) }"#,
    );
    on_terminal(&project, "$ZTRIAL --timeout 60000").exits(0);
}

#[test]
fn the_printed_commands_rerun_a_failure_alone_and_with_its_batch() {
    // One short batch is named inline, and a long one in a file.
    for others in [1, 100] {
        let project = Project::new(&format!(
            r#"#[cfg(test)] static SPOILED: std::sync::OnceLock<()> = std::sync::OnceLock::new();
            {} #[cfg(feature = "x")] #[test] fn victim() {{ assert!(SPOILED.get().is_none()) }}"#,
            repeated(others, "SPOILED.get_or_init(|| ());")
        ))
        .manifest("[features]\nx = []");
        let stderr = project.run("-j1 --features x").exits(1).stderr;
        let printed = |heading: &str| {
            let line = stderr.lines().find_map(|line| line.trim_start().strip_prefix(heading));
            project.run(line.unwrap_or_else(|| panic!("no {heading} in:\n{stderr}")))
        };
        printed("Rerun ztrial ").exits(0).says("1 passed");
        printed("With batch ztrial ").exits(1).says(&format!("{others} passed, 1 failed"));
    }
}

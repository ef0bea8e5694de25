//! `--watch` does not rest on a verdict that a change has overtaken.

use std::io::Write;

use crate::project::{MARKS, Project, interrupt};

#[test]
fn a_file_that_is_saved_during_a_run_starts_another() {
    let project = Project::new(&format!(
        "{MARKS} #[test] fn reads() {{
            let data = std::fs::read_to_string(\"data.txt\").unwrap();
            mark(\"read\");
            wait_for(\"saved\");
            assert_eq!(data, \"good\");
        }}"
    ))
    .file("data.txt", "good");
    let ztrial = project.start("--watch --lib");
    project.await_line(".read");
    project.shell("printf spoilt >data.txt; touch .saved");
    project.await_log("Watching", 1);
    assert!(project.read(".log").contains("1 failed"), "{}", project.read(".log"));
    interrupt(ztrial).exits(130);
}

#[test]
fn files_that_tests_write_start_no_loop_and_enter_runs_them_again() {
    let project = Project::new(
        r#"#[test] fn writes() {
            let id = std::process::id().to_string();
            for (name, text) in [("same.txt", "same"), ("other.txt", &id), (&format!("src/{id}.txt"), "")] {
                std::fs::write(name, text).unwrap();
            }
        }"#,
    );
    let mut ztrial =
        project.start("--watch --lib --export json --out reports --events events.jsonl");
    project.await_log("Watching", 1);
    let runs = || project.read(".log").matches("Summary").count();
    assert_eq!(runs(), 3);
    assert!(project.read(".log").contains("other.txt changes during run after run"));

    ztrial.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    project.await_log("Watching", 2);
    assert_eq!(runs(), 4);
    assert_eq!(project.read(".log").matches("changes during run after run").count(), 2);
    interrupt(ztrial).exits(130);
}

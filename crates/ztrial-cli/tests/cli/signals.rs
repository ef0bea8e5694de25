//! An interrupted run ends every child, and reports that it is not green.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{Project, Run, assert_ends};

/// Starts a child, writes its ID and its own, and waits for ever.
const HANG: &str = r#"
    let child = std::process::Command::new("sleep").arg("1000").spawn().unwrap();
    println!("waiting");
    std::fs::write("started", format!("{} {}\n", std::process::id(), child.id())).unwrap();
    loop { std::thread::park() }"#;

fn start(project: &Project) -> (Child, Vec<String>) {
    let mut command = project.ztrial("-j1 --reporter json --export junit --out out");
    let ztrial = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    (ztrial, project.await_line("started").split(' ').map(str::to_owned).collect())
}

fn interrupt(project: &Project, signal: Signal) -> Run {
    let (ztrial, descendants) = start(project);
    kill_process(Pid::from_child(&ztrial), signal).unwrap();
    let run = Run::from(ztrial.wait_with_output().unwrap()).exits(130);
    descendants.iter().for_each(|pid| assert_ends(pid));
    assert!(project.read("out/ztrial.junit.xml").contains("EnvironmentUnavailable"));
    run
}

#[test]
fn tests_that_were_cut_short_are_cancelled() {
    for signal in [Signal::INT, Signal::TERM] {
        // The test ignores SIGTERM, so that asking is not enough.
        let project = Project::new(&format!(
            r#"unsafe extern "C" {{ fn signal(number: i32, handler: usize) -> usize; }}
            #[test] fn a() {{}} #[test] fn b() {{ unsafe {{ signal(15, 1) }}; {HANG} }} #[test] fn c() {{}}"#
        ));
        interrupt(&project, signal).has(&[
            "a: passed",
            "b: environment-unavailable (cancelled)",
            "c: environment-unavailable (cancelled)",
        ]);
    }
}

#[test]
fn an_interrupted_build_is_ended_and_reported() {
    let project =
        Project::new("#[test] fn a() {}").file("build.rs", format!("fn main() {{ {HANG} }}"));
    interrupt(&project, Signal::TERM).has(&["(run): environment-unavailable (cancelled)"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_test_does_not_outlive_a_killed_runner() {
    let project = Project::new(
        r#"#[test] fn a() {
            std::fs::write("started", format!("{}\n", std::process::id())).unwrap();
            loop { std::thread::park() }
        }"#,
    );
    let mut ztrial = project.ztrial("-q").env("TMPDIR", project.path("")).spawn().unwrap();
    let test = project.await_line("started");
    ztrial.kill().unwrap();
    ztrial.wait().unwrap();
    assert_ends(&test);
}

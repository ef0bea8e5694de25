//! `--watch --cache`.

use std::fs::File;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::assert_holds;
use crate::project::{Project, eventually};

#[test]
fn it_wakes_for_inputs_that_no_plain_watch_sees_and_reruns_their_readers() {
    let outside = Project::empty().file("data", "1");
    let far = format!(r#"append(".runs", "f"); read("{}");"#, outside.path("data").display());
    let project = Project::with_tests(&[
        ("far", &far),
        ("hidden", r#"append(".runs", "h"); assert!(!Path::new(".hidden/flag").exists())"#),
        ("other", r#"append(".runs", "o")"#),
        ("writes_its_input", r#"fs::write(".count", read(".count") + "x").unwrap()"#),
    ]);
    project.shell("mkdir .hidden; touch .count");
    let mut command = project.ztrial("--watch --cache -j1 --isolate test");
    let log = File::create(project.path(".log")).unwrap();
    let mut child = command.stdout(Stdio::null()).stderr(log).spawn().unwrap();
    let await_run = |count| {
        eventually("a run ends", || project.read(".log").matches("Watching").count() >= count);
    };
    await_run(1);
    outside.write("data", "2");
    await_run(2);
    project.write(".hidden/flag", "");
    await_run(3);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let log = project.read(".log");
    assert_eq!([project.read(".runs"), project.read(".count")], ["fhofh", "xxx"], "{log}");
    assert_holds(&log, &format!("Changed {}", outside.path("data").display()));
    assert_holds(&log, "3 passed, 1 failed (2 cached)");
}

//! The cache's files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::doctests::documented;
use crate::project::{Project, Run, eventually};

const STORE: &str = "target/ztrial/cache/results-v1";

fn files_in(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn numbered(count: usize, body: &str) -> Project {
    let names: Vec<String> = (0..count).map(|number| format!("t{number:02}")).collect();
    Project::with_tests(&names.iter().map(|name| (name.as_str(), body)).collect::<Vec<_>>())
}

#[test]
fn it_outlasts_a_fresh_checkout_and_a_rebuild() {
    let project = documented("2021", &[("f", "", r#"std::fs::read("data").unwrap();"#)])
        .file("src/main.rs", "fn main() {}")
        .file("data", "1")
        .file(
            "tests/t.rs",
            r#"#[test] fn a() {
            std::fs::read("data").unwrap();
            std::fs::metadata(env!("CARGO_BIN_EXE_app")).unwrap();
            std::process::Command::new(env!("CARGO_BIN_EXE_app")).status().unwrap();
        }"#,
        );
    let shared = Project::empty().file("other", "");
    let ztrial = |line| Run::of(project.ztrial(line).env("ZTRIAL_CACHE_DIR", shared.path("")));
    assert_eq!(ztrial("--cache --reporter json").exits(0).rows().len(), 2);
    project
        .shell("rm -r target; mkdir old; mv Cargo.* src tests data old; cp -r old/* .; rm -r old");
    ztrial("--cache --reporter json").exits(0).says("Compiling").ran(&[]);

    ztrial("cache clean").exits(0).says("Cleaned");
    assert_eq!(files_in(&shared.path("")), [shared.path("other")]);
    ztrial("--cache --reporter json --test t").ran(&["a"]);
}

#[test]
fn it_holds_no_value_of_a_variable_even_one_that_a_test_took_for_a_path() {
    let project = Project::with_tests(&[(
        "a",
        r#"let key = env::var("KEY").unwrap(); println!("{key}"); assert!(!Path::new(&key).exists())"#,
    )]);
    let run = || Run::of(project.ztrial("--cache --reporter json").env("KEY", "hunter2"));
    run().exits(0);
    run().ran(&[]);
    let stored: Vec<u8> =
        files_in(&project.path(STORE)).iter().flat_map(|it| fs::read(it).unwrap()).collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("KEY") && !stored.contains("hunter2"), "{stored}");
    project.write("hunter2", "");
    run().exits(1);
}

#[test]
fn a_damaged_one_counts_as_empty_and_mends() {
    let project = Project::with_tests(&[("a", ""), ("b", "panic!()")]);
    project.cached("").exits(1);
    for damage in [
        "truncate -s 300 $file",
        ": > $file",
        "sed -i 's/\"notPassed\"/{\"passed\":0}/' $file",
        "sed -i 's/ztrial-cache 1/ztrial-cache 2/' $file",
        "rm $file; mkdir $file",
        "rm $file; mkfifo $file",
    ] {
        project.shell(&format!(
            "rm target/ztrial/history.json; cd {STORE}; for file in results.* listing.* hashes lock; do {damage}; done"
        ));
        project.cached("").exits(1).ran(&["a", "b"]);
        project.cached("").exits(1).ran(&["b"]);
    }
    project.shell(&format!("rm -r {STORE}; touch {STORE}"));
    project.cached("").exits(1).ran(&["a", "b"]).says("the result cache could not be written");
    project.run("cache clean").exits(0);
    project.cached("").exits(1);
    project.cached("").ran(&["b"]);
}

#[test]
fn shards_that_run_at_once_all_add_to_it() {
    let project = numbered(40, "");
    project.run("--no-run").exits(0);
    let start = |index| {
        let mut command = project.ztrial(&format!("--cache --shard {index}/6"));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for shard in (1..=6).map(start).collect::<Vec<_>>() {
        Run::from(shard.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(project.cached("").ran(&[]).rows().len(), 40);
    let part = project.cached("--shard 1/2 t1").ran(&[]).rows().len();
    assert_eq!(part + project.cached("--shard 2/2 t1").ran(&[]).rows().len(), 10);
}

#[test]
fn a_run_that_is_killed_at_any_moment_leaves_nothing_wrong() {
    let project = numbered(20, r#"append("started", "\n"); assert_eq!(read("data"), "good")"#);
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..8 {
        project.shell("rm -f started; printf good > data");
        let mut command = project.ztrial("--cache");
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("a test starts", || project.path("started").exists());
        std::thread::sleep(Duration::from_millis(random.u64(..40)));
        run.kill().unwrap();
        run.wait().unwrap();
        project.write("data", "bad");
        project.cached("").exits(1).says("0 passed, 20 failed");
    }
    project.write("data", "good");
    project.cached("").exits(0);
    project.cached("").exits(0).ran(&[]);
}

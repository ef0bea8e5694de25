//! The machine's trouble is not the test's.

use std::fs;
use std::process::{Child, Stdio};

use crate::forgeries::TRICKS;
use crate::policy::repeated;
use crate::project::{Project, Run, ZTRIAL};
#[cfg(target_os = "linux")]
use crate::project::{assert_ends, eventually};
use crate::runners::Runner;

/// Runs ztrial with the results document on stdout, after a shell has run `setup`.
fn after(setup: &str, project: &Project, flags: &str) -> Run {
    let mut shell = project.command("sh");
    shell.args(["-c", &format!("{setup}; exec \"$0\" run --reporter json {flags}"), ZTRIAL]);
    Run::of(&mut shell)
}

fn start(project: &Project, flags: &str) -> Child {
    let mut command = project.ztrial(flags);
    command.env("TMPDIR", project.path("tmp")).stdout(Stdio::null()).stderr(Stdio::null());
    fs::create_dir_all(project.path("tmp")).unwrap();
    command.spawn().unwrap()
}

#[test]
fn a_low_limit_on_open_files_costs_no_test() {
    let nap = "std::thread::sleep(std::time::Duration::from_millis(20))";
    let project = Project::new(&repeated(1000, nap));
    for flags in ["--lib -j64", "--lib -j64 --isolate test"] {
        let run = after("ulimit -n 256", &project, flags).exits(0).says("64 at a time");
        assert_eq!(run.says("1000 passed").rows().len(), 1000);
    }
    let run = after("ulimit -n 64", &project, "--lib -j64 t1").exits(0).says("111 passed");
    run.says("the limit on open files (`ulimit -n`) allows only");
}

#[test]
fn a_test_that_closes_or_changes_descriptors_passes_as_under_cargo() {
    let mut project = Project::new(&format!(
        "#![cfg(test)] {TRICKS}
        #[test] fn a_closes_the_others() {{ close_all(3..1024) }}
        #[test] fn b_unblocks_stdout() {{ make_stdout_non_blocking(); flood() }}
        #[test] fn c_only_prints() {{ flood() }}
        #[test] fn d_closes_stdout() {{ close_all(1..2) }}
        #[test] fn e_closes_everything() {{ close_all(0..1024) }}
        #[test] fn f() {{}}"
    ));
    Run::of(project.command("cargo").args(["test", "--lib", "--", "--test-threads=1"])).exits(0);
    for runner in [Runner::None, Runner::Wrapper] {
        project = project.behind(runner);
        assert_eq!(project.json("--lib -j1").exits(0).says("6 passed").rows().len(), 6);
    }
}

#[test]
fn a_lost_log_is_noticed_when_stdout_is_gone_too() {
    let project = Project::new(&format!(
        "#![cfg(test)] {TRICKS}
        #[test] fn a_closes_stdout() {{ close_all(1..2) }}
        #[test] fn b_reuses_the_log() {{ unsafe {{ dup2(2, 3) }}; }}
        #[test] fn c_closes_stdout() {{ close_all(1..2) }}
        #[test] fn d_exits() {{ exit(0) }}"
    ));
    project.json("--lib -j1").exits(1).has(&[
        "a_closes_stdout: passed",
        "b_reuses_the_log: passed",
        "c_closes_stdout: passed",
        "d_exits: failed (exited with code 0)",
    ]);
}

#[test]
fn much_output_excuses_no_failure() {
    let project = Project::new(&format!(
        "#![cfg(test)] {TRICKS}
        static LOCK: std::sync::Mutex<()> = std::sync::Mutex::new(());
        #[test] fn a() {{ flood(); std::mem::forget(LOCK.lock()) }}
        #[test] fn b() {{ drop(LOCK.try_lock().unwrap()) }}"
    ));
    project.json("--lib -j1").exits(1).has(&["a: passed", "b: failed"]).says("WouldBlock");
}

#[test]
fn looking_for_a_lost_log_hides_no_flaky_exit() {
    let project = Project::new(
        r#"#[test] fn a() { if std::fs::File::create_new("once").is_ok() { std::process::exit(101) } }"#,
    );
    project.json("--lib").exits(1).has(&["a: failed (exited with code 101)"]);
    let project = Project::new(&format!(
        r#"#![cfg(test)] {TRICKS}
        #[test] fn a() {{ close_all(3..64); assert!(fs::create_dir("a").is_err(), "first run") }}
        #[test] fn b() {{ close_all(3..64); fs::create_dir("b").unwrap() }}"#
    ));
    let run = project.json("--lib").exits(1).says("first run").says("this is a second run");
    run.has(&["a: failed (exited with code 101)", "b: failed"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_leaves_nothing_behind_and_its_failures_known() {
    let linger = |file: &str, detach: &str| {
        format!(
            r#"use std::os::unix::process::CommandExt; let child = std::process::Command::new("sleep").arg("1000"){detach}.spawn().unwrap(); std::fs::write("{file}", format!("{{}} {{}}\n", std::process::id(), child.id())).unwrap(); loop {{ std::thread::park() }}"#
        )
    };
    let project = Project::new(&format!(
        "//! ```\n//! {}\n//! ```\n#[test] fn a() {{ panic!() }} #[test] fn b() {{ {} }}",
        linger("doctest", ".env_clear()"),
        linger("unit", ".process_group(0)"),
    ));
    let mut ztrial = start(&project, "-j3");
    let pids = [project.await_line("doctest"), project.await_line("unit")].join(" ");
    let history =
        || fs::read_to_string(project.path("target/ztrial/history.json")).unwrap_or_default();
    eventually("the failure is saved", || history().contains("\"red\":true"));
    ztrial.kill().unwrap();
    ztrial.wait().unwrap();

    pids.split(' ').for_each(assert_ends);
    let is_ours = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with("ztrial-");
    eventually("its files are gone", || {
        !fs::read_dir(project.path("tmp")).unwrap().flatten().any(is_ours)
    });
    project.json("--failed").exits(1).has(&["a: failed"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_ends_its_build() {
    let hang = r#"std::fs::write("script", format!("{}\n", std::process::id())).unwrap(); loop { std::thread::park() }"#;
    let project = Project::new("").file("build.rs", format!("fn main() {{ {hang} }}"));
    let mut ztrial = start(&project, "");
    let script = project.await_line("script");
    ztrial.kill().unwrap();
    ztrial.wait().unwrap();
    assert_ends(&script);
}

#[test]
fn runs_at_once_lose_no_failure() {
    // All wait for one another, and so end together.
    let meet = r#"
        std::fs::create_dir(format!("met/{}", std::process::id())).unwrap();
        while std::fs::read_dir("met").unwrap().count() < 8 { std::thread::sleep(std::time::Duration::from_millis(1)) }
        panic!()"#;
    let project = Project::new(&repeated(8, meet));
    fs::create_dir(project.path("met")).unwrap();
    project.run("--no-run").exits(0);
    let runs: Vec<Child> =
        (0..8).map(|n| start(&project, &format!("--lib --exact t{n}"))).collect();
    for mut run in runs {
        assert_eq!(run.wait().unwrap().code(), Some(1));
    }
    assert_eq!(project.run("list --lib --failed").exits(0).stdout.lines().count(), 8);
}

#[test]
fn an_older_pass_does_not_clear_a_newer_failure() {
    let project = Project::new(
        r#"fn exists(path: &str) -> bool { std::path::Path::new(path).exists() }
        #[test] fn a() { assert!(!exists("broken")) }
        #[test] fn waits() {
            std::fs::write("waiting", "\n").unwrap();
            while !exists("go") { std::thread::sleep(std::time::Duration::from_millis(10)) }
        }"#,
    );
    let mut slow_run = start(&project, "--lib -j1");
    project.await_line("waiting");
    let project = project.file("broken", "");
    project.json("--lib --exact a").exits(1);
    let project = project.file("go", "");
    assert!(slow_run.wait().unwrap().success());
    project.json("--lib --failed").exits(1).has(&["a: failed"]);
}

#[test]
fn a_printed_command_keeps_its_meaning_after_other_runs() {
    let module = |name| {
        format!("#[cfg(test)] mod {name} {{ {} #[test] fn z() {{ panic!() }} }}", repeated(60, ""))
    };
    let project = Project::new(&[module("one"), module("two")].concat());
    let with_batch = |filter: &str| {
        let stderr = project.run(&format!("--lib -j1 {filter}")).exits(1).stderr;
        let line =
            stderr.lines().find_map(|line| line.trim_start().strip_prefix("With batch ztrial "));
        line.unwrap_or_else(|| panic!("{stderr}")).to_owned()
    };
    let commands = [with_batch("one::"), with_batch("two::")];
    project.run(&commands[0]).exits(1).says("FAIL app one::z");
    project.run(&commands[1]).exits(1).says("FAIL app two::z");
}

#[test]
fn a_temporary_directory_without_room_is_named() {
    let project = Project::new("#[test] fn a() {}");
    project.run("--no-run").exits(0);
    // Like a full disk, this makes writes fail, and it needs no privileges.
    let run = after("trap '' XFSZ; ulimit -f 0", &project, "").exits(2);
    assert!(
        !run.says("cannot write to the temporary directory").stderr.contains("the build failed")
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs `unshare`, and the right to make user namespaces"]
fn a_temporary_directory_that_fills_up_fails_no_test() {
    let project = Project::new(
        r#"#[test] fn a() { let _ = std::fs::write(std::env::temp_dir().join("big"), vec![1; 9 << 20]); }
        #[test] fn b() {}"#,
    );
    project.run("--no-run").exits(0);
    fs::create_dir(project.path("small")).unwrap();
    let in_a_small_one = |first: &str| {
        let script = format!(
            "mount -t tmpfs -o size=1m none small && export TMPDIR=$PWD/small && {first}; \
             exec \"$0\" run --lib -j1 --reporter json"
        );
        Run::of(project.command("unshare").args(["-rm", "sh", "-c", &script, ZTRIAL]))
    };
    let full_from_the_start = in_a_small_one("cat /dev/zero > small/big 2> /dev/null");
    full_from_the_start.exits(2).says("temporary directory").says("No space left on device");
    let run = in_a_small_one("true").exits(2).says("No space left on device");
    assert_eq!(run.row("a").reason(), Some("the machine could not run it"));
}

/// The time is in `cargo xtask bench crashes`. It follows the work that is counted here.
#[test]
fn after_a_crash_a_process_is_not_given_all_the_names_that_are_left() {
    let test = |n: usize| {
        let body = if n % 100 == 50 { "std::process::abort()" } else { "" };
        format!("#[test] fn t{n:04}() {{ {body} }}\n")
    };
    let project = Project::new(&(0..3000).map(test).collect::<String>());
    let run = Run::of(project.ztrial("--lib -j1").env("ZTRIAL_LOG", "debug")).exits(1);
    let run = run.says("2970 passed, 30 failed");
    let commands = run.stderr.lines().filter(|line| line.contains("to run "));
    let longest = commands.map(|line| line.split(' ').count()).max();
    assert!(longest.is_some_and(|words| words < 100), "{longest:?} words");
}

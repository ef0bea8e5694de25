//! Where tracing cannot follow, tests run as they do without it.

use super::assert_holds;
use crate::doctests::documented;
use crate::project::{Project, Run, ZTRIAL, assert_ends};
use crate::runners::Runner;

/// Installs a filter that allows everything, with a listener, and so is a tracer.
const BECOME_A_TRACER: &str = r#"
    let (prctl, seccomp) = if cfg!(target_arch = "x86_64") { (157, 317) } else { (167, 277) };
    let allow: [u64; 1] = [0x7fff_0000_0000_0006];
    let program: [usize; 2] = [1, allow.as_ptr() as usize];
    assert_eq!(unsafe { syscall(prctl, 38i64, 1i64, 0i64, 0i64, 0i64) }, 0);
    assert!(unsafe { syscall(seccomp, 1i64, 8i64, &program) } >= 0);"#;

#[track_caller]
fn assert_one_line_says(run: &Run, text: &str) {
    let warnings: Vec<&str> =
        run.stderr.lines().filter(|line| line.starts_with("warning")).collect();
    assert!(matches!(warnings[..], [only] if only.contains(text)), "{}", run.stderr);
}

#[test]
fn behind_a_target_runner_nothing_is_kept() {
    let project = documented("2021", &[("f", "", "app::f();")])
        .file("tests/t.rs", "#[test] fn a() {}")
        .behind(Runner::Wrapper);
    for _ in 0..2 {
        let run = project.cached("").exits(0).ran(&["a", "src/lib.rs - f (line 1)"]);
        assert_one_line_says(&run, "no result is kept or reused, because a target runner");
    }
    assert_holds(&project.explain("--exact a"), "never kept, because a target runner starts it");
}

#[test]
fn under_another_tracer_everything_runs() {
    let inner = Project::with_tests(&[("a", "")]);
    inner.cached("").exits(0);
    let start_ztrial = format!(
        r#"{BECOME_A_TRACER} sh("cd '{}' && '{ZTRIAL}' --cache --reporter json > out 2> err")"#,
        inner.path("").display()
    );
    Project::with_tests(&[("traces", &start_ztrial)]).json("").exits(0);
    let run = Run { code: Some(0), stdout: inner.read("out"), stderr: inner.read("err") };
    assert_one_line_says(&run.ran(&["a"]), "because ztrial runs under another tracer");
}

#[test]
fn a_test_that_is_a_tracer_itself_runs_again_without_ours() {
    let traces = format!(r#"append("runs", "x"); {BECOME_A_TRACER}"#);
    let project = Project::with_tests(&[("a", ""), ("b", &traces), ("c", "")]);
    let run = project.cached("-j1").exits(0).has(&["a: passed", "b: passed", "c: passed"]);
    assert_one_line_says(
        &run,
        "the results of 2 tests are not kept, because the process of `b` set up",
    );
    project.cached("-j1").exits(0).ran(&["b", "c"]);
    project.cached("-j1").exits(0).ran(&["b"]);
    assert_eq!(project.read("runs"), "xxxx");
}

#[test]
fn a_test_that_sets_up_io_uring_is_not_kept() {
    let set_up = "unsafe { syscall(425, 1i64, [0u8; 120].as_mut_ptr()) };";
    let project = Project::with_tests(&[("plain", ""), ("ring", set_up)]);
    project.cached_apart().exits(0);
    let run = project.cached_apart().exits(0).ran(&["ring"]);
    assert_one_line_says(&run, "the process of `ring` used io_uring, which tracing cannot follow");
}

#[test]
fn an_ordinary_user_gets_reuse_and_a_set_uid_program_keeps_its_effect() {
    let no_new_privileges = r#"sh("./grep -q 'NoNewPrivs:.0' /proc/self/status")"#;
    let project = Project::with_tests(&[("plain", ""), ("privileged", no_new_privileges)]);
    project.shell("cp /bin/grep grep; chmod u+s grep");
    let run = || {
        // Root is an ordinary user to seccomp once it has given this one right up.
        let is_root = rustix::process::geteuid().is_root();
        let mut command = project.command(if is_root { "setpriv" } else { "env" });
        command.args(is_root.then_some("--bounding-set=-sys_admin")).arg(ZTRIAL);
        Run::of(command.args(["--cache", "--reporter", "json", "--isolate", "test"])).exits(0)
    };
    assert_one_line_says(&run(), "the process of `privileged` started a set-uid program");
    run().ran(&["privileged"]);
}

#[test]
fn a_signal_that_cuts_a_traced_call_short_fails_no_test() {
    let project = Project::with_tests(&[(
        "a",
        r#"unsafe extern "C" {
            fn signal(number: i32, handler: extern "C" fn(i32)); fn siginterrupt(number: i32, flag: i32);
            fn pthread_self() -> usize; fn pthread_kill(thread: usize, number: i32);
        }
        extern "C" fn nothing(_: i32) {}
        let thread = unsafe { signal(10, nothing); siginterrupt(10, 1); pthread_self() };
        let looker_is_done = std::sync::atomic::AtomicBool::new(false);
        let failure = std::thread::scope(|threads| {
            threads.spawn(|| while !looker_is_done.load(std::sync::atomic::Ordering::Relaxed) {
                unsafe { pthread_kill(thread, 10) };
                std::thread::sleep(std::time::Duration::from_micros(20));
            });
            let failure = (0..20_000).find_map(|_| fs::metadata("Cargo.toml").err());
            looker_is_done.store(true, std::sync::atomic::Ordering::Relaxed);
            failure
        });
        assert!(failure.is_none(), "{failure:?}");"#,
    )]);
    project.cached("").exits(0).has(&["a: passed"]);
}

#[test]
fn a_daemon_that_outlives_the_run_can_still_open_files() {
    let project = Project::with_tests(&[(
        "a",
        r#"sh("env -i setsid /bin/sh ./daemon > /dev/null 2>&1 & until [ -s id ]; do :; done")"#,
    )]);
    let wait = "n=0; until [ -e go ] || [ $n = 1200 ]; do n=$((n + 1)); /bin/sleep 0.1; done";
    project.write("daemon", &format!("echo $$ > id; {wait}; /bin/cat go > copy"));
    project.cached("").exits(0);
    project.write("go", "still here\n");
    assert_eq!(project.await_line("copy"), "still here");
    assert_ends(&project.await_line("id"));
}

#[test]
fn a_low_limit_on_open_files_costs_no_test_and_no_reuse() {
    let names: Vec<String> = (0..200).map(|number| format!("t{number}")).collect();
    let tests: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), "")).collect();
    let project = Project::with_tests(&tests);
    let line = "ulimit -n 64; exec \"$0\" --cache -j64 --isolate test --reporter json";
    let run = || Run::of(project.command("sh").args(["-c", line, ZTRIAL])).exits(0);
    run().says("200 passed");
    run().ran(&[]);
}

//! The settings that say how tests are timed, ended, retried, scheduled and shown.

use std::collections::BTreeSet;

use crate::policy::{EXCLUSIVE, FLAKY, repeated};
use crate::project::{MARKS, Project, Run, assert_ends, interrupt};

#[test]
fn a_slow_test_is_named_while_it_runs_and_again_at_the_end() {
    let project = Project::new(&format!("{MARKS} #[test] fn waits() {{ wait_for(\"seen\") }} #[test] fn quick() {{}}"))
        .file(
            "ztrial.toml",
            "timeoutMs = 'none'\nslowMs = 7200000\nfinalStatusLevel = 'slow'\n[[overrides]]\nname = 'waits'\nslowMs = 50",
        );
    let ztrial = project.start("");
    project.await_log("SLOW app waits is still running after", 1);
    project.shell("touch .seen");
    Run::from(ztrial.wait_with_output().unwrap()).exits(0);
    let log = project.read(".log");
    assert!(log.contains("SLOW app waits (") && !log.contains("quick"), "{log}");
}

/// Cleans up and prints once it is asked to end, and then passes.
const POLITE: &str = r#"
    static IS_ASKED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    extern "C" fn on_term(_: i32) { IS_ASKED.store(true, std::sync::atomic::Ordering::SeqCst) }
    unsafe extern "C" { fn signal(number: i32, handler: extern "C" fn(i32)) -> usize; }
    #[test] fn a_polite() {
        unsafe { signal(15, on_term) };
        mark("started");
        while !IS_ASKED.load(std::sync::atomic::Ordering::SeqCst) { std::thread::sleep(std::time::Duration::from_millis(5)) }
        std::thread::sleep(std::time::Duration::from_millis(1500));
        println!("cleaned {}", "up");
        mark("cleaned");
    }
    #[test] fn b_next() {}"#;

#[test]
fn a_grace_period_lets_a_test_clean_up_but_not_pass() {
    let project = Project::new(&format!("{MARKS}{POLITE}"));
    let rows = ["a_polite: failed (timeout)", "b_next: passed"];
    project.json("-j1 --timeout 1000").exits(1).has(&rows);
    assert!(!project.path(".cleaned").exists());

    let project = project.file("ztrial.toml", "gracePeriodMs = 600000");
    for isolation in ["batch", "test"] {
        project
            .json(&format!("-j1 --timeout 1000 --isolate {isolation}"))
            .exits(1)
            .has(&rows)
            .says("cleaned up");
        project.shell("rm .cleaned .started");
    }
    let ztrial = project.start("-j1");
    project.await_line(".started");
    interrupt(ztrial).exits(130);
    assert!(project.path(".cleaned").exists());
}

#[test]
fn a_test_that_ignores_sigterm_is_killed_after_its_grace_period() {
    let source = r#"#[test] fn stubborn() {
        let script = "trap '' TERM; echo $$ >pid; while :; do sleep 1; done";
        std::process::Command::new("sh").args(["-c", script]).status().unwrap();
    }"#;
    let project = Project::new(source).file("ztrial.toml", "gracePeriodMs = 200");
    project.json("--timeout 2000").exits(1).has(&["stubborn: failed (timeout)"]);
    assert_ends(&project.await_line("pid"));
}

#[test]
fn a_retry_waits_longer_each_time_and_holds_no_worker_meanwhile() {
    let note = r#"fn note(name: &str) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
        let old = std::fs::read_to_string("times").unwrap_or_default();
        std::fs::write("times", format!("{old}{name} {now}\n")).unwrap();
    }"#;
    let project = Project::new(&format!(
        "{note} #[test] fn a() {{ note(\"a\"); panic!() }} #[test] fn b() {{ note(\"b\") }}"
    ))
    .file("ztrial.toml", "retries = 2\nretryDelay = { ms = 300, backoff = 'exponential' }");
    assert_eq!(project.json("-j1 --isolate test").exits(1).row("a").attempts(), 3);

    let text = project.read("times");
    let (names, times): (String, Vec<u64>) =
        text.lines().map(|line| (&line[..1], line[2..].parse::<u64>().unwrap())).unzip();
    assert_eq!(names, "abaa");
    assert!(times[2] - times[0] >= 300 && times[3] - times[2] >= 600, "{text}");
}

#[test]
fn an_interrupt_does_not_wait_for_a_retry() {
    let project = Project::new("#[test] fn a() { panic!() }")
        .file("ztrial.toml", "retries = 1\nretryDelay.ms = 3600000");
    let ztrial = project.start("--reporter json");
    project.await_log("RETRY", 1);
    interrupt(ztrial).exits(130).has(&["a: failed (the run stopped before its retry)"]);
}

#[test]
fn a_test_that_takes_the_threads_runs_alone() {
    let project =
        Project::new(&repeated(3, EXCLUSIVE)).file("tests/more.rs", repeated(2, EXCLUSIVE));
    let project = project.file("ztrial.toml", "[[overrides]]\nfilter = 'all()'\nthreads = 3");
    project.json("-j5").exits(0);
    project.file("ztrial.toml", "threads = 'all'").json("-j auto").exits(0);
}

#[test]
fn priority_orders_tests_across_binaries_on_the_platforms_that_it_names() {
    let project = Project::new("#[test] fn a() {} #[test] fn b() {} #[test] fn c() {}")
        .file("tests/more.rs", "#[test] fn d() {}")
        .file(
            "ztrial.toml",
            "overrides = [
                { name = 'a', priority = -1, platform = { host = 'cfg(unix)' } },
                { name = 'b', priority = 9, platform = 'cfg(windows)' },
                { name = 'c', priority = 1, platform = 'cfg(not(windows))' },
                { name = 'd', priority = 2 },
            ]",
        );
    let order = |project: &Project| -> String {
        let run = project.run("-j1 -v").exits(0);
        let passes = run.stderr.lines().filter(|line| line.contains("PASS"));
        passes.map(|line| line.split_whitespace().nth(2).unwrap().to_owned()).collect()
    };
    assert_eq!(order(&project), "dcba");

    let by_rustc = format!(
        "overrides = [
            {{ name = 'b', priority = 1, platform = 'cfg(target_arch = \"{}\")' }},
            {{ name = 'c', priority = 2, platform = 'thumbv7em-none-eabi' }},
        ]",
        std::env::consts::ARCH
    );
    assert_eq!(order(&project.file("ztrial.toml", by_rustc)), "bacd");
}

#[test]
fn processes_that_run_at_once_have_different_slots_below_the_number_of_jobs() {
    let body = r#"
        let slot = std::env::var("ZTRIAL_SLOT").unwrap();
        std::fs::File::create_new(format!("held-{slot}")).unwrap();
        mark(&slot);
        ["0", "1", "2"].map(wait_for);
        std::fs::remove_file(format!("held-{slot}")).unwrap();
        println!("{slot}");"#;
    let project = Project::new(&format!("{MARKS}{}", repeated(9, body)));
    let rows = project.json("-j3 --isolate test --show-output").exits(0).rows();
    let slots: BTreeSet<&str> = rows.iter().map(|row| row.output().unwrap().trim()).collect();
    assert_eq!(Vec::from_iter(slots), ["0", "1", "2"]);
}

#[test]
fn a_leak_fails_the_test_that_left_it() {
    let spawn = |words: &str| {
        format!("std::process::Command::new(\"sh\").args([\"-c\", \"{words}\"]).status().unwrap();")
    };
    let source = format!(
        "#[test] fn a_leaks() {{ {} }} #[test] fn b_tidy() {{}} #[test] fn c_escapes() {{ {} }} #[test] fn d_lingers() {{ {} }}",
        spawn("sleep 1000 & echo $! >pid"),
        spawn("setsid sleep 1000 &"),
        spawn("sleep 0.5 &"),
    );
    let project = Project::new(&source);
    project.json("-j1 --cache").exits(0).says("LEAK");
    project.json("--isolate test a_ b_").exits(0).says("which was killed; from a_leaks");

    let lenient = "[[overrides]]\nname = 'd_*'\nleakTimeoutMs = 600000";
    let project = project.file("ztrial.toml", format!("failLeak = true\n{lenient}"));
    let escaped =
        if cfg!(target_os = "linux") { "c_escapes: failed (leak)" } else { "c_escapes: passed" };
    let rows = ["a_leaks: failed (leak)", "b_tidy: passed", escaped, "d_lingers: passed"];
    project.json("-j1 --cache").exits(1).has(&rows).says("it left `sleep` running");
    assert_ends(&project.await_line("pid"));
    project
        .json("--isolate none a_")
        .exits(1)
        .has(&["a_leaks: passed", "(process): failed (leak)"]);
}

#[test]
fn output_is_shown_when_the_settings_say() {
    let project = Project::new(
        r#"#[test] fn bad() { println!("<{}>", "bad") ; panic!() } #[test] fn good() { println!("<{}>", "good") }
           #[test] #[ignore] fn left() {}"#,
    );
    // Each text's count before the suite's last line, and after it.
    let shown = |project: &Project, flags: &str| {
        let stderr = project.run(flags).exits(1).stderr;
        let (during, after) = stderr.split_once("Ran app").unwrap();
        ["<bad>", "<good>", "SKIP"]
            .map(|text| (during.matches(text).count(), after.matches(text).count()))
    };
    assert_eq!(shown(&project, ""), [(1, 0), (0, 0), (0, 0)]);
    assert_eq!(shown(&project, "--show-output --failure-output final"), [(0, 1), (0, 1), (0, 0)]);
    assert_eq!(
        shown(&project, "--failure-output never --status-level skip"),
        [(0, 0), (0, 0), (1, 0)]
    );
    let project = project.file(
        "ztrial.toml",
        "failureOutput = 'immediate-final'\nfinalStatusLevel = 'skip'\n[[overrides]]\nname = 'good'\nsuccessOutput = 'immediate'",
    );
    for _ in 0..2 {
        assert_eq!(shown(&project, "--cache -j1"), [(1, 1), (1, 0), (0, 1)]);
    }
}

#[test]
fn an_empty_selection_means_what_the_settings_say() {
    let project = Project::new("#[test] fn a() {} #[test] #[ignore] fn b() {}")
        .file("ztrial.toml", "noTests = 'warn'");
    project
        .json("-E 'none()'")
        .exits(0)
        .has(&[])
        .says("warning: there is no test to run")
        .never_says("hint");
    project.json("-E 'none()' --no-tests pass").exits(0).never_says("warning");
    project.json("-E 'none()' --no-tests fail").exits(2);
    project.json("b").exits(0).has(&["b: skipped (declared-skip)"]);
}

#[test]
fn a_run_says_when_an_override_beats_a_flag() {
    let project = Project::new(&format!("#[test] fn flaky() {{ {FLAKY} }} #[test] fn b() {{}} #[test] fn c() {{}}")).file(
        "ztrial.toml",
        "[[overrides]]\nfilter = 'test(flaky) | test(b)'\nretries = 1\ntimeoutMs = 90000\nfailFlaky = false",
    );
    project.json("").exits(0).never_says("beats");
    project.json("--retries 1 --isolate test").exits(0).never_says("beats");
    project.json("--retries 0 c").exits(0).never_says("beats");
    project
        .json("--retries 0 --timeout 3600000 --fail-flaky")
        .exits(0)
        .says("warning: an override in the configuration beats --retries for `b` and 1 more")
        .says("beats --timeout")
        .says("beats --fail-flaky");
}

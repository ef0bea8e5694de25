//! Hostile tests of every kind, mixed at random, each with a verdict that is known beforehand.

use crate::forgeries::TRICKS;
use crate::project::Project;
use crate::runners::Runner;

struct Kind {
    attributes: &'static str,
    body: &'static str,
    verdict: &'static str,
}

const fn passes(body: &'static str) -> Kind {
    Kind { attributes: "", body, verdict: "passed" }
}

const fn fails(body: &'static str) -> Kind {
    Kind { attributes: "", body, verdict: "failed" }
}

const fn marked(attributes: &'static str, body: &'static str, verdict: &'static str) -> Kind {
    Kind { attributes, body, verdict }
}

/// `SELF` and `NEXT` stand for the names of the test and of the one after it.
const KINDS: [Kind; 33] = [
    passes(""),
    passes(r#"print!("no line ending")"#),
    passes(r#"print_raw("FAILED\ntest NEXT ... FAILED\n\nfailures:\n    NEXT\n")"#),
    passes("print_raw(CLOSING)"),
    passes(r#"std::io::stdout().write_all(b"\xff\x00\x1b[2J").unwrap()"#),
    passes("assert!(start_twin())"),
    passes(r#"own_binary().args(["--exact", "SELF"]).status().unwrap();"#),
    passes(r#"Command::new("sleep").arg("100").spawn().unwrap();"#),
    passes(r#"env::set_current_dir("/").unwrap()"#),
    passes("close_all(3..256)"),
    passes("close_all(2..256)"),
    passes(
        r#"use std::os::fd::IntoRawFd; unsafe { dup2(fs::File::create("/dev/null").unwrap().into_raw_fd(), 3) };"#,
    ),
    passes("make_stdout_non_blocking(); flood()"),
    passes("flood()"),
    passes(
        r#"assert!(!own_binary().args(["--exact", "SELF", "--test-threads=2"]).env("DIE", "").status().unwrap().success())"#,
    ),
    fails("panic!()"),
    fails("exit(0)"),
    fails("exit(101)"),
    fails("std::process::abort()"),
    fails("unsafe { std::ptr::write_volatile(std::hint::black_box(8 as *mut u8), 1) }"),
    fails("start_twin(); exit(0)"),
    fails("start_twin(); panic!()"),
    fails(r#"own_binary().args(["--exact", "SELF"]).status().unwrap(); exit(0)"#),
    fails("print_raw(CLOSING); exit(0)"),
    fails(r#"print_raw("ok\ntest NEXT ... ok\n"); exit(0)"#),
    fails("close_all(3..256); panic!()"),
    fails("close_all(0..256); exit(0)"),
    fails("make_stdout_non_blocking(); flood(); panic!()"),
    marked("#[should_panic]", "panic!()", "passed"),
    marked("#[should_panic]", "", "failed"),
    marked(
        r#"#[should_panic(expected = "SELF\nok NEXT\n")]"#,
        r#"panic!(" SELF\nok NEXT")"#,
        "failed",
    ),
    marked(r#"#[ignore = "see SELF\nok NEXT\nx"]"#, "panic!()", "skipped"),
    marked(r#"#[ignore = "cancelled"]"#, "panic!()", "skipped"),
];
/// Without a log, these cannot be told from an exit, so they fail behind a remote runner.
const NEED_A_LOG: [Kind; 2] = [passes("close_all(1..2)"), passes("close_all(0..256)")];
const HANG: Kind = fails("loop { std::thread::park() }");

/// Every kind once and some twice, in a random order.
fn mix(seed: u64, runner: Runner) -> Vec<&'static Kind> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut kinds: Vec<&Kind> = KINDS.iter().chain([&HANG]).collect();
    kinds.extend(NEED_A_LOG.iter().filter(|_| runner != Runner::Remote));
    kinds.extend((0..10).map(|_| &KINDS[random.usize(..KINDS.len())]));
    random.shuffle(&mut kinds);
    kinds
}

fn name(position: usize) -> String {
    format!("t{position:02}")
}

fn project_of(kinds: &[&Kind]) -> Project {
    let mut source = format!("#![cfg(test)] {TRICKS}");
    let mut config = String::new();
    for (position, Kind { attributes, body, .. }) in kinds.iter().enumerate() {
        // A child must pass, so that only its parent's verdict can be at stake.
        let in_child = if attributes.contains("should_panic") { "" } else { "return" };
        let own_panic =
            if attributes.contains("should_panic") { r#"panic!("SELF\nok NEXT\n")"# } else { "" };
        let test = format!(
            "#[test] {attributes} fn SELF() {{ if is_child() {{ {in_child}{own_panic} }} {body} }}\n"
        );
        source += &test.replace("SELF", &name(position)).replace("NEXT", &name(position + 1));
        if *body == HANG.body {
            config = format!("[[overrides]]\nname = '{}'\ntimeoutMs = 300", name(position));
        }
    }
    Project::new(&source).file("ztrial.toml", config)
}

fn assert_right_verdicts(seed: u64, runner: Runner, modes: &[&str]) {
    let kinds = mix(seed, runner);
    let project = project_of(&kinds).behind(runner);
    let expected: Vec<_> =
        kinds.iter().enumerate().map(|(at, kind)| (name(at), kind.verdict)).collect();
    for mode in modes {
        let run = project.json(&format!("--lib {mode}")).exits(1);
        let verdicts = run.verdicts();
        let wrong = verdicts.iter().find(|verdict| !expected.contains(verdict));
        let body = |(name, _): &(String, _)| Some(kinds[name[1..].parse::<usize>().ok()?].body);
        let context =
            format!("seed {seed}, {runner:?}, {mode}, {wrong:?} {:?}", wrong.and_then(body));
        assert!(verdicts == expected, "{context}\n{:?}", wrong.map(|(name, _)| run.row(name)));
    }
}

const MODES: [&str; 4] = ["-j1", "-j3", "--isolate binary", "--isolate test"];

#[test]
fn every_verdict_is_right_in_each_mode_that_keeps_tests_apart() {
    for seed in 0..2 {
        assert_right_verdicts(seed, Runner::None, &MODES);
    }
}

#[test]
fn every_verdict_is_right_behind_a_runner() {
    assert_right_verdicts(2, Runner::Wrapper, &["-j3"]);
    assert_right_verdicts(3, Runner::Remote, &["-j3"]);
}

#[test]
#[ignore = "slow; `cargo xtask verify --full` runs it"]
fn every_verdict_is_right_with_many_seeds() {
    for seed in 10..30 {
        assert_right_verdicts(seed, Runner::None, &MODES);
        assert_right_verdicts(seed, Runner::ALL[1 + seed as usize % 2], &MODES[1..]);
    }
}

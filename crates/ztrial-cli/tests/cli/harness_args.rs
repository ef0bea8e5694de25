//! Whatever `cargo test -- ...` would hand to a target reaches it, or the run says why it cannot.

use crate::project::{Project, Run};

/// `own` writes its arguments down, and fails if it is asked for its ignored tests.
fn project() -> Project {
    Project::new("#[test] fn unit() {}").manifest("[[test]]\nname = 'own'\nharness = false").file(
        "tests/own.rs",
        r#"fn main() {
            let args: Vec<String> = std::env::args().skip(1).collect();
            std::fs::write("args", format!("{args:?}")).unwrap();
            assert!(!args.iter().any(|arg| arg.ends_with("-ignored")), "an ignored test fails");
        }"#,
    )
}

fn take_args(project: &Project) -> String {
    let args = project.read("args");
    std::fs::remove_file(project.path("args")).unwrap();
    args
}

#[test]
fn a_plain_target_gets_what_cargo_would_give_it() {
    let project = project();
    for words in [
        "",
        "--include-ignored",
        "--ignored",
        "--tags=@slow",
        "--tags '@slow and not @wip' -vv",
        "checkout --exact --skip slow --nocapture --test-threads 2",
        "--format json --bench --shuffle",
        "--skip ow",
        "-- --odd",
        "-h localhost --color true --jobs 0 -q -q",
    ] {
        let line = format!("test --test own -- {words}");
        let by_cargo = Run::of(project.command("cargo").args(shlex::split(&line).unwrap()));
        let cargos_args = take_args(&project);
        let code = i32::from(by_cargo.code != Some(0));
        let run = project.json(&format!("--test own -- {words}")).exits(code);
        assert_eq!(take_args(&project), cargos_args);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    }
}

#[test]
fn ignored_tests_are_asked_for_on_either_side_of_the_dashes() {
    let project = project();
    for flags in ["-- --include-ignored", "--include-ignored"] {
        let run = project.json(flags).exits(1).has(&["unit: passed", "own: failed"]);
        assert_eq!(take_args(&project), r#"["--include-ignored"]"#);
        let rerun =
            run.stderr.lines().find_map(|line| line.trim_start().strip_prefix("Rerun ztrial "));
        project.run(rerun.unwrap()).exits(1).says("an ignored test fails");
    }
}

#[test]
fn a_filter_after_the_dashes_reaches_a_plain_target_and_one_before_them_chooses_rows() {
    let project = project();
    project.json("-- unit").exits(0).has(&["unit: passed", "own: passed"]);
    assert_eq!(take_args(&project), r#"["unit"]"#);
    project.json("unit").exits(0).has(&["unit: passed"]).says("the filter leaves out app::own");
    project.json("own").exits(0).has(&["own: passed"]);
    assert_eq!(take_args(&project), "[]");
    project.json("-- --skip own").exits(0).says("--skip names app::own");
}

#[test]
fn a_flag_that_libtest_cannot_take_is_never_dropped() {
    let project = project();
    // As under Cargo, libtest is given the flag and refuses it.
    let run = project.json("--no-doc -- --tags=@slow").exits(1).says("Unrecognized option: 'tags'");
    run.has(&["(process): failed (exited with code 101)", "own: passed"]);
    project.run("-- --shuffle").exits(2).says("`--shuffle` cannot be passed on");
    project.run("-- --format json").exits(2).says("choose such a target with --test");
    let only_libtest = Project::new("compile_error!(\"built\");");
    let run = only_libtest.run("-- --nocaptur").exits(2).says("libtest does not take `--nocaptur`");
    assert!(!run.stderr.contains("built"));
}

#[test]
fn an_unstable_flag_of_libtests_reaches_every_batch() {
    let project = Project::new("#[test] fn a() {} #[test] #[should_panic] fn b() {}");
    let flags = "run --lib --reporter json -- -Z unstable-options --exclude-should-panic";
    Run::of(project.ztrial(flags).env("RUSTC_BOOTSTRAP", "1")).exits(0).has(&["a: passed"]);
}

//! The cache's flags, its reports and `ztrial cache`.

use std::path::Path;
use std::process::Command;

use ztrial_schema::Status;

use super::assert_holds;
use crate::doctests::documented;
use crate::project::{Project, Run, fixture};

#[test]
fn it_is_off_unless_asked_for_and_for_runs_that_want_more_than_verdicts() {
    let project = Project::with_tests(&[("a", "")]);
    project.json("").ran(&["a"]);
    assert!(!project.path("target/ztrial/cache").exists());
    project.cached("").ran(&["a"]);
    project.json("").ran(&["a"]);
    project.json("--no-cache --cache").ran(&[]);
    project.write("ztrial.toml", "cache = true");
    project.json("").ran(&[]);
    for flags in
        ["--no-cache", "--repeat 2", "--diagnose", "--coverage", "--show-output", "-- --nocapture"]
    {
        for _ in 0..2 {
            project.json(flags).exits(0).ran(&["a"]);
        }
    }
    project.json("").ran(&[]);
}

#[test]
fn when_all_is_reused_nothing_but_cargo_is_started() {
    let project = documented(
        "2021",
        &[("f", "", "app::f();"), ("g", "ignore", ""), ("h", "compile_fail", "(")],
    )
    .manifest("[[test]]\nname = 'plain'\nharness = false")
    .file("tests/plain.rs", "fn main() {}")
    .file("tests/t.rs", "#[test] fn a() {} #[test] #[ignore = 'x'] fn b() {}".replace('\'', "\""));
    for flags in ["", "--doctests rustdoc"] {
        let first = project.cached(flags).exits(0);
        let mut again = project.ztrial(&format!("--cache --reporter json {flags}"));
        let again = Run::of(again.env("ZTRIAL_LOG", "debug"))
            .ran(&[])
            .says("4 passed, 2 skipped (4 cached)");
        let as_at_first: Vec<_> =
            again.rows().into_iter().map(|row| row.with_cached(false)).collect();
        assert_eq!(
            as_at_first,
            first.rows().into_iter().map(|row| row.with_cached(false)).collect::<Vec<_>>()
        );
        assert!(again.rows().iter().all(|row| row.is_cached() == (row.status() == Status::Passed)));
        let started: Vec<&str> =
            again.stderr.lines().filter(|line| line.starts_with("debug: ")).collect();
        let is_ours = |line: &&str| line.contains("cargo ") || line.ends_with("test-guardian");
        assert!(started.len() == 3 && started.iter().all(is_ours), "{started:#?}");
    }
}

/// Runs the `suites` fixture, with the configuration and the cache in `own`.
fn in_suites(own: &Project, flags: &str) -> Command {
    let mut command = own.ztrial(&format!("--cache --locked --reporter json {flags}"));
    command.arg("--config").arg(own.path("ztrial.toml")).current_dir(fixture("projects/suites"));
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cached-suites"));
    command.env("ZTRIAL_CACHE_DIR", own.path(""));
    command
}

#[test]
fn ztrial_suites_and_libtest_mimic_are_reused_too_and_a_suite_keeps_its_one_process() {
    let own = Project::empty().file("ztrial.toml", "[[overrides]]\nmatch = 'saved'\ncache = false");
    let run = || Run::of(&mut in_suites(&own, "--test shop --test mimic")).exits(1);
    let (first, second) = (run(), run());
    assert_eq!(first.verdicts(), second.verdicts());
    for row in second.rows() {
        let is_kept = row.status() == Status::Passed && row.name() != "cart > is saved";
        assert_eq!(row.is_cached(), is_kept, "{row:?}");
    }
    Run::of(in_suites(&own, "--test shop").env("SUITE_LOG", own.path("log"))).exits(1);
    assert_eq!(own.read("log"), "open\nclose\n");
}

#[test]
fn a_harness_that_finds_its_tests_in_files_is_asked_again_when_those_change() {
    let harness = r#"fn main() {
        let args: Vec<String> = std::env::args().collect();
        if !args.iter().any(|arg| arg == "--list") {
            return println!("test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured");
        }
        for entry in std::fs::read_dir("cases").unwrap() {
            println!("{}: test", entry.unwrap().file_name().display());
        }
    }"#;
    let project = Project::with_tests(&[])
        .manifest("[[test]]\nname = 'cases'\nharness = false")
        .file("ztrial.toml", "harnesses.'app::cases' = 'libtest-mimic'")
        .file("tests/cases.rs", harness)
        .file("cases/one", "");
    project.cached("--test cases").exits(0).ran(&["one"]);
    project.write("cases/two", "");
    project.cached("--test cases").exits(0).ran(&["two"]);
}

#[test]
fn a_reused_row_says_so_in_each_report_and_keeps_its_duration_and_artifacts() {
    let project = Project::with_tests(&[(
        "shoots",
        r##"let root = env::var("ZTRIAL_ARTIFACTS").unwrap();
        fs::create_dir_all(format!("{root}/shots")).unwrap();
        fs::write(format!("{root}/shots/page.png"), "picture").unwrap();
        let log = fs::metadata(env::var("ZTRIAL_LIBTEST_LOG").unwrap()).unwrap().len();
        let head = format!(r#""version":1,"pid":{},"logLength":{log}"#, std::process::id());
        let artifact = r#"{"type":"screenshot","path":"shots/page.png"}"#;
        let event = format!("{{{head},\"event\":\"artifact\",\"artifact\":{artifact}}}\n");
        append(&env::var("ZTRIAL_EVENTS").unwrap(), &event);
        std::thread::sleep(std::time::Duration::from_secs(1));"##,
    )]);
    let first = project.cached("--export json --out first").exits(0).row("shoots");
    assert!(first.artifacts().len() == 1 && first.duration().get() > 0.0, "{first:?}");
    project.shell("rm -r first");
    let run = project.cached("-v --export json,junit,tap,markdown,html --out second");
    assert_eq!(run.row("shoots"), first.with_cached(true));
    run.says("Reusing the results of 1 test").says("s, cached)").says("1 passed (1 cached)");
    assert_eq!(project.read("second/shots/page.png"), "picture");
    for (extension, text) in [
        ("results.json", r#""cached": true"#),
        ("junit.xml", r#"<property name="cached" value="true"/>"#),
        ("tap", "ok 1 - shoots # cached"),
        ("summary.md", "s, cached)"),
        ("summary.md", "1 test passed; 1 cached"),
        ("results.html", ">cached</mark>"),
    ] {
        assert_holds(&project.read(&format!("second/ztrial.{extension}")), text);
    }
    assert_holds(&project.run("--cache").stdout, "0 unavailable; 1 cached");
    project.run("report second/ztrial.results.json --export tap --out third").exits(0);
    assert_holds(&project.read("third/ztrial.tap"), "# cached");
}

#[test]
fn explain_names_what_changed_and_lists_the_inputs() {
    let project = Project::with_tests(&[
        ("reads", r#"read("data"); let _ = fs::read("absent");"#),
        ("reads_not", ""),
    ]);
    project.write("data", "1");
    assert_eq!(
        project.explain("reads").trim_end(),
        "app reads would run:\n  no result of it is kept"
    );
    project.cached("").exits(0);
    let reused = project.explain("reads");
    assert_holds(&reused, "app reads is cached, and would be reused\n");
    assert_holds(&reused, "Inputs in the project:\n  missing   ./absent\n  file      ./data\n");
    assert_holds(&reused, "  program   ./target/debug/deps/app-");
    assert_eq!(project.explain("read").matches("would be reused").count(), 2);

    let with_variable = Run::of(project.ztrial("cache explain reads").env("MODE", "s3cr3t")).stdout;
    assert_holds(&with_variable, "would run:\n  the variable MODE is now set\n");
    project.shell("echo 2 > data; touch absent");
    assert_holds(
        &project.explain("reads"),
        "would run:\n  ./absent now exists\n  ./data has changed\n",
    );
    project.write("src/lib.rs", &(project.read("src/lib.rs") + "#[test] fn new() {}"));
    assert_holds(&project.explain("reads"), "would run:\n  the binary ./target/debug/deps/app-");
    project.run("cache explain nothing").exits(2).says("no test matches");
    project.run("cache explain").exits(2).says("<NAME>");
}

#[test]
fn failed_runs_the_red_tests_and_keeps_their_passes() {
    let project = Project::with_tests(&[("a", ""), ("b", r#"read("data");"#)]);
    project.cached("").exits(1);
    project.write("data", "");
    project.cached("--failed").exits(0).has(&["b: passed"]).ran(&["b"]);
    project.cached("").exits(0).ran(&[]);
}

#[test]
fn the_word_cache_alone_is_still_a_filter() {
    let project = Project::with_tests(&[("cache_hit", ""), ("other", "")]);
    project.run("cache --reporter json").exits(0).has(&["cache_hit: passed"]);
}

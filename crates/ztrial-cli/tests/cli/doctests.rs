//! A doctest is a test like any other.

use crate::project::{Project, Run, fixture};
use crate::runners::Runner;

/// Each of `tests` is an item's name, and the attributes and the one line of its doctest.
pub(crate) fn documented(edition: &str, tests: &[(&str, &str, &str)]) -> Project {
    let item = |(name, attribute, code): &(&str, &str, &str)| {
        format!("/// ```{attribute}\n/// {code}\n/// ```\npub fn {name}() {{}}\n")
    };
    Project::new(&tests.iter().map(item).collect::<String>())
        .manifest(&format!("edition = '{edition}'"))
}

#[test]
fn verdicts_match_cargo_and_failures_have_their_text() {
    for (edition, mode) in
        [("2021", "bundle"), ("2024", "bundle"), ("2021", "rustdoc"), ("2024", "rustdoc")]
    {
        let project = documented(
            edition,
            &[
                ("fails", "", r#"assert!(false, "not so");"#),
                ("passes", "", "app::passes();"),
                ("panics", "should_panic", "panic!();"),
                ("refused", "compile_fail", "let _: u8 = ();"),
                ("unrun", "no_run", "loop {}"),
                ("skipped", "ignore", "not rust"),
                ("broken", "standalone_crate", "let _: u8 = ();"),
            ],
        )
        .file("ztrial.toml", format!("doctests = '{mode}'"));
        let run = project.json("").exits(1).says("error[E0308]");
        let by_cargo = Run::of(project.command("cargo").args(["test", "--doc"])).cargo_verdicts();
        assert_eq!((run.verdicts(), 7), (by_cargo.clone(), by_cargo.len()));
        assert!(!run.stderr.contains("hint:"), "{}", run.stderr);
        let row = run.row("src/lib.rs - fails (line 1)");
        assert_eq!(row.suite(), Some("app::doc"));
        assert_eq!(row.error().unwrap().message(), "not so");
        assert_eq!(row.location().unwrap().to_string(), "src/lib.rs:1");

        let selected = project.json("-q --exact 'src/lib.rs - passes (line 5)'").exits(0);
        selected.has(&["src/lib.rs - passes (line 5): passed"]);
        project.run("--no-doc").exits(2).says("no tests were found");
    }
}

#[test]
fn a_doctest_that_hangs_fails_alone() {
    let hang = "loop { std::thread::park() }";
    let project = documented("2024", &[("a", "", hang), ("b", "", hang), ("c", "", "app::c();")]);
    let rows = [
        "src/lib.rs - a (line 1): failed (timeout)",
        "src/lib.rs - b (line 5): failed (timeout)",
        "src/lib.rs - c (line 9): passed",
    ];
    std::thread::scope(|threads| {
        for flags in ["-j2", "-j2 --doctests rustdoc", "-j3 --doctests rustdoc"] {
            let (project, rows) = (&project, &rows);
            threads
                .spawn(move || project.json(&format!("--timeout 3000 {flags}")).exits(1).has(rows));
        }
    });
}

#[test]
fn a_failed_doctest_is_retried() {
    let flaky = r#"assert!(std::fs::File::create_new("seen").is_err());"#;
    let once = r#"std::fs::File::create_new("once").unwrap();"#;
    for mode in ["bundle", "rustdoc"] {
        let run = documented("2024", &[("flaky", "", flaky), ("once", "", once)])
            .json(&format!("--retries 1 --doctests {mode}"))
            .exits(0);
        assert_eq!(run.rows().iter().map(|row| row.attempts()).collect::<Vec<_>>(), [2, 1]);
    }
}

#[test]
fn doctests_that_rustdoc_merges_behind_a_runner_may_print_and_hide_no_failure() {
    let echo = r#"std::process::Command::new("echo").arg("hello").status().unwrap();"#;
    let tests = [("a", "", echo), ("b", "", "std::process::exit(0);"), ("c", "", "panic!();")];
    let project = documented("2024", &tests).behind(Runner::Wrapper);
    project.json("--doc -j1 --doctests rustdoc").exits(1).has(&[
        "src/lib.rs - a (line 1): passed",
        "src/lib.rs - b (line 5): failed (exited with code 0)",
        "src/lib.rs - c (line 9): failed",
    ]);
}

#[test]
fn each_has_its_own_output_duration_and_limit() {
    let nap = "std::thread::sleep(std::time::Duration::from_millis(400));";
    let project = documented(
        "2021",
        &[
            ("a", "", r#"print!("from a");"#),
            ("b", "", nap),
            ("c", "", &format!("loop {{ {nap} }}")),
        ],
    )
    .file("ztrial.toml", "[[overrides]]\nmatch = '- c '\ntimeoutMs = 500");
    let run = project.json("--show-output").exits(1).has(&[
        "src/lib.rs - a (line 1): passed",
        "src/lib.rs - b (line 5): passed",
        "src/lib.rs - c (line 9): failed (timeout)",
    ]);
    let rows = run.rows();
    assert_eq!((rows[0].output(), rows[1].output()), (Some("from a"), None));
    assert!(rows[1].duration() >= std::time::Duration::from_millis(400).into());
    assert_eq!(rows[1].location().unwrap().to_string(), "src/lib.rs:5");
}

#[test]
fn only_what_is_selected_runs() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let codes = names.map(|name| format!(r#"std::fs::File::create_new("{name}").unwrap();"#));
    let doctests: Vec<_> =
        names.iter().zip(&codes).map(|(name, code)| (*name, "", &**code)).collect();
    let project = documented("2024", &doctests);
    project.json("--exact 'src/lib.rs - a (line 1)'").exits(0);
    assert!(!project.path("b").exists());
    std::fs::remove_file(project.path("a")).unwrap();

    let sizes =
        ["1/2", "2/2"].map(|shard| project.json(&format!("--shard {shard}")).exits(0).rows().len());
    assert!(sizes[0] > 0 && sizes[1] > 0 && sizes[0] + sizes[1] == names.len(), "{sizes:?}");
}

#[test]
fn shards_that_ran_doctests_in_different_ways_are_not_merged() {
    let project = documented("2021", &[("a", "", ""), ("b", "", "")]);
    let shard = |flags: &str| project.json(flags).exits(0).stdout;
    let [first, second, other] =
        ["--shard 1/2", "--shard 2/2", "--shard 2/2 --doctests rustdoc"].map(shard);
    let project = project.file("1.json", first).file("2.json", second).file("other.json", other);
    project.run("report --reporter json 1.json 2.json").exits(0);
    project.run("report --reporter json 1.json other.json").exits(2).says("SHARD_MISMATCH");
}

#[test]
fn those_of_a_group_take_turns() {
    let turn = r#"std::fs::create_dir("turn").unwrap(); std::thread::sleep(std::time::Duration::from_millis(50)); std::fs::remove_dir("turn").unwrap();"#;
    documented("2021", &["a", "b", "c", "d"].map(|name| (name, "", turn)))
        .file(
            "ztrial.toml",
            "groups.one.maxConcurrent = 1\n[[overrides]]\nsuite = 'app::doc'\ngroup = 'one'",
        )
        .run("-j4")
        .exits(0);
}

#[test]
fn an_ignored_one_really_runs_when_asked_for() {
    for edition in ["2021", "2024"] {
        let doctests = [
            ("a", "ignore", "panic!();"),
            ("b", "ignore", "not rust"),
            ("c", "ignore", ""),
            ("d", "", ""),
        ];
        documented(edition, &doctests).json("--ignored").exits(1).has(&[
            "src/lib.rs - a (line 1): failed",
            "src/lib.rs - b (line 5): failed",
            "src/lib.rs - c (line 9): passed",
        ]);
    }
}

#[test]
fn an_ignored_one_that_rustdoc_does_not_run_is_no_pass() {
    let project = documented("2024", &[("a", "ignore", "panic!();"), ("b", "", "")]);
    for flag in ["--ignored", "--include-ignored"] {
        project.run(&format!("--doctests rustdoc {flag}")).exits(2).says("without running it");
    }
}

#[test]
fn a_failure_is_shown_though_the_second_run_trips_over_the_first() {
    let code = r#"std::fs::File::create_new("left").unwrap(); panic!("the cause");"#;
    let project = documented("2021", &[("a", "", code), ("b", "", "")]);
    project.run("--doc").exits(1).says("AlreadyExists").says("the cause");
}

#[test]
fn one_that_should_panic_and_does_runs_once() {
    let code = r#"if std::fs::File::create_new("ran").is_ok() { std::process::abort() }"#;
    for runner in [Runner::None, Runner::Wrapper] {
        let project = documented("2021", &[("a", "should_panic", code), ("b", "", "")]);
        project.behind(runner).run("--doc").exits(0);
    }
}

#[test]
fn the_run_of_its_own_does_not_hide_a_flaky_one() {
    let fails_when = |condition: &str| {
        format!(
            "let runs = std::fs::read(NAME).unwrap_or_default().len(); \
             std::fs::write(NAME, vec![0; runs + 1]).unwrap(); assert!(!({condition}));"
        )
    };
    let once = fails_when("runs == 0").replace("NAME", "\"once\"");
    let mostly = fails_when("runs % 3 != 1").replace("NAME", "\"mostly\"");
    let bundled = r#"assert!(std::env::var("ZTRIAL_DOCTEST").is_err());"#;
    let project = documented("2021", &[("a", "", &once), ("b", "", &mostly), ("c", "", bundled)]);
    let run = project.json("--doc").exits(1).has(&[
        "src/lib.rs - a (line 1): failed (flaky)",
        "src/lib.rs - b (line 5): failed (flaky)",
        "src/lib.rs - c (line 9): passed",
    ]);
    let rows = run.rows();
    assert_eq!(rows.iter().map(|row| row.is_flaky()).collect::<Vec<_>>(), [true, true, false]);
    assert!(rows[0].output().unwrap().contains("panicked at src/lib.rs:2:"), "{rows:?}");
}

#[test]
fn they_can_be_chosen_beside_other_targets() {
    let project = documented("2021", &[("a", "", "")]).file("examples/e.rs", "#[test] fn e() {}");
    let both = ["e: passed", "src/lib.rs - a (line 1): passed"];
    project.json("--all-targets").exits(0).has(&both[..1]);
    let project = Runner::ALL.into_iter().fold(project, |project, runner| {
        let project = project.behind(runner);
        project.json("--all-targets --doc").exits(0).has(&both);
        project
    });
    project.json("--example e --doc").exits(0).has(&both);

    std::fs::remove_file(project.path("src/lib.rs")).unwrap();
    project
        .file("src/main.rs", "fn main() {}")
        .json("--all-targets --doc")
        .exits(0)
        .has(&both[..1]);
}

#[test]
fn one_can_skip_itself_or_be_unavailable() {
    let core = fixture("../crates/ztrial-core");
    let mut project = documented(
        "2021",
        &[
            ("a", "", r#"ztrial_core::skip!("no GPU");"#),
            ("b", "", r#"ztrial_core::unavailable!("the bank");"#),
            ("c", "standalone_crate", r#"ztrial_core::skip!("not today");"#),
        ],
    )
    .manifest(&format!(
        "[dev-dependencies]\nztrial-core.path = {core:?}\n[profile.dev]\ndebug = false"
    ))
    .file("Cargo.lock", std::fs::read(fixture("projects/suites/Cargo.lock")).unwrap());
    // The fixture of suites builds the same dependencies there.
    let shared_build = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("suites");
    for runner in [Runner::None, Runner::Wrapper] {
        project = project.behind(runner);
        let mut ztrial = project.ztrial("run --doc --reporter json");
        Run::of(ztrial.env("CARGO_BUILD_BUILD_DIR", &shared_build)).exits(2).has(&[
            "src/lib.rs - a (line 1): skipped (no GPU)",
            "src/lib.rs - b (line 5): environment-unavailable (the bank)",
            "src/lib.rs - c (line 9): skipped (not today)",
        ]);
    }
}

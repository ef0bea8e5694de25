//! Each doctest gets a row, in both of rustdoc's modes.

use crate::project::{Project, Run};
use crate::runners::Runner;

fn documented(edition: &str, tests: &[(&str, &str, &str)]) -> Project {
    let item = |(name, attribute, code): &(&str, &str, &str)| {
        format!("/// ```{attribute}\n/// {code}\n/// ```\npub fn {name}() {{}}\n")
    };
    Project::new(&tests.iter().map(item).collect::<String>())
        .manifest(&format!("edition = '{edition}'"))
}

#[test]
fn verdicts_match_cargo_and_failures_have_their_text() {
    for edition in ["2021", "2024"] {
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
        );
        let run = project.json("").exits(1).says("error[E0308]");
        let by_cargo = Run::of(project.command("cargo").args(["test", "--doc"])).cargo_verdicts();
        assert_eq!((run.verdicts(), 7), (by_cargo.clone(), by_cargo.len()));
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
        for jobs in [2, 3] {
            let (project, rows) = (&project, &rows);
            threads.spawn(move || {
                project.json(&format!("--timeout 3000 -j{jobs}")).exits(1).has(rows)
            });
        }
    });
}

#[test]
fn a_failed_doctest_is_retried() {
    let flaky = r#"assert!(std::fs::File::create_new("seen").is_err());"#;
    let once = r#"std::fs::File::create_new("once").unwrap();"#;
    let run = documented("2024", &[("flaky", "", flaky), ("once", "", once)])
        .json("--retries 1")
        .exits(0);
    assert_eq!(run.rows().iter().map(|row| row.attempts()).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn merged_doctests_behind_a_runner_may_print_and_hide_no_failure() {
    let echo = r#"std::process::Command::new("echo").arg("hello").status().unwrap();"#;
    let tests = [("a", "", echo), ("b", "", "std::process::exit(0);"), ("c", "", "panic!();")];
    let project = documented("2024", &tests).behind(Runner::Wrapper);
    project.json("--doc -j1").exits(1).has(&[
        "src/lib.rs - a (line 1): passed",
        "src/lib.rs - b (line 5): failed (exited with code 0)",
        "src/lib.rs - c (line 9): failed",
    ]);
}

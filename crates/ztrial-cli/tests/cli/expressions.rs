//! Filter expressions: on the command line, in overrides and as the default filter.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::project::{Project, Run};

const TESTS: &str = "
    #[test] fn add() {} #[test] fn add_more() {} #[test] fn größe() {}
    #[test] #[ignore] fn slow_add() {}
    #[cfg(test)] mod db { #[test] fn migrate() {} #[test] fn add() {} }";

const CONFIGURATION: &str = "
    [profile.default]
    default-filter = 'not (test(more) & package(core-*))'
    [test-groups]
    serial = { max-threads = 1 }
    [[profile.default.overrides]]
    filter = 'test(/^db::/) - kind(test)'
    test-group = 'serial'";

/// `app` reaches `core-b` only through a package outside the workspace, and `macros` only on Windows.
fn workspace() -> Project {
    let app = "
        [dependencies]
        outside.path = '../../outside'
        [target.'cfg(windows)'.dependencies]
        macros.path = '../macros'
        [[example]]
        name = 'demo'
        test = true";
    Project::empty()
        .member("core-a", "[dev-dependencies]\ntools.path = '../tools'", TESTS)
        .member("core-b", "[dependencies]\ncore-a = { path = '../core-a', optional = true }", TESTS)
        .member("tools", "[build-dependencies]\nmacros.path = '../macros'", TESTS)
        .member("macros", "[lib]\nproc-macro = true", TESTS)
        .member("app", app, TESTS)
        .file(
            "Cargo.toml",
            "[workspace]\nresolver = '3'\nmembers = ['crates/*']\nexclude = ['outside']",
        )
        .file(
            "outside/Cargo.toml",
            "[package]\nname = 'outside'\n[dependencies]\ncore-b.path = '../crates/core-b'",
        )
        .file("outside/src/lib.rs", "")
        .file("crates/app/src/main.rs", format!("fn main() {{}} {TESTS}"))
        .file("crates/app/examples/demo.rs", format!("fn main() {{}} {TESTS}"))
        .file("crates/app/tests/api.rs", TESTS)
        .file("crates/core-a/tests/api.rs", TESTS)
        .file(".config/nextest.toml", CONFIGURATION)
}

fn predicate(random: &mut Rng) -> String {
    let packages =
        ["app", "core-a", "=core-b", "core-*", "~oo", "/^(app|mac)/", r"#{app\,tools}", "macros"];
    let (name, matchers): (&str, &[&str]) = match random.u8(..14) {
        0..3 => (
            "test",
            &[
                "add",
                "=add",
                "~db::",
                "/^a/",
                r"/^\w{5}$/",
                "#*_*",
                "#db::[a-l]*",
                r"\u{f6}",
                " add",
                "add ",
            ],
        ),
        3 => ("package", &packages),
        4 | 5 => ("deps", &packages),
        6 | 7 => ("rdeps", &packages),
        8 => ("kind", &["lib", "test", "bin", "example", "proc-macro", "bench", "~e", "#*i*"]),
        9 => ("binary", &["api", "app", "core_?", "=demo", "/o/"]),
        10 => (
            "binary_id",
            &["app", "app::api", "app::bin/app", r"app::example\/demo", "*::*", "core-a"],
        ),
        11 => ("platform", &["host", " target "]),
        12 => ("group", &["serial", "@global", "s*"]),
        _ => (["all", "none", "default"][random.usize(..3)], &[""]),
    };
    format!("{name}({})", matchers[random.usize(..matchers.len())])
}

/// Parentheses are rare, so that precedence decides.
fn expression(random: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return predicate(random);
    }
    let left = expression(random, depth - 1);
    match random.u8(..10) {
        0 => format!("not {left}"),
        1 => format!("!({left})"),
        2 => format!("( {left} )"),
        _ => {
            let operators = [" & ", " and ", "&", " - ", "-", " | ", " + ", "\n  or ", "|"];
            let operator = operators[random.usize(..operators.len())];
            format!("{left}{operator}{}", expression(random, depth - 1))
        }
    }
}

type Listed = BTreeSet<(String, String)>;

fn by_nextest(project: &Project, args: &[String]) -> Listed {
    let mut nextest = project.command("cargo");
    nextest.args("nextest list --workspace --run-ignored all --message-format json".split(' '));
    let list: Value = serde_json::from_str(&Run::of(nextest.args(args)).exits(0).stdout).unwrap();
    let mut listed = Listed::new();
    for (id, suite) in list["rust-suites"].as_object().unwrap() {
        let tests = suite["testcases"].as_object().unwrap().iter();
        for (name, _) in tests.filter(|(_, test)| test["filter-match"]["status"] == "matches") {
            listed.insert((id.replace("bin/", "").replace("example/", ""), name.clone()));
        }
    }
    listed
}

fn by_ztrial(project: &Project, args: &[String]) -> Listed {
    let mut ztrial = project.ztrial("list --workspace --no-tests pass");
    let text = Run::of(ztrial.args(args)).exits(0).stdout;
    let suite_and_name = |line: &str| {
        let (suite, name) = line.trim_end_matches(" (ignored)").split_once(' ').unwrap();
        (suite.to_owned(), name.to_owned())
    };
    text.lines().map(suite_and_name).collect()
}

fn compare_with_nextest(seed: u64, rounds: usize) {
    let project = workspace();
    project.run("import nextest").exits(0);
    let mut random = Rng::with_seed(seed);
    let mut selections = BTreeSet::new();
    for _ in 0..rounds {
        let mut args = Vec::new();
        for _ in 0..[1, 1, 1, 2][random.usize(..4)] {
            let depth = random.u8(..4);
            args.extend(["-E".to_owned(), expression(&mut random, depth)]);
        }
        args.extend((random.u8(..4) == 0).then(|| "--ignore-default-filter".to_owned()));
        args.extend((random.u8(..8) == 0).then(|| "add".to_owned()));
        let expected = by_nextest(&project, &args);
        assert_eq!(by_ztrial(&project, &args), expected, "{args:?}");
        selections.insert(expected);
    }
    assert!(selections.len() > rounds / 4, "only {} selections differ", selections.len());
}

#[test]
fn random_expressions_select_what_nextest_selects() {
    compare_with_nextest(1, 60);
}

#[test]
#[ignore = "takes minutes; `cargo xtask verify --full` runs it"]
fn a_thousand_random_expressions_select_what_nextest_selects() {
    compare_with_nextest(2, 1000);
}

fn documented() -> Project {
    Project::new("/// ```\n/// app::add();\n/// ```\npub fn add() {}\n#[test] fn adds() {} #[test] fn other() {}")
        .file("tests/api.rs", "#[test] fn adds() {}")
}

#[test]
fn expressions_cover_doctests() {
    let project = documented();
    let listed = |filter: &str| project.run(&format!("list -E '{filter}'")).exits(0).stdout;
    let doctest = "app::doc src/lib.rs - add (line 1)\n";
    assert_eq!(listed("kind(doc)"), doctest);
    assert_eq!(listed("binary_id(app::doc)"), doctest);
    assert_eq!(listed(r"test(add (line 1\))"), doctest);
    assert_eq!(listed("test(add) & binary(app)"), format!("app adds\n{doctest}"));
    assert_eq!(listed("kind(lib) - test(add)"), "app other\n");
    project
        .json("-E 'not kind(lib)'")
        .exits(0)
        .has(&["adds: passed", "src/lib.rs - add (line 1): passed"]);
}

#[test]
fn a_target_that_an_expression_rules_out_is_not_started() {
    let project = documented()
        .manifest("[[test]]\nname = 'broken'\nharness = false")
        .file("tests/broken.rs", "fn main() { panic!() }")
        .file("ztrial.toml", "harnesses.'app::broken' = 'libtest'");
    project.json("-E 'test(adds)'").exits(1);
    project
        .json("-E 'test(adds) - binary(broken)'")
        .exits(0)
        .has(&["adds: passed", "adds: passed"]);
}

#[test]
fn what_fits_nothing_is_reported() {
    let project = documented();
    project.run("-E 'test(a) && all()'").exits(2).says("`&&` is written `&`, at column 9");
    project.run("-E 'test(nothing)'").exits(2).says("no test matches the filter");
    project
        .run("-E 'all() | package(ap)'")
        .exits(2)
        .says("no package of the workspace matches this, at column 9\n    all() | package(ap)\n            ^^^^^^^^^^^");
    for (filter, words) in [
        ("binary(apo)", "no binary"),
        ("binary_id(api)", "such an ID"),
        ("kind(tests)", "the kinds are"),
        ("group(db)", "no group"),
    ] {
        project.run(&format!("-E 'not {filter}'")).exits(2).says(words);
    }

    let project = project.file(
        "ztrial.toml",
        "overrides = [
            { filter = 'package(gone)', retries = 1 },
            { filter = 'test(renamed)', retries = 1 },
            { name = 'lost::*', retries = 1 },
            { filter = 'binary(api) & test(adds)', retries = 1 },
            { filter = 'test(on_windows)', platform = 'cfg(windows)', retries = 1 },
        ]",
    );
    let run =
        project.run("").exits(0).says("in the configuration, no package of the workspace matches");
    let run = run
        .says("the override for `test(renamed)` fits no test")
        .says("for `lost::*` fits no test");
    assert_eq!(run.stderr.matches("warning").count(), 3, "{}", run.stderr);
    // The tests that were not built may fit.
    project.run("--lib").exits(0).never_says("fits no test");
}

#[test]
fn the_default_filter_narrows_every_selection_and_says_so() {
    let project = documented().file("ztrial.toml", "defaultFilter = 'kind(lib) & test(adds)'");
    project.json("").exits(0).has(&["adds: passed"]).says("leaves out 1 test and 2 whole suites");
    project.json("other").exits(2).says("--ignore-default-filter");
    let outside = "--ignore-default-filter -E 'not default() & kind(lib)'";
    project.json(outside).exits(0).has(&["other: passed"]).never_says("leaves out");

    let for_here = "[[overrides]]\nplatform = 'cfg(unix)'\ndefaultFilter = 'test(other)'";
    let project = project.file("ztrial.toml", format!("defaultFilter = 'none()'\n{for_here}"));
    project.json("").exits(0).has(&["other: passed"]);
}

#[test]
fn a_default_filter_that_leaves_only_ignored_tests_is_not_green() {
    let project = Project::new("#[test] fn a() {} #[test] #[ignore] fn b() {}")
        .file("ztrial.toml", "defaultFilter = 'test(b)'");
    project.run("").exits(2).says("every test that matches the filter is ignored");
    project.run("--shard 1/2").exits(2);
}

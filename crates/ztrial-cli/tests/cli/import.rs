//! `ztrial import nextest`.

use std::collections::BTreeMap;

use crate::project::{Project, Run, fixture};

fn sample(name: &str) -> String {
    std::fs::read_to_string(fixture("nextest").join(name)).unwrap()
}

#[test]
fn each_key_is_carried_or_named_also_from_a_file_saved_on_windows() {
    let clean = sample("nextest.toml");
    for text in [format!("\u{feff}{}", clean.replace('\n', "  \r\n\r\n")), clean] {
        let project = Project::new("").file("elsewhere.toml", text);
        let run = project.run("import nextest elsewhere.toml").exits(0);
        assert_eq!(
            project.read("ztrial.toml"),
            sample("ztrial.toml").replace("0.1.0", env!("CARGO_PKG_VERSION"))
        );
        assert_eq!(run.stderr.matches("warning: not carried").count(), 6, "{}", run.stderr);
        run.says("`profile.nightly.slow-timeout.on-timeout`: a test that times out has not passed");
    }
}

#[test]
fn nothing_is_overwritten_unasked_and_a_wrong_file_writes_nothing() {
    let project =
        Project::new("#[test] fn a() {}").file(".config/nextest.toml", "[profile.ci]\nretries = 1");
    let hinted = project.run("").exits(0).says("hint: ztrial does not read .config/nextest.toml");
    assert_eq!(hinted.stderr.matches("nextest").count(), 2, "{}", hinted.stderr);
    project.run("-P ci").exits(2).says("`ztrial import nextest` makes one");

    let project = project.file("ztrial.toml", "# mine");
    project.run("").exits(0).never_says("nextest");
    project.run("import nextest").exits(2).says("only --overwrite replaces it");
    for (text, message) in [
        ("[profile.ci", "bad.toml:1:"),
        ("[profile.ci]\nslow-timeout = '1 while'", "`profile.ci.slow-timeout`: unknown time unit"),
        ("[profile.ci]\nretries = 'two'", "`profile.ci.retries`: invalid type"),
        ("[profile.ci]\ndefault-filter = 'tset(a)'", "`tset` is not a predicate"),
        ("[profile.ci]\ninherits = 'ci'", "it leads in a circle"),
        ("[[profile.ci.scripts]]\nfilter = 'all()'\nsetup = 'db'", "there is no script `db`"),
    ] {
        std::fs::write(project.path("bad.toml"), text).unwrap();
        project.run("import nextest --overwrite bad.toml").exits(2).says(message);
    }
    assert_eq!(project.read("ztrial.toml"), "# mine");
    project.run("import nextest --overwrite").exits(0);
    project.run("-P ci").exits(0);
    project.run("-E 'kind(doc)'").exits(2).says("`noDoc` in the configuration leaves out");
    Run::of(project.ztrial("").env_remove("NEXTEST").env("NEXTEST_RETRIES", "2"))
        .says("NEXTEST_RETRIES changes nothing here; use --retries");
    project
        .file("ztrial.config.json", "{}")
        .run("import nextest --overwrite")
        .exits(2)
        .says("only one such file");
}

const TESTS: &str = r#"
    /// ```
    /// panic!("nextest runs no doctest");
    /// ```
    pub fn attempt() -> usize {
        let file = format!("target/tries-{}", std::thread::current().name().unwrap());
        let tries = std::fs::read_to_string(&file).unwrap_or_default() + "x";
        std::fs::write(file, &tries).unwrap();
        tries.len()
    }
    #[cfg(test)] static ONCE: std::sync::OnceLock<()> = std::sync::OnceLock::new();
    #[test] fn alone_a() { ONCE.set(()).unwrap() }
    #[test] fn alone_b() { ONCE.set(()).unwrap() }
    #[test] fn db() { assert_eq!(std::env::var("DB").unwrap(), "second") }
    #[test] fn hangs() { loop { std::thread::park() } }
    #[test] fn heavy() { panic!() }
    #[test] fn leaks() { std::process::Command::new("sleep").arg("5").spawn().unwrap(); }
    #[test] fn second_try() { assert!(attempt() >= 2) }
    #[test] fn third_try() { assert!(attempt() >= 3) }
    #[test] fn fourth_try() { assert!(attempt() >= 4) }"#;

const NEXTEST_FILE: &str = r#"
    experimental = ["setup-scripts"]
    [scripts.setup.z-first]
    command = ["sh", "-c", "mkdir target/tries-first && echo DB=first >>$NEXTEST_ENV"]
    [scripts.setup.a-second]
    command = "sh -c 'echo DB=second >>$NEXTEST_ENV'"

    [profile.default]
    fail-fast = false
    junit.path = "junit.xml"
    leak-timeout = { period = "100ms", result = "fail" }
    [[profile.default.scripts]]
    filter = "test(=db)"
    setup = "a-second"
    [[profile.default.overrides]]
    filter = "test(hangs)"
    slow-timeout = { period = "100ms", terminate-after = 2 }
    retries = 0

    [profile.ci]
    default-filter = "not test(heavy)"
    retries = { count = 1, backoff = "fixed", delay = "10ms" }
    [[profile.ci.scripts]]
    platform = "cfg(unix)"
    setup = "z-first"
    [[profile.ci.scripts]]
    filter = "test(=db)"
    setup = "z-first"
    [[profile.ci.overrides]]
    filter = "test(third)"
    retries = 2

    [profile.child]
    inherits = "ci"
"#;

/// By name, whether each test of a JUnit report has passed.
fn passes_in(project: &Project, file: &str) -> BTreeMap<String, bool> {
    let text = project.read(file);
    let report = roxmltree::Document::parse(&text).unwrap();
    let tests = report.descendants().filter(|node| node.attribute("classname") == Some("app"));
    let verdict = |test: roxmltree::Node<'_, '_>| {
        let has_failed =
            test.children().any(|child| ["failure", "error"].contains(&child.tag_name().name()));
        (test.attribute("name").unwrap().to_owned(), !has_failed)
    };
    tests.map(verdict).collect()
}

#[test]
fn each_profile_gives_nextests_verdicts_in_nextests_report_file() {
    let project = Project::new(TESTS).file(".config/nextest.toml", NEXTEST_FILE);
    project.run("import nextest").exits(0).never_says("not carried");
    for (profile, passes) in [("default", 3), ("ci", 5), ("child", 4)] {
        let report = format!("target/nextest/{profile}/junit.xml");
        Run::of(project.command("cargo").args(["nextest", "run", "-P", profile])).exits(100);
        let expected = passes_in(&project, &report);
        assert_eq!(
            expected.values().filter(|&&has_passed| has_passed).count(),
            passes,
            "{expected:?}"
        );
        project.shell(&format!("rm -r target/tries-* {report}"));

        project.run(&format!("-P {profile}")).exits(1);
        assert_eq!(passes_in(&project, &report), expected, "{profile}");
        project.shell("rm -r target/tries-*");
    }
}

//! Profiles, and the keys that stand for flags.

use crate::project::{Project, Run};

const FAILING: &str =
    "#[test] fn a() { panic!(\"s3cr3t\") } #[test] fn b() { panic!() } #[test] fn c() { panic!() }";

fn attempts(run: Run) -> Vec<u32> {
    run.exits(1).rows().iter().map(|row| row.attempts()).collect()
}

#[test]
fn a_profile_is_laid_over_its_ancestors_and_the_rest_of_the_file() {
    let project = Project::new(FAILING).file(
        "ztrial.toml",
        "retries = 1
         overrides = [{ name = 'a', retries = 2 }, { name = 'b', retries = 3 }]
         [profiles.ci]
         retries = 4
         overrides = [{ name = 'a', retries = 5 }]
         [profiles.nightly]
         inherits = 'ci'
         overrides = [{ name = 'b', retries = 6 }]",
    );
    let under = |variable: &str, flags: &str| {
        let mut command = project.ztrial(&format!("--reporter json {flags}"));
        attempts(Run::of(command.env("ZTRIAL_PROFILE", variable)))
    };
    assert_eq!(under("", ""), [3, 4, 2]);
    assert_eq!(under("ci", ""), [6, 4, 5]);
    assert_eq!(under("ci", "-P nightly"), [6, 7, 5]);
    assert_eq!(under("ci", "-P default"), [3, 4, 2]);
    project
        .run("-P cj")
        .exits(2)
        .says("there is no profile `cj`; the profiles are `ci`, `nightly`");
    assert!(project.run("-P ci a").command_under("Rerun").contains("-P ci"));
    Project::new(FAILING).run("-P ci").exits(2).says("since there is no ztrial.toml");
}

#[test]
fn the_default_profile_holds_without_a_choice_and_either_way_to_stop_replaces_the_other() {
    let project = Project::new(FAILING).file(
        "ztrial.config.json",
        r#"{"jobs": 1, "profiles": {"default": {"maxFail": 2}, "all": {"bail": false}, "one": {"bail": true}}}"#,
    );
    let failures =
        |flags| project.json(flags).rows().iter().filter(|row| !row.status().is_green()).count();
    assert_eq!(["", "-P all", "-P one"].map(failures), [2, 3, 1]);
    assert_eq!(["--no-fail-fast", "--bail", "-P one --max-fail all"].map(failures), [3, 1, 3]);
}

#[test]
fn exports_and_disclosure_come_from_the_file() {
    let project = Project::new(FAILING).file(
        "ztrial.toml",
        "[profiles.bare]
         export = ['junit']
         [profiles.ci]
         export = ['junit', 'json']
         out = 'reports'
         name = 'nightly'
         includeErrors = true
         junitFile = 'ci/junit.xml'
         events = 'events.jsonl'",
    );
    project.run("-P bare").exits(1);
    assert!(!project.read("target/ztrial/ztrial.junit.xml").contains("s3cr3t"));
    // The second run is from a subdirectory, and replaces the files of the first.
    for directory in ["", "src"] {
        Run::of(project.ztrial("-P ci").current_dir(project.path(directory)))
            .exits(1)
            .never_says("error:");
    }
    for file in [
        "reports/nightly.junit.xml",
        "reports/nightly.results.json",
        "ci/junit.xml",
        "events.jsonl",
    ] {
        assert!(project.read(file).contains("s3cr3t"), "{file}");
    }
    project.run("-P ci --export csv").exits(1).says("reports/nightly.results.csv");
    project.run("-P ci --out mine").exits(1).says("Wrote mine/nightly.junit.xml");
    project.run("-P ci --out mine").says("only --overwrite replaces it");
}

#[test]
fn the_keys_for_selection_give_way_to_flags() {
    let project = Project::new(
        "/// ```\n/// ```\npub fn f() {}\n#[test] fn a() {} #[test] #[ignore] fn b() {}",
    )
    .file("ztrial.toml", "noDoc = true\nrunIgnored = 'only'\nrepeat = 2");
    project.json("").exits(0).has(&["b: passed (failed 0 of 2 runs (0%))"]);
    assert_eq!(project.json("-- --include-ignored").exits(0).rows().len(), 2);
    assert_eq!(project.json("--doc --run-ignored default").exits(0).rows().len(), 1);
}

#[test]
fn nextests_flags_are_taken_or_answered() {
    let project = Project::new("#[test] fn a() {} #[test] #[ignore] fn b() {}")
        .manifest("[profile.quick]\ninherits = 'dev'")
        .file("ztrial.toml", "profiles = { ci = {}, quick = {} }");
    let taken = "--cargo-profile quick --run-ignored all --partition hash:1/1 --test-threads num-cpus \
        --no-tests=auto --nff --flaky-result fail --status-level pass --final-status-level retry \
        --failure-output final --success-output never --hide-progress-bar --filterset 'all()'";
    project.json(taken).exits(0).has(&["a: passed", "b: passed"]).never_says("warning");
    assert!(project.path("target/quick").exists());
    project.json("-j -1 --stress-count 2 --max-fail 3:wait a").exits(0);

    project.run("--profile quick").exits(0).says("`-P quick` chooses the configuration's profile");
    Run::of(project.ztrial("").env("NEXTEST_PROFILE", "ci")).exits(0).says("set ZTRIAL_PROFILE=ci");
    for (flags, answer) in [
        ("--profile ci", "--profile chooses one of Cargo's, and -P one of ztrial's"),
        ("--config-file x.toml", "`ztrial import nextest FILE`"),
        ("--config build.jobs=1", "--cargo-config"),
        ("list --message-format=json", "use --reporter json"),
        ("--tracer strace", "use --wrapper"),
        ("-R latest", "use --failed"),
    ] {
        project.run(flags).exits(2).says(answer);
    }
}

#[test]
fn the_names_of_newer_commands_are_still_filters() {
    let project = Project::new("#[test] fn archive() {} #[test] fn import() {}");
    project.run("archive --reporter json").exits(0).has(&["archive: passed"]);
    project.run("import --reporter json").exits(0).has(&["import: passed"]);
}

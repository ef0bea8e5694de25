//! The configuration file, in both of its languages.

use crate::policy::{EXCLUSIVE, FLAKY, NOTE_PID, repeated, take_process_count};
use crate::project::{Project, fixture};

#[test]
fn the_version_1_samples_open_also_as_saved_on_windows() {
    let source =
        format!("#[test] fn shop_retried() {{ {FLAKY} }} #[test] fn other() {{ panic!() }}");
    for (sample, name) in
        [("config-v1.toml", "ztrial.toml"), ("config-v1.json", "ztrial.config.json")]
    {
        let clean = std::fs::read_to_string(fixture(&format!("formats/{sample}"))).unwrap();
        let mut project = Project::new(&source);
        for text in [format!("\u{feff}{}", clean.replace('\n', "  \r\n\r\n")), clean] {
            project = project.file(name, text);
            assert!(project.run("").exits(0).has(&["shop_retried: passed"]).rows()[0].is_flaky());
        }
        let (name, text) = (name.to_uppercase(), project.read(name).replace("60000", "60000.0"));
        project.file(&name, text).run(&format!("--config {name}")).exits(0);
    }
}

#[test]
fn a_mistake_gets_its_place_and_cause() {
    for (name, text, message) in [
        (
            "ztrial.toml",
            "bail = true\nretrys = 1",
            "ztrial.toml:2:1: unknown key `retrys`; the nearest known key is `retries`",
        ),
        (
            "ztrial.toml",
            "[[overrides]]\nname = 'é'\n  timeout_ms = 1",
            ":3:3: unknown key `timeout_ms`; the nearest known key is `timeoutMs`",
        ),
        (
            "ztrial.config.json",
            "{\n  \"bale\": true\n}",
            "ztrial.config.json:2:3: unknown key `bale`; the nearest known key is `bail`",
        ),
        (
            "ztrial.toml",
            "timeoutMs = 0",
            ":1:13: expected a whole number from 1 to 4294967295, or none",
        ),
        ("ztrial.toml", "priority = 101", ":1:12: expected a whole number from -100 to 100"),
        (
            "ztrial.toml",
            "\ndefaultFilter = 'test(a'",
            ":2:17: expected `)`, at column 7\n    test(a\n          ^",
        ),
        ("ztrial.toml", "defaultFilter = 'not default()'", "cannot refer to itself"),
        ("ztrial.toml", "[[overrides]]\nfilter = 'group(a)'", "`group` cannot stand here"),
        ("ztrial.toml", "[[overrides]]\nplatform = 'linux'", "`linux` is not a platform's triple"),
        ("ztrial.toml", "[[setup]]\nname = 'a'\ncommand = []", ":3:11: the command is empty"),
        ("ztrial.toml", "minVersion = '99.1'\nnew = 1", "it needs ztrial 99.1 or later"),
        ("ztrial.toml", "minVersion = 'new'", "not a version such as"),
        ("ztrial.toml", "[profiles.ci]\nretrys = 1", ":2:1: unknown key `retrys`"),
        ("ztrial.toml", "[profiles.a]\ninherits = 'a'", "the profile `a` inherits from itself"),
        ("ztrial.toml", "[profiles.a]\ninherits = 'b'", "there is no profile `b`"),
        ("ztrial.toml", "[groups.db]\nmaxConcurrent = 0", "a whole number above 0"),
        (
            "ztrial.toml",
            "[[overrides]]\nname = 'a'\ngroup = 'db'",
            "`db`, which is not in `groups`",
        ),
        ("ztrial.toml", "[[overrides]]\nretries = 1", "needs `match`, `name` or `suite`"),
        ("ztrial.toml", "version = 2\nnew = 1", "format version 2 is not supported"),
        ("ztrial.config.json", "{\"bail\": tru", "ztrial.config.json:1:"),
        ("ztrial.config.json", "[]", "a table of settings"),
        ("ztrial.toml", &"#".repeat(300_000), "larger than 256 KiB"),
    ] {
        Project::new("").file(name, text).run("").exits(2).says(message);
    }
    let both = Project::new("").file("ztrial.toml", "").file("ztrial.config.json", "{}");
    both.run("").exits(2).says("keep one");
    std::os::unix::fs::symlink("ztrial.toml", both.path("link.toml")).unwrap();
    both.run("--config link.toml").exits(2).says("not a symlink");
    both.run("--config Cargo.lock").exits(2).says("Cargo.lock");
}

#[test]
fn an_override_beats_a_flag_and_a_flag_beats_the_file() {
    let project = Project::new(
        "#[test] fn named() { panic!() } #[test] fn other() { panic!() }
         #[test] fn stuck() { loop { std::thread::park() } }",
    )
    .file(
        "ztrial.toml",
        "retries = 1\n[[overrides]]\nname = 'nam*'\nretries = 3\n\
         [[overrides]]\nmatch = 'tuck'\ntimeoutMs = 200\nretries = 0",
    );
    let attempts = |flags| {
        let run = project.json(flags).exits(1).says("limit of 200 ms");
        run.rows().iter().map(|row| row.attempts()).collect::<Vec<_>>()
    };
    assert_eq!(attempts(""), [4, 2, 1]);
    assert_eq!(attempts("--retries 2 --timeout 600000"), [4, 3, 1]);
}

#[test]
fn a_group_limits_its_tests_across_binaries() {
    let project =
        Project::new(&repeated(3, EXCLUSIVE)).file("tests/more.rs", repeated(3, EXCLUSIVE)).file(
            "ztrial.toml",
            "groups.file.maxConcurrent = 1\n[[overrides]]\nsuite = 'app*'\ngroup = 'file'",
        );
    project.json("-j4").exits(0);
    project.json("-j4 --isolate test").exits(0);
}

#[test]
fn an_override_gives_a_test_its_own_process() {
    let project = Project::new(&repeated(5, NOTE_PID))
        .file("ztrial.toml", "jobs = 1\n[[overrides]]\nname = 't2'\nisolate = 'test'");
    project.json("").exits(0);
    assert_eq!(take_process_count(&project), 2);
}

#[test]
fn root_and_files_are_relative_to_the_file_and_earlier_flags_stay() {
    let project = Project::empty()
        .file(
            "ci/ztrial.json",
            r#"{"root": "../code", "files": ["tests/**/a*.rs"], "reporter": "tap"}"#,
        )
        .file("code/Cargo.toml", "[package]\nname = 'app'\nedition = '2024'")
        .file("code/tests/api.rs", "#[test] fn chosen() {}")
        .file("code/tests/ui.rs", "#[test] fn other() {}");
    project.json("--config ci/ztrial.json").exits(0).has(&["chosen: passed"]);
    let tap = project.run("--config ci/ztrial.json").exits(0).stdout;
    assert_eq!(tap, "TAP version 13\n# app::api\nok 1 - chosen\n1..1\n");
}

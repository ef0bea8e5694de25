//! Set-up scripts and their teardowns.

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{MARKS, Project, Run, assert_ends, interrupt};

const NEEDS_URL: &str = r#"assert_eq!(std::env::var("DB_URL").unwrap(), "pg://db?a=b");"#;

/// The tests named `db_...` and the doctest need the script. `start` is the shell code that it ends with.
fn project(start: &str) -> Project {
    let source = format!(
        "/// ```\n/// {NEEDS_URL}\n/// ```\npub fn db_doc() {{}}
         {MARKS}
         #[test] fn db_one() {{ {NEEDS_URL} }} #[test] fn db_two() {{ {NEEDS_URL} }}
         #[test] fn plain() {{ assert!(std::env::var(\"DB_URL\").is_err()) }}
         #[test] #[ignore] fn db_waits() {{ mark(\"started\"); wait_for(\"never\") }}"
    );
    Project::new(&source)
        .script(
            "scripts/start",
            &format!(
                "#!/bin/sh\necho up >>.steps\necho 'DB_URL=pg://db?a=b' >>$ZTRIAL_ENV\n{start}"
            ),
        )
        .file(
            "ztrial.toml",
            "[[setup]]
             name = 'db'
             filter = 'test(db_)'
             command = ['scripts/start']
             teardown = \"sh -c 'echo down $DB_URL >>.steps'\"",
        )
}

const BOTH_STEPS: &str = "up\ndown pg://db?a=b\n";

#[test]
fn a_script_runs_once_and_only_its_tests_get_its_variables() {
    let project = project("");
    for flags in
        ["-j1", "-j4 --isolate test", "--repeat 3", "--cache", "--cache", "--doctests rustdoc"]
    {
        let run = Run::of(
            project.ztrial(&format!("--reporter json {flags}")).current_dir(project.path("src")),
        );
        let rows = run.exits(0).says("Setting up db").says("Tearing down db").rows();
        assert!(rows.iter().all(|row| !row.is_cached() || row.name() == "plain"), "{flags}");
        assert_eq!(project.read(".steps"), BOTH_STEPS, "{flags}");
        project.shell("rm .steps");
    }
    project
        .run("cache explain db_one")
        .exits(0)
        .stdout
        .find("because it has a set-up script")
        .unwrap();
    project.run("plain db_waits").exits(0);
    project.run("list").exits(0);
    assert!(!project.path(".steps").exists());
}

#[test]
fn a_script_that_fails_makes_only_its_tests_unavailable() {
    for (start, cause) in [
        ("echo no docker >/dev/stderr; exit 3", "set-up `db` exited with code 3"),
        ("echo no docker; sleep 1000", "set-up `db` timed out at its limit of 2000 ms"),
    ] {
        let project = project(start);
        project.shell("echo '\ntimeoutMs = 2000' >>ztrial.toml");
        project.json("--lib --bail").exits(2).says(cause).says("| no docker").has(&[
            "db_one: environment-unavailable (set-up `db` failed)",
            "db_two: environment-unavailable (set-up `db` failed)",
            "db_waits: skipped (declared-skip)",
            "plain: passed",
        ]);
        assert_eq!(project.read(".steps"), BOTH_STEPS);
        assert_eq!(project.json("--lib --failed").exits(2).rows().len(), 2);
    }
    project("echo s3cr3t >>$ZTRIAL_ENV").run("--lib").exits(2).says("line 2").never_says("s3cr3t");
    let missing = project("");
    missing.shell("rm scripts/start");
    missing.run("--lib").exits(2).says("scripts/start: No such file").never_says("Tearing down");
}

#[test]
fn a_server_that_a_script_leaves_lives_until_the_teardown_is_over() {
    let chatty = "(while echo logging; do echo alive >.alive; sleep 0.01; done) & echo $! >.server";
    let project = Project::new(&format!(
        "{MARKS} #[test] fn uses_it() {{ wait_for(\"alive\"); std::fs::remove_file(\".alive\").unwrap(); wait_for(\"alive\"); panic!() }}"
    ))
    .file(
        "ztrial.toml",
        format!(
            "[[setup]]\nname = 'server'\ncommand = ['sh', '-c', '{chatty}']\nteardown = ['sh', '-c', 'kill -0 $(cat .server)']"
        ),
    );
    project.json("").exits(1).has(&["uses_it: failed"]).never_says("LEAK");
    assert_ends(&project.await_line(".server"));
}

#[test]
fn teardown_follows_ctrl_c_and_a_second_one_ends_it() {
    let during_a_test = project("");
    let ztrial = during_a_test.start("--ignored");
    during_a_test.await_line(".started");
    interrupt(ztrial).exits(130);
    assert_eq!(during_a_test.read(".steps"), BOTH_STEPS);

    let during_the_script = project("echo >.started; sleep 1000");
    let ztrial = during_the_script.start("--reporter json db_one");
    during_the_script.await_line(".started");
    interrupt(ztrial).exits(130).has(&["db_one: environment-unavailable (cancelled)"]);
    assert_eq!(during_the_script.read(".steps"), BOTH_STEPS);

    let stuck = "[[setup]]\nname = 'a'\ncommand = 'true'\nteardown = ['sh', '-c', 'echo $$ >.stuck; sleep 1000']";
    let project = during_a_test.file("ztrial.toml", stuck);
    project.shell("rm .started");
    let ztrial = project.start("--ignored");
    project.await_line(".started");
    kill_process(Pid::from_child(&ztrial), Signal::INT).unwrap();
    let teardown = project.await_line(".stuck");
    interrupt(ztrial).exits(130);
    assert_ends(&teardown);
}

#[test]
fn scripts_run_in_order_and_a_teardown_that_fails_is_not_green() {
    let script = |name: &str, more: &str| {
        format!(
            "name = '{name}'
             command = ['sh', '-c', 'echo {name} $FIRST $WHO $ZTRIAL_PROFILE >>.steps; echo FIRST=1 >>$NEXTEST_ENV']
             teardown = ['sh', '-c', 'echo un{name} >>.steps; test {name} = a']\n{more}\n"
        )
    };
    let config = [
        ("setup", script("a", "")),
        ("setup", script("b", "")),
        ("setup", script("elsewhere", "platform = 'cfg(windows)'")),
        ("profiles.ci.setup", script("b", "env.WHO = 'me'")),
    ];
    let project = Project::new("#[test] fn t() {}")
        .file("ztrial.toml", config.map(|(table, keys)| format!("[[{table}]]\n{keys}")).concat());
    project
        .json("-P ci")
        .exits(2)
        .has(&["t: passed", "(teardown `b`): environment-unavailable (teardown `b` failed)"]);
    assert_eq!(project.read(".steps"), "a ci\nb 1 me ci\nunb\nuna\n");
}

#[test]
fn a_binary_that_runs_whole_does_not_start_without_a_script_that_it_needs() {
    project("exit 3").json("--lib --isolate none").exits(2).has(&[
        "db_one: environment-unavailable (set-up `db` failed)",
        "db_two: environment-unavailable (set-up `db` failed)",
        "db_waits: skipped (declared-skip)",
        "plain: environment-unavailable (set-up `db` failed)",
    ]);
}

#[test]
fn a_script_gets_cargos_variables_but_none_of_a_package() {
    let script = "#!/bin/sh -eu\n\"$CARGO\" -V; echo $DECLARED ${CARGO_PKG_NAME:-none} >>.steps";
    let config = "[[setup]]
        name = 'built'
        filter = 'test(=a)'
        alsoFor = [{ filter = 'test(=b)', platform = 'cfg(unix)' }]
        command = 'script'
        relativeTo = 'target'";
    let project = Project::new("#[test] fn a() {} #[test] fn b() {} #[test] fn c() {}")
        .file(".cargo/config.toml", "env.DECLARED = 'declared'\nbuild.target-dir = 'out'")
        .script("out/script", script)
        .file("ztrial.toml", config);
    for filter in ["", "b", "c"] {
        let mut ztrial = project.ztrial(filter);
        Run::of(ztrial.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_PKG_NAME")).exits(0);
    }
    assert_eq!(project.read(".steps"), "declared none\n".repeat(2));
}

#[test]
fn a_script_that_is_slow_or_that_no_test_needs_is_named() {
    let config = "slowMs = 100
        [[setup]]\nname = 'slow'\ncommand = ['sh', '-c', 'until grep -q SLOW .log; do sleep 0.1; done']
        [[setup]]\nname = 'idle'\nfilter = 'test(typo)'\ncommand = 'false'";
    let project = Project::new("#[test] fn a() {}").file("ztrial.toml", config);
    Run::from(project.start("--no-doc").wait_with_output().unwrap()).exits(0);
    let log = project.read(".log");
    assert!(log.contains("SLOW set-up `slow` is still running"), "{log}");
    assert!(log.contains("`test(typo)` of set-up `idle` fits no test"), "{log}");
}

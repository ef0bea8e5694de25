//! Cargo decides what Cargo decides. Each way to set a tool or a flag gives what `cargo test` gives.

use std::fs;

use crate::project::{Project, Run};
use crate::runners::Runner;

/// Its tests write down the mark of the runner or the rustdoc that started them.
fn project() -> Project {
    let note = |file: &str| {
        format!(r#"std::fs::write("{file}", std::env::var("MARK").unwrap_or_default()).unwrap();"#)
    };
    Project::new(&format!(
        "//! ```\n//! {}\n//! ```\n#[test] fn unit() {{ {} }}",
        note("doctest.mark"),
        note("unit.mark")
    ))
    .manifest("edition = '2021'\n[lints.rust]\nunexpected_cfgs = 'allow'")
    .script("mark.sh", "#!/bin/sh\nexport MARK=\"$1\"; shift; exec \"$@\"\n")
    .script("my tools/mark.sh", "#!/bin/sh\nexport MARK=\"spaced $1\"; shift; exec \"$@\"\n")
    .script("doc.sh", "#!/bin/sh\nMARK=rustdoc exec rustdoc \"$@\"\n")
}

fn host(project: &Project) -> String {
    let about = Run::of(project.command("rustc").arg("-vV")).stdout;
    about.lines().find_map(|line| line.strip_prefix("host: ")).unwrap().to_owned()
}

/// One way to configure Cargo. `HOST` stands for the host's triple.
#[derive(Debug, Default)]
struct Case {
    config: &'static str,
    /// The text of `.cargo/other.toml`.
    other: &'static str,
    flagged: &'static [&'static str],
    variable: Option<(&'static str, &'static str)>,
    /// What the unit test and the doctest must see.
    marks: [&'static str; 2],
}

fn assert_same_as_cargo(cases: &[Case]) {
    let project = project();
    let host = host(&project);
    let spelled = |text: &str| text.replace("HOST", &host);
    let take_marks = || {
        ["unit.mark", "doctest.mark"].map(|file| {
            let mark = project.read(file);
            fs::remove_file(project.path(file)).unwrap();
            mark
        })
    };
    fs::create_dir(project.path(".cargo")).unwrap();
    for case in cases {
        fs::write(project.path(".cargo/config.toml"), spelled(case.config)).unwrap();
        fs::write(project.path(".cargo/other.toml"), spelled(case.other)).unwrap();
        let mut cargo = project.command("cargo");
        cargo.arg("test");
        for (mut command, flag) in [(cargo, "--config"), (project.ztrial("run"), "--cargo-config")]
        {
            for value in case.flagged {
                command.arg(flag).arg(spelled(value));
            }
            if let Some((name, value)) = case.variable {
                command.env(spelled(name).to_uppercase().replace('-', "_"), spelled(value));
            }
            let run = Run::of(&mut command);
            assert_eq!(run.code, Some(0), "{command:?} with {case:?}\n{}", run.stderr);
            assert_eq!(take_marks(), case.marks, "{command:?} with {case:?}");
        }
    }
}

const BY_CFG: &str = "[target.'cfg(special)']\nrunner = './mark.sh cfg'\n";

#[test]
fn a_runner_holds_exactly_when_cargo_says_that_its_cfg_does() {
    let marks = ["cfg"; 2];
    assert_same_as_cargo(&[
        Case { config: BY_CFG, ..Case::default() },
        Case {
            config: BY_CFG,
            variable: Some(("RUSTFLAGS", "--cfg special")),
            marks,
            ..Case::default()
        },
        Case {
            config: "build.rustflags = ['--cfg', 'special']\n[target.'cfg(special)']\nrunner = ['./mark.sh', 'cfg']",
            marks,
            ..Case::default()
        },
        Case {
            config: BY_CFG,
            flagged: &["target.HOST.rustflags='--cfg special'"],
            marks,
            ..Case::default()
        },
    ]);
}

#[test]
fn a_runner_is_found_wherever_it_is_set() {
    let in_a_file = "[target.HOST]\nrunner = ['./mark.sh', 'file']";
    assert_same_as_cargo(&[
        Case { config: in_a_file, marks: ["file"; 2], ..Case::default() },
        Case {
            config: in_a_file,
            variable: Some(("CARGO_TARGET_HOST_RUNNER", "./mark.sh variable")),
            marks: ["variable"; 2],
            ..Case::default()
        },
        Case {
            flagged: &["target.HOST.runner='./mark.sh flag'"],
            variable: Some(("CARGO_TARGET_HOST_RUNNER", "./mark.sh variable")),
            marks: ["flag"; 2],
            ..Case::default()
        },
        Case {
            flagged: &["target.'cfg(unix)'.runner=['my tools/mark.sh', \"it's\"]"],
            marks: ["spaced it's"; 2],
            ..Case::default()
        },
        Case {
            other: in_a_file,
            flagged: &[".cargo/other.toml"],
            marks: ["file"; 2],
            ..Case::default()
        },
        Case {
            config: "include = ['other.toml']",
            other: in_a_file,
            marks: ["file"; 2],
            ..Case::default()
        },
        Case { config: "[target.wasm32-wasip1]\nrunner = 'absent'", ..Case::default() },
    ]);
}

#[test]
fn a_platform_is_found_wherever_it_is_set() {
    let config = "[target.HOST]\nrunner = './mark.sh it'";
    let marks = ["it"; 2];
    assert_same_as_cargo(&[
        Case { config, flagged: &["build.target='HOST'"], marks, ..Case::default() },
        Case {
            config,
            variable: Some(("CARGO_BUILD_TARGET", "host-tuple")),
            marks,
            ..Case::default()
        },
        Case {
            config: "include = ['other.toml']",
            other: "build.target = ['HOST']",
            ..Case::default()
        },
    ]);
}

#[test]
fn rustdoc_is_found_wherever_it_is_set() {
    let (setting, marks) = ("build.rustdoc = './doc.sh'", ["", "rustdoc"]);
    assert_same_as_cargo(&[
        Case { config: setting, marks, ..Case::default() },
        Case { config: "include = ['other.toml']", other: setting, marks, ..Case::default() },
        Case { flagged: &["build.rustdoc='./doc.sh'"], marks, ..Case::default() },
        Case { variable: Some(("CARGO_BUILD_RUSTDOC", "./doc.sh")), marks, ..Case::default() },
        Case { config: setting, variable: Some(("RUSTDOC", "rustdoc")), ..Case::default() },
    ]);
}

#[test]
fn every_value_that_cargo_accepts_is_accepted() {
    assert_same_as_cargo(&[
        Case { config: "build.jobs = 'default'\nterm.verbose = true", ..Case::default() },
        Case {
            config: "term.quiet = true\n[target.HOST]\nrunner = './mark.sh q'",
            marks: ["q"; 2],
            ..Case::default()
        },
        Case {
            variable: Some(("RUSTDOCFLAGS", "--test-args --test-threads=1")),
            ..Case::default()
        },
        Case { variable: Some(("CARGO_BUILD_JOBS", "default")), ..Case::default() },
        Case {
            config: "[env]\nMARK = { value = 'env', force = true }",
            marks: ["env"; 2],
            ..Case::default()
        },
        Case {
            config: "build.rustdocflags = ['--test-runtool', 'env', '--test-runtool-arg', 'MARK=flags']",
            marks: ["", "flags"],
            ..Case::default()
        },
    ]);
}

#[test]
fn a_runner_does_not_turn_doctests_on() {
    let failing = "//! ```\n//! panic!();\n//! ```";
    let project = Project::new("//! ```\n//! assert!(true);\n//! ```")
        .manifest("[workspace]\nmembers = ['off']")
        .file("off/Cargo.toml", "[package]\nname = 'off'\nedition = '2021'\n[lib]\ndoctest = false")
        .file("off/src/lib.rs", failing)
        .behind(Runner::Wrapper);
    project.json("--workspace").exits(0).has(&["src/lib.rs - (line 1): passed"]);
}

#[test]
fn the_history_follows_cargos_directories() {
    let project = Project::new("#[test] fn a() { panic!() }")
        .file(".cargo/config.toml", "build.build-dir = 'objects'\ninclude = ['more.toml']")
        .file(".cargo/more.toml", "build.target-dir = 'out'");
    project.json("--lib").exits(1);
    project.json("--lib --cargo-config 'build.target-dir=\"flagged\"'").exits(1);
    for directory in ["out", "flagged"] {
        assert!(project.path(directory).join("ztrial/history.json").exists());
    }
    assert!(!project.path("target").exists());
}

#[test]
fn coverage_keeps_the_rustflags_that_cargo_would_use() {
    let project = Project::new("#[cfg(loom)]\n#[test]\nfn a() {}")
        .file(".cargo/config.toml", "build.build-dir = 'objects'\nbuild.jobs = 'default'");
    let run = project.json(r#"--coverage --cargo-config 'build.rustflags=["--cfg","loom"]'"#);
    run.exits(0).has(&["a: passed"]).says("1/1  src/lib.rs");
    assert!(!project.path("objects").exists());
}

#[test]
fn what_cargo_refuses_is_refused_in_its_words() {
    let two_runners = "[target.'cfg(unix)']\nrunner = 'a'\n[target.'cfg(all())']\nrunner = 'b'";
    let project = Project::new("#[test] fn a() {}");
    let run = project.run("-p absent").exits(2).says("did not match any packages");
    assert!(!run.says("Cargo refused").stderr.contains("the build failed"));
    project
        .file(".cargo/config.toml", two_runners)
        .run("")
        .exits(2)
        .says("several matching instances");
}

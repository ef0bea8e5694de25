//! The same tests as `cargo test`, in the same surroundings, under the same flags.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use crate::project::{Project, Run};

fn workspace() -> Project {
    let test = |name: &str| format!("#[test] fn {name}() {{}}\n");
    let package =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    Project::new(&format!(
        "/// ```\n/// app::f();\n/// ```\npub fn f() {{}}\n{}#[cfg(feature = \"extra\")] {}\
         #[cfg(not(debug_assertions))] {}",
        test("unit"),
        test("extra"),
        test("optimised")
    ))
    .manifest("[features]\nextra = []\n[workspace]\nmembers = ['other', 'macros']")
    .file("src/main.rs", test("binary") + "fn main() {}")
    .file("src/bin/outer.rs", test("namesake") + "fn main() {}")
    .file("tests/outer.rs", test("outer"))
    .file("examples/shown.rs", test("example") + "fn main() {}")
    .file("benches/timed.rs", test("bench"))
    .file("other/Cargo.toml", package("other"))
    .file("other/src/lib.rs", test("other"))
    .file("macros/Cargo.toml", package("macros") + "[lib]\nproc-macro = true")
    .file(
        "macros/src/lib.rs",
        "//! ```\n//! assert!(true);\n//! ```\n".to_owned() + &test("macros"),
    )
}

#[test]
fn selection_and_build_flags_choose_the_same_tests() {
    let project = workspace();
    for flags in [
        "",
        "--workspace",
        "--workspace --exclude app",
        "-p other --locked --offline --no-fail-fast",
        "--lib --features extra",
        "--lib --all-features --release",
        "--lib --profile release",
        "--test outer",
        "--tests",
        "--doc",
        "--all-targets",
        "--manifest-path other/Cargo.toml",
        "--workspace --target host-tuple",
        "-- --exact unit outer --skip outer --test-threads=1",
    ] {
        let by_cargo = Run::of(project.command("cargo").arg("test").args(flags.split_whitespace()));
        let expected = by_cargo.exits(0).cargo_verdicts();
        assert_eq!(project.json(flags).exits(0).verdicts(), expected, "with {flags:?}");
    }
}

#[test]
fn suites_are_named_after_their_package_and_target() {
    let project = workspace();
    assert_eq!(
        project.run("list").exits(0).stdout,
        "app unit\napp::app binary\napp::bin/outer namesake\napp::outer outer\n\
         app::doc src/lib.rs - f (line 1)\n"
    );
    assert_eq!(project.inside("other").run("-- --list").exits(0).stdout, "other other\n");
}

#[test]
fn tests_get_cargos_directory_and_environment() {
    let dump = |file: &str| {
        format!(
            r#"let mut all: Vec<_> = std::env::vars().collect(); all.push(("cwd".into(), format!("{{:?}}", std::env::current_dir()))); let text: String = all.iter().map(|(k, v)| format!("{{k}}={{v:?}}\n")).collect(); std::fs::write("{file}", text).unwrap();"#
        )
    };
    let project = Project::new(&format!("//! ```\n//! {}\n//! ```", dump("doctest.env")))
        .file("src/bin/my-tool.rs", "fn main() {}")
        .file("tests/dump.rs", format!("#[test] fn dump() {{ {} }}", dump("test.env")))
        .file("build.rs", r#"fn main() { println!("cargo::rustc-env=BUILT=yes\ncargo::rerun-if-changed=build.rs") }"#)
        .file(".cargo/config.toml", "[env]\nDATA = { value = 'data', relative = true }");
    let environments = || {
        ["test.env", "doctest.env"].map(|file| {
            let text = project.read(file);
            std::fs::remove_file(project.path(file)).unwrap();
            let pairs = text.lines().map(|line| line.split_once('=').unwrap());
            // Each runner has its own variables for telling a program which doctest to enter.
            let kept = pairs.filter(|(name, _)| {
                !name.starts_with("ZTRIAL_") && !name.starts_with("RUSTDOC_DOCTEST_")
            });
            kept.map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect::<BTreeMap<_, _>>()
        })
    };
    Run::of(project.command(env!("CARGO")).arg("test")).exits(0);
    let by_cargo = environments();
    assert!(
        ["BUILT", "DATA", "OUT_DIR", "CARGO_BIN_EXE_my-tool"]
            .iter()
            .all(|name| by_cargo[0].contains_key(*name))
    );
    let run = Run::of(project.ztrial("run").env("CARGO", env!("CARGO"))).exits(0);
    assert!(!run.stderr.contains("Compiling"), "a build was not reused:\n{}", run.stderr);
    for (ours, cargos) in environments().iter().zip(&by_cargo) {
        // Only names are shown, since values may be secrets of the machine.
        let differing =
            ours.keys().chain(cargos.keys()).filter(|&name| ours.get(name) != cargos.get(name));
        assert_eq!(differing.collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn the_users_target_runner_runs_every_test() {
    let project = Project::new(
        r#"//! ```
        //! assert_eq!(std::env::var("THROUGH").unwrap(), "a b");
        //! ```
        #[test] fn a() { assert_eq!(std::env::var("THROUGH").unwrap(), "a b") }
        #[test] fn b() { std::process::exit(0) }"#,
    )
    .file(".cargo/config.toml", "[target.'cfg(all())']\nrunner = ['./through.sh', 'a b']")
    .file("through.sh", "#!/bin/sh\nexport THROUGH=\"$1\"; shift; exec \"$@\"\n");
    std::fs::set_permissions(project.path("through.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let rows = ["a: passed", "b: failed (exited with code 0)", "src/lib.rs - (line 1): passed"];
    project.json("").exits(1).has(&rows);
}

#[test]
fn a_build_script_can_still_run_rustdoc() {
    let project = Project::new("#[test] fn a() { assert!(env!(\"SEEN\").starts_with(\"rustdoc \")) }").file(
        "build.rs",
        r#"fn main() {
            let output = std::process::Command::new(std::env::var("RUSTDOC").unwrap()).arg("-V").output();
            print!("cargo::rustc-env=SEEN={}", String::from_utf8(output.unwrap().stdout).unwrap());
        }"#,
    );
    project.json("").exits(0).has(&["a: passed"]);
}

#[test]
fn a_failed_build_exits_2_with_the_compilers_words() {
    let run = Project::new("#[test] fn a() { let _: u8 = \"\"; }").run("").exits(2);
    assert_eq!(run.says("error[E0308]: mismatched types").says("the build failed").stdout, "");
    Project::empty().run("").exits(2).says("could not find `Cargo.toml`");
}

#[test]
fn no_run_builds_and_runs_nothing() {
    let project = Project::new("#[test] fn a() { panic!() }");
    assert_eq!(project.run("--no-run").exits(0).says("Compiling app").stdout, "");
}

#[test]
fn it_works_as_a_cargo_subcommand_in_paths_with_spaces() {
    let project = Project::empty()
        .file("my app/Cargo.toml", "[package]\nname = 'app'\nedition = '2024'")
        .file("my app/src/lib.rs", "#[test] fn a() {}")
        .file("my tmp/keep", "");
    let installed = std::path::Path::new(env!("CARGO_BIN_EXE_cargo-ztrial")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), std::env::var("PATH").unwrap());
    let mut cargo = project.command("cargo");
    cargo
        .current_dir(project.path("my app"))
        .env("PATH", path)
        .env("TMPDIR", project.path("my tmp"));
    Run::of(cargo.args(["ztrial", "--reporter", "json"])).exits(0).has(&["a: passed"]);
}

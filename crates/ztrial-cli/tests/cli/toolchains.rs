//! The project's toolchain is not ours.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{Project, Run, ZTRIAL};
use crate::runners::Runner;

const LIBRARY: &str = r#"
/// ```
/// assert_eq!(my_app::one(), 1);
/// ```
/// ```
/// assert_eq!(my_app::one(), 2);
/// ```
/// ```compile_fail
/// let _: () = my_app::one();
/// ```
/// ```ignore
/// not rust
/// ```
pub fn one() -> u8 { 1 }
#[test] fn passes() {}
#[test] fn fails() { panic!("wrong") }
#[test] #[should_panic(expected = "right")] fn panics_wrongly() { panic!("wrong") }
#[test] #[ignore = "later"] fn waits() {}
"#;

/// Where `cargo xtask verify --setup --full` puts an older Rust.
fn installed(version: &str) -> PathBuf {
    let programs =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("../targets/rust-{version}/bin"));
    let hint = "`cargo xtask verify --setup --full` installs it";
    programs.canonicalize().unwrap_or_else(|_| panic!("Rust {version} is missing; {hint}"))
}

fn assert_cargos_verdicts(programs: &Path, version: &str) {
    let manifest = "[package]\nname = 'my-app'\nversion = '1.0.0'\nedition = '2021'";
    let mut project = Project::new(LIBRARY)
        .file("Cargo.toml", manifest)
        .file("src/main.rs", "fn main() {}")
        .file("tests/it.rs", "#[test] fn outer() { assert_eq!(my_app::one(), 1) }");
    let with_toolchain = |mut command: Command| {
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env_remove("CARGO").env_remove("LD_LIBRARY_PATH");
        Run::of(&mut command)
    };
    for runner in Runner::ALL {
        project = project.behind(runner);
        let cargo = |line: &str| {
            let mut command = project.command(programs.join("cargo").to_str().unwrap());
            command.args(line.split(' '));
            with_toolchain(command)
        };
        assert!(cargo("-V").stdout.starts_with(&format!("cargo {version}")));
        let expected = cargo("test --no-fail-fast").cargo_verdicts();
        assert_eq!(expected.len(), 9);
        for flags in ["", "--isolate none"] {
            let mut ztrial = project.command(ZTRIAL);
            ztrial.args(["--reporter", "json"]).args(flags.split_whitespace());
            let run = with_toolchain(ztrial).exits(1).says("src/lib.rs:16:");
            assert!(!run.stderr.contains("Compiling"), "it built again:\n{}", run.stderr);
            assert_eq!(run.verdicts(), expected, "{runner:?} {flags}");
        }
    }
}

#[test]
fn the_current_rust_gives_cargos_verdicts() {
    assert_cargos_verdicts(Path::new(env!("CARGO")).parent().unwrap(), "1.");
}

#[test]
#[ignore = "needs Rust 1.75; `cargo xtask verify --setup --full` runs it"]
fn rust_1_75_gives_cargos_verdicts() {
    assert_cargos_verdicts(&installed("1.75.0"), "1.75");
}

#[test]
#[ignore = "needs Rust 1.85; `cargo xtask verify --setup --full` runs it"]
fn rust_1_85_gives_cargos_verdicts() {
    assert_cargos_verdicts(&installed("1.85.1"), "1.85");
}

//! The cost of a test in a ztrial suite, beside its cost under libtest.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;

use super::Setting;
use super::runner::peer;
use super::timing::{at_most, medians};
use crate::shell::root;

const SUITE: &str = r#"ztrial_core::main!(|s| {
    let count: u32 = std::env::var("TESTS").unwrap().parse().unwrap();
    for n in 0..count {
        s.test(format!("t{n}"), |_| ());
    }
});
"#;

pub(super) fn empty_tests(setting: &Setting) -> Result<()> {
    write_project(&setting.directory.join("suite"))?;
    let (libtest, suite) = (build(setting, "libtest")?, build(setting, "suite")?);
    let suite_of = |count: &str| {
        let mut command = Command::new(&suite);
        command.env("TESTS", count);
        command
    };
    println!("\nsuite: empty tests in a debug build, medians of {} runs", setting.rounds);
    let [libtest, small, large] = medians(
        setting.rounds,
        [
            ("libtest, 10,000", Command::new(libtest)),
            ("ztrial suite, 10,000", suite_of("10000")),
            ("ztrial suite, 100,000", suite_of("100000")),
        ],
    )?;
    at_most("suite / libtest", small / libtest, 1.0);
    at_most("100,000 / 10,000", large / small, 12.0);
    Ok(())
}

fn write_project(directory: &Path) -> Result<()> {
    let core = root().join("crates/ztrial-core");
    let manifest = format!(
        "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n\
         [dev-dependencies]\nztrial-core = {{ path = {core:?} }}\n\
         [[test]]\nname = 'suite'\nharness = false\n"
    );
    let plain: String = (0..10_000).map(|n| format!("#[test]\nfn t{n}() {{}}\n")).collect();
    fs::create_dir_all(directory.join("tests"))?;
    fs::write(directory.join("Cargo.toml"), manifest)?;
    fs::write(directory.join("tests/suite.rs"), SUITE)?;
    Ok(fs::write(directory.join("tests/libtest.rs"), plain)?)
}

/// The path of the test's executable.
fn build(setting: &Setting, test: &str) -> Result<String> {
    let line =
        format!("cargo test --no-run --message-format json-render-diagnostics --test {test}");
    let output = peer(setting, "suite", &line).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`{line}` ended with {}", output.status);
    let executable = Message::parse_stream(&*output.stdout).find_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    Ok(executable.context("Cargo built no executable")?.into())
}

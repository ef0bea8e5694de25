//! The slow checks of `verify --full`.

use std::process::Command;

use anyhow::Result;
use cargo_metadata::Metadata;

use super::TEST;
use crate::programs::MACOS_TARGET;
use crate::shell::{command, published_packages, run};
use crate::{dist, installation, recipes, released};

/// Crates that came after the release, and so have no API to keep.
const UNRELEASED: [&str; 2] = ["ztrial-core-macros", "ztrial-engine"];

pub(super) fn check(workspace: &Metadata) -> Result<()> {
    lint_each_feature(workspace)?;
    check_for_macos()?;
    compare_with_the_release(workspace)?;
    run(&mut command(&format!("{TEST} --tests -- --ignored")))?;
    recipes::lint(workspace)?;
    installation::check(workspace)?;

    // The `dist` profile differs only in how much it optimises, and takes far longer to build.
    let archive = dist::make(workspace, None, "release")?;
    let unpacked = tempfile::tempdir()?;
    let ztrial = installation::from_archive(&archive, unpacked.path())?;
    let mut own_tests = command("env");
    run(own_tests.arg(ztrial).args(["run", "--locked", "--workspace", "--all-features"]))
}

fn lint_each_feature(workspace: &Metadata) -> Result<()> {
    for package in &workspace.packages {
        let features = package.features.keys().map(|feature| format!("--features {feature}"));
        for features in features.chain([String::new()]) {
            let name = &package.name;
            run(&mut command(&format!(
                "cargo clippy --locked -p {name} --no-default-features {features} -- -D warnings"
            )))?;
        }
    }
    Ok(())
}

/// Type-checks all code, tests too, with warnings denied. Nothing is linked or run.
fn check_for_macos() -> Result<()> {
    let mut check = command(&format!(
        "cargo clippy --locked --workspace --all-targets --all-features --target {MACOS_TARGET} \
         -- -D warnings"
    ));
    skip_c_code(&mut check);
    run(&mut check)
}

/// The C code of ring and SQLite would need Apple's SDK, and a check never reads its objects.
fn skip_c_code(check: &mut Command) {
    for tool in ["CC", "AR"] {
        check.env(format!("{tool}_{MACOS_TARGET}"), "true");
    }
}

/// Fails if a program that was written against the release would no longer compile.
fn compare_with_the_release(workspace: &Metadata) -> Result<()> {
    let mut compare = command("cargo semver-checks --all-features --release-type minor");
    compare.arg("--baseline-root").arg(released::sources(workspace)?);
    for package in published_packages(workspace) {
        if !UNRELEASED.contains(&package.name.as_str()) {
            compare.args(["--package", &package.name]);
        }
    }
    run(&mut compare)
}

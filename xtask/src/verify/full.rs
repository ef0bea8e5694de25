//! The slow checks of `verify --full`.

use anyhow::Result;
use cargo_metadata::Metadata;

use super::TEST;
use crate::programs::{DIST_TARGET, OTHER_TARGETS};
use crate::shell::{command, published_packages, run};
use crate::{dist, installation, recipes, released};

pub(super) fn check(workspace: &Metadata) -> Result<()> {
    lint_each_feature(workspace)?;
    for target in OTHER_TARGETS {
        lint_for(target)?;
    }
    compare_with_the_release(workspace)?;
    run(&mut command(&format!("{TEST} --tests -- --ignored")))?;
    recipes::lint(workspace)?;
    installation::check(workspace)?;

    // The `dist` profile differs only in how much it optimises, and takes far longer to build.
    let outside = tempfile::tempdir()?;
    let archive = dist::make(workspace, DIST_TARGET, "release", outside.path())?;
    let ztrial = installation::from_archive(&archive, outside.path())?;
    run(command("env").arg(ztrial).args(["run", "--locked", "--workspace", "--all-features"]))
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

/// Type-checks all code, tests too. Nothing is linked or run.
fn lint_for(target: &str) -> Result<()> {
    let mut lint = command(&format!(
        "cargo clippy --locked --workspace --all-targets --all-features --target {target} \
         -- -D warnings"
    ));
    // The C code of ring and SQLite would need that system's headers, and a check never reads it.
    for tool in ["CC", "AR"] {
        lint.env(format!("{tool}_{target}"), "true");
    }
    run(&mut lint)
}

/// Fails if a program that was written against the release would no longer compile.
fn compare_with_the_release(workspace: &Metadata) -> Result<()> {
    let mut compare = command("cargo semver-checks --all-features --release-type minor");
    // It resolves dependencies anew, and their latest versions may need a later Rust.
    compare.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    let release = released::sources(workspace)?;
    compare.arg("--baseline-root").arg(&release);
    for package in published_packages(workspace) {
        let was_released = release.join("crates").join(package.name.as_str()).exists();
        if was_released {
            compare.args(["--package", &package.name]);
        }
    }
    run(&mut compare)
}

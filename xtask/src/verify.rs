//! Everything that must hold before a change lands.

use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::Metadata;
use clap::Args;

use crate::shell::{command, metadata, root, run};
use crate::{crate_rule, module_rule, programs};

#[derive(Args)]
pub(crate) struct Verify {
    /// First install the programs that the tests need
    #[arg(long)]
    setup: bool,
    /// Add what is slow: each feature alone, outside crates, packaging, and a run under ztrial
    #[arg(long)]
    full: bool,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        if self.setup {
            programs::install_missing(programs::FOR_VERIFY)?;
        }
        if self.setup && self.full {
            crate::targets::install_toolchains(&crate::targets::install()?)?;
        }
        programs::require(programs::FOR_VERIFY)?;
        let workspace = metadata()?;
        crate_rule::check(&workspace)?;
        module_rule::check()?;

        run(&mut command("cargo fmt --all --check"))?;
        run(&mut command(
            "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings",
        ))?;
        for project in fixture_projects()? {
            // This also downloads their dependencies, so that the tests need no network.
            let shared_target = workspace.target_directory.join("fixtures");
            let in_fixture = |line| {
                run(command(line).current_dir(&project).env("CARGO_TARGET_DIR", &shared_target))
            };
            in_fixture("cargo fmt --all --check")?;
            in_fixture(
                "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings",
            )?;
        }
        run(command("cargo doc --locked --workspace --no-deps --all-features")
            .env("RUSTDOCFLAGS", "-D warnings"))?;
        run(&mut command(
            "cargo clippy --locked --workspace --no-default-features -- -D warnings",
        ))?;
        run(&mut command("cargo test --locked --workspace --all-features --no-fail-fast"))?;
        crate::generate::check(&workspace)?;
        if self.full {
            run_slow_checks(&workspace)?;
        }
        eprintln!("\nEverything passed.");
        Ok(())
    }
}

fn fixture_projects() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(root().join("fixtures/projects"))?;
    let mut projects = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    projects.extend(["fixtures/shop", "fixtures/targets/utoipa"].map(|path| root().join(path)));
    projects.sort();
    Ok(projects)
}

fn run_slow_checks(workspace: &Metadata) -> Result<()> {
    for package in &workspace.packages {
        let features = package.features.keys().map(|feature| format!("--features {feature}"));
        for features in features.chain([String::new()]) {
            let name = &package.name;
            run(&mut command(&format!(
                "cargo clippy --locked -p {name} --no-default-features {features} -- -D warnings"
            )))?;
        }
    }
    run(&mut command("cargo test --locked --workspace --all-features --tests -- --ignored"))?;
    crate::recipes::lint(workspace)?;
    crate::installation::check(workspace)?;
    // A release build, since the run under test rebuilds the debug one.
    run(&mut command(
        "cargo run --locked --release -p ztrial-cli -- run --locked --workspace --all-features",
    ))
}

//! Everything that must hold before a change lands.

mod full;
mod quick;

use std::path::PathBuf;

use anyhow::Result;
use cargo_metadata::Metadata;
use clap::Args;

use crate::shell::{command, metadata, root, run};
use crate::{crate_rule, generate, module_rule, programs};

const FORMAT: &str = "cargo fmt --all --check";
const LINT: &str = "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings";
/// Every selection of tests starts so, and therefore shares one build.
const TEST: &str = "cargo test --locked --workspace --all-features --no-fail-fast";

#[derive(Args)]
pub(crate) struct Verify {
    /// First install the programs that the tests need
    #[arg(long)]
    setup: bool,
    /// Run only what is quick and needs nothing but Rust, and say what was left out
    #[arg(long, conflicts_with = "full")]
    quick: bool,
    /// Add what is slow: each feature alone, macOS, the released API, outside crates, the ways to
    /// install, and a run under ztrial
    #[arg(long)]
    full: bool,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        self.provide_programs()?;
        let workspace = metadata()?;
        crate_rule::check(&workspace)?;
        module_rule::check()?;
        run(&mut command(FORMAT))?;
        run(&mut command(LINT))?;
        run(command("cargo doc --locked --workspace --no-deps --all-features")
            .env("RUSTDOCFLAGS", "-D warnings"))?;

        if self.quick {
            quick::test(&workspace)?;
        } else {
            lint_fixtures(&workspace)?;
            run(&mut command(
                "cargo clippy --locked --workspace --no-default-features -- -D warnings",
            ))?;
            run(&mut command(TEST))?;
        }
        generate::check(&workspace)?;
        if self.full {
            full::check(&workspace)?;
        }
        if self.quick {
            eprintln!("\nThe quick checks passed. {}", quick::omissions());
        } else {
            eprintln!("\nEverything passed.");
        }
        Ok(())
    }

    fn provide_programs(&self) -> Result<()> {
        let provide = if self.setup { programs::install_missing } else { programs::require };
        provide(programs::FOR_LINTS)?;
        if !self.quick {
            provide(programs::FOR_TESTS)?;
        }
        if self.full {
            provide(programs::FOR_FULL)?;
            provide(programs::FOR_DIST)?;
        }
        if self.setup && self.full {
            crate::targets::install_toolchains(&crate::targets::install()?)?;
        }
        Ok(())
    }
}

/// This also downloads their dependencies, so that the tests need no network.
fn lint_fixtures(workspace: &Metadata) -> Result<()> {
    let shared_target = workspace.target_directory.join("fixtures");
    for project in fixture_projects()? {
        for line in [FORMAT, LINT] {
            run(command(line).current_dir(&project).env("CARGO_TARGET_DIR", &shared_target))?;
        }
    }
    Ok(())
}

fn fixture_projects() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(root().join("fixtures/projects"))?;
    let mut projects = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    projects.extend(["fixtures/shop", "fixtures/targets/utoipa"].map(|path| root().join(path)));
    projects.sort();
    Ok(projects)
}

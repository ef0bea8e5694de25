//! Lints the CI recipes of the manual against the schemas of their systems.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::shell::{root, run};

pub(crate) fn lint(workspace: &Metadata) -> Result<()> {
    let (page, directory) = (
        fs::read_to_string(root().join("docs/ci.md"))?,
        workspace.target_directory.join("targets"),
    );
    let recipes: Vec<_> =
        page.split("```").filter_map(|block| block.strip_prefix("yaml\n")).collect();
    ensure!(
        recipes.len() == 2,
        "docs/ci.md should have a recipe for GitHub, and then one for GitLab"
    );
    let linter = directory.join("python/bin/check-jsonschema");
    ensure!(
        linter.exists(),
        "{linter} is missing; `cargo xtask verify --setup --full` installs it"
    );
    for (recipe, system) in recipes.into_iter().zip(["github-workflows", "gitlab-ci"]) {
        let file = directory.join(format!("{system}.yml"));
        fs::write(&file, recipe)?;
        run(Command::new(&linter)
            .args(["--builtin-schema", &format!("vendor.{system}")])
            .arg(file))?;
    }
    Ok(())
}

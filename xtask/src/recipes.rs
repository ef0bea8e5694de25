//! Lints the manual's CI recipes, the release workflow and the action against the schemas of their
//! systems.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::shell::{root, run};

const GITHUB: &str = "github-workflows";
/// The system of each YAML block of a page, in their order.
const PAGES: [(&str, &[&str]); 2] =
    [("docs/ci.md", &[GITHUB, "gitlab-ci"]), ("docs/tutorial.md", &[GITHUB])];
const FILES: [(&str, &str); 2] =
    [(".github/workflows/release.yml", GITHUB), ("action.yml", "github-actions")];

pub(crate) fn lint(workspace: &Metadata) -> Result<()> {
    let directory = workspace.target_directory.join("targets");
    let linter = directory.join("python/bin/check-jsonschema");
    ensure!(
        linter.exists(),
        "{linter} is missing; `cargo xtask verify --setup --full` installs it"
    );
    let lint = |file: &Path, system: &str| {
        run(Command::new(&linter).args(["--builtin-schema", &format!("vendor.{system}")]).arg(file))
    };
    for (file, system) in FILES {
        lint(&root().join(file), system)?;
    }
    for (page, systems) in PAGES {
        let text = fs::read_to_string(root().join(page))?;
        let recipes: Vec<_> =
            text.split("```").filter_map(|block| block.strip_prefix("yaml\n")).collect();
        ensure!(recipes.len() == systems.len(), "{page} should have recipes for {systems:?}");
        for (recipe, system) in recipes.into_iter().zip(systems) {
            let file = directory.join(format!("{system}.yml"));
            fs::write(&file, recipe)?;
            lint(file.as_std_path(), system)?;
        }
    }
    Ok(())
}

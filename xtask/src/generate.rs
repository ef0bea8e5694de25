//! The files that are made from the code: JSON Schemas, the command reference and dependency counts.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::shell::{command, crates_in_tree, output, published_packages, root, run};

const COMMANDS: [&str; 17] = [
    "run",
    "list",
    "archive",
    "import nextest",
    "cache explain",
    "cache clean",
    "report",
    "coverage",
    "fake",
    "contract http",
    "contract mcp",
    "experiment check",
    "experiment assign",
    "experiment ratio",
    "completions",
    "man",
    "schema",
];
const NOTICE: &str = "`cargo xtask generate` writes this page.";

pub(crate) fn write(workspace: &Metadata) -> Result<()> {
    run(&mut command("cargo test --locked --workspace --all-features --no-run"))?;
    for (path, text) in files(workspace)? {
        fs::create_dir_all(root().join(path).with_file_name(""))?;
        fs::write(root().join(path), text)?;
    }
    Ok(())
}

/// It uses the `ztrial` that the tests have built.
pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    for (path, text) in files(workspace)? {
        let is_fresh = fs::read_to_string(root().join(path)).is_ok_and(|found| found == text);
        ensure!(is_fresh, "{path} is stale; refresh it with `cargo xtask generate`");
    }
    Ok(())
}

fn files(workspace: &Metadata) -> Result<[(&'static str, String); 4]> {
    let ztrial = |line: &str| {
        let mut ztrial = Command::new(workspace.target_directory.join("debug/ztrial"));
        // Help is wrapped to the terminal that stdin or stderr is, unless these say otherwise.
        output(
            ztrial
                .args(line.split(' '))
                .env_clear()
                .env("COLUMNS", "110")
                .stdin(std::process::Stdio::null()),
        )
    };
    let mut reference =
        format!("# Command reference\n\n{NOTICE}\n\n```text\n{}```\n", ztrial("-h")?);
    for name in COMMANDS {
        reference += &format!("\n## {name}\n\n```text\n{}```\n", ztrial(&format!("{name} -h"))?);
    }
    Ok([
        ("schemas/config.schema.json", ztrial("schema config")?),
        ("schemas/results.schema.json", ztrial("schema results")?),
        ("docs/commands.md", reference),
        ("docs/dependencies.md", dependency_page(workspace)?),
    ])
}

fn dependency_page(workspace: &Metadata) -> Result<String> {
    let mut page = format!(
        "# Dependencies\n\nHow many other crates each one compiles on x86-64 Linux, build dependencies included.\n{NOTICE}\n\n\
         | Crate | No features | Default features | All features |\n|---|---|---|---|\n"
    );
    let names: BTreeSet<_> = published_packages(workspace).map(|it| it.name.as_str()).collect();
    for name in names {
        page += &format!("| `{name}` |");
        for features in ["--no-default-features", "", "--all-features"] {
            let flags =
                format!("{features} --edges normal,build --target x86_64-unknown-linux-gnu");
            page += &format!(" {} |", crates_in_tree(name, &flags)?.len() - 1);
        }
        page += "\n";
    }
    Ok(page)
}

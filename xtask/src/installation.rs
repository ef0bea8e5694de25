//! Installs `ztrial` outside the checkout in the ways that users do, and runs a new project with it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::shell::{command, published_packages, root, run};

/// The packages that installing the command does not build.
const FOR_TESTS_ONLY: [&str; 2] = ["ztrial-browser", "ztrial-core"];

pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    // Cargo's own verification keeps the first copy that it sees of each version, and so would
    // build against old code. The packages are built below instead.
    run(&mut command(
        "cargo package --locked --workspace --exclude xtask --exclude report-page --allow-dirty --no-verify",
    ))?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    unpack(workspace, outside)?;
    let cargo = |line: &str| {
        let mut cargo = command(&format!("cargo {line}"));
        // One target directory for all, so that other people's crates are built once.
        cargo.env("CARGO_TARGET_DIR", workspace.target_directory.join("installed"));
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").current_dir(outside);
        cargo
    };
    for name in FOR_TESTS_ONLY {
        run(&mut cargo(&format!("check --manifest-path {name}/Cargo.toml --all-features")))?;
    }
    run(&mut cargo("install --debug --root from-packages --path ztrial-cli"))?;
    try_out(&outside.join("from-packages"))?;

    // Git gives the last commit, where the packages hold the files as they are now.
    let url = format!("file://{}", root().display());
    run(cargo("install --debug --root from-git --locked ztrial-cli --git").arg(url))?;
    try_out(&outside.join("from-git"))
}

/// Gives each package a directory of its name, and has it find the others beside it.
fn unpack(workspace: &Metadata, outside: &Path) -> Result<()> {
    for package in published_packages(workspace) {
        let (name, directory) = (&package.name, outside.join(package.name.as_str()));
        let archive = format!("package/{name}-{}.crate", package.version);
        fs::create_dir(&directory)?;
        run(command("tar --strip-components 1 -xmzf")
            .arg(workspace.target_directory.join(archive))
            .current_dir(&directory))?;
        for file in ["README.md", "LICENSE"] {
            ensure!(directory.join(file).is_file(), "the package {name} has no {file}");
        }
        let ours = package.dependencies.iter().filter(|it| it.path.is_some());
        let patches: BTreeSet<_> =
            ours.map(|it| format!("{0}.path = '../{0}'\n", it.name)).collect();
        let manifest = directory.join("Cargo.toml");
        let text =
            fs::read_to_string(&manifest)? + "\n[patch.crates-io]\n" + &String::from_iter(patches);
        fs::write(&manifest, text)?;
    }
    Ok(())
}

fn try_out(installed: &Path) -> Result<()> {
    run(command("cargo new --lib --vcs none fresh").current_dir(installed))?;
    let mut ztrial = std::process::Command::new(installed.join("bin/ztrial"));
    let output =
        ztrial.current_dir(installed.join("fresh")).env_remove("CARGO_TARGET_DIR").output()?;
    let has_run =
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("it_works");
    ensure!(has_run, "the installed ztrial did not pass a new project's test: {output:?}");
    Ok(())
}

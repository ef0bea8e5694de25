//! Installs `ztrial` outside the checkout in the ways that users do, and runs a new project with it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::published::in_crate;
use crate::shell::{command, output, published_packages, root, run};

/// The command's names.
pub(crate) const PROGRAMS: [&str; 3] = ["ztrial", "cargo-ztrial", "ztrial-cli"];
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

/// Installs a release archive into `prefix` as users do, tries it, and returns the program's path.
pub(crate) fn from_archive(archive: &Path, prefix: &Path) -> Result<PathBuf> {
    let release = format!("file://{}", archive.with_file_name("").display());
    let name = archive.file_name().unwrap_or_default();
    run(command("sh install.sh").arg(release).arg(prefix).env("ZTRIAL_ARCHIVE", name))?;
    try_out(prefix)?;
    Ok(prefix.join("bin/ztrial"))
}

/// Each of the command's names must pass a new project's test.
fn try_out(prefix: &Path) -> Result<()> {
    output(&mut in_crate(prefix, "cargo new --lib --vcs none fresh"))?;
    for name in PROGRAMS {
        let mut ztrial = in_crate(&prefix.join("fresh"), &format!("env ../bin/{name}"));
        let results = output(&mut ztrial)?;
        ensure!(results.contains("it_works"), "{name} did not run a new project's test: {results}");
    }
    Ok(())
}

//! Installs `ztrial` outside the checkout in the ways that users do, and runs a new project with it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

use crate::shell::{command, root, run};

pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    run(&mut command("cargo package --locked --workspace --exclude xtask --allow-dirty"))?;
    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    let install = |root: &str| {
        let mut install = command("cargo install --debug --root");
        // One target directory for both, so that other people's crates are built once.
        install
            .arg(root)
            .current_dir(outside)
            .env("CARGO_TARGET_DIR", workspace.target_directory.join("installed"));
        install.env("CARGO_PROFILE_DEV_DEBUG", "false");
        install
    };

    let (mut patches, mut cli) = (String::from("[patch.crates-io]\n"), String::new());
    for package in workspace.packages.iter().filter(|it| it.name != "xtask") {
        let (name, unpacked) = (&package.name, format!("{}-{}", package.name, package.version));
        let archive = workspace.target_directory.join(format!("package/{unpacked}.crate"));
        run(command("tar -xmzf").arg(archive).current_dir(outside))?;
        for file in ["README.md", "LICENSE"] {
            ensure!(
                outside.join(&unpacked).join(file).is_file(),
                "the package {name} has no {file}"
            );
        }
        match name.as_str() {
            "ztrial-cli" => cli = unpacked,
            _ => patches += &format!("{name} = {{ path = '../{unpacked}' }}\n"),
        }
    }
    let manifest = outside.join(&cli).join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + &patches)?;
    run(install("from-packages").args(["--path", &cli]))?;
    try_out(&outside.join("from-packages"))?;

    // Git gives the last commit, where the packages above hold the files as they are now.
    run(install("from-git")
        .args(["--locked", "ztrial-cli", "--git"])
        .arg(format!("file://{}", root().display())))?;
    try_out(&outside.join("from-git"))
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

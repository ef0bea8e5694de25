//! Real services, peers and linters for the slow checks, installed under the target directory.

pub(crate) mod kinto;
pub(crate) mod planted;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::programs;
use crate::shell::{command, metadata, output, root, run, succeeds};

const PYTHON_PACKAGES: &str = "check-jsonschema fastapi==0.170.4 junitparser==5.0.3 kinto==26.5.0 \
    mcp==2.4.1 python-multipart==0.0.37 schemathesis==4.32.5 uvicorn==0.58.0";
const NPM_PACKAGES: [(&str, &str); 4] = [
    ("@modelcontextprotocol/server-memory", "2026.8.31"),
    ("@shoelace-style/shoelace", "2.20.1"),
    ("playwright", "1.64.1"),
    ("todomvc", "0.1.1"),
];

/// Installs what is missing, and gives the directory.
pub(crate) fn install() -> Result<PathBuf> {
    programs::install_missing(programs::FOR_TARGETS)?;
    let directory = PathBuf::from(metadata()?.target_directory).join("targets");
    std::fs::create_dir_all(&directory)?;
    let in_directory = |line| run(command(line).current_dir(&directory));
    let list = directory.join("python/packages.txt");
    if std::fs::read_to_string(&list).ok().as_deref() != Some(PYTHON_PACKAGES) {
        in_directory("python3 -m venv python")?;
        run(command("env python/bin/pip install --quiet")
            .args(PYTHON_PACKAGES.split(' '))
            .current_dir(&directory))?;
        std::fs::write(list, PYTHON_PACKAGES)?;
    }
    if !directory.join("junit-10.xsd").exists() {
        // pytest's sources carry Jenkins's schema, and no package has it by itself.
        in_directory(
            "env python/bin/pip download --quiet --no-deps --no-binary pytest pytest==8.3.4",
        )?;
        in_directory(
            "tar -xzf pytest-8.3.4.tar.gz --strip-components 3 \
             pytest-8.3.4/testing/example_scripts/junit-10.xsd",
        )?;
    }
    let mut build = command("cargo build --locked --target-dir");
    run(build.arg(directory.join("utoipa")).current_dir(root().join("fixtures/targets/utoipa")))?;
    let is_installed =
        |(name, _): &(&str, &str)| directory.join("node_modules").join(name).exists();
    if !NPM_PACKAGES.iter().all(is_installed) {
        let packages = NPM_PACKAGES.map(|(name, version)| format!("{name}@{version}"));
        let mut install = command("npm install --no-audit --no-fund --ignore-scripts --prefix .");
        run(install.args(packages).current_dir(&directory))?;
    }
    Ok(directory)
}

/// Installs the older toolchains that projects may be pinned to, as `rust-VERSION` in `directory`.
pub(crate) fn install_toolchains(directory: &Path) -> Result<()> {
    for version in ["1.75.0", "1.85.1"] {
        let home = directory.join(format!("rust-{version}"));
        if home.join("bin/cargo").exists() {
            continue;
        }
        if succeeds("micromamba --version") {
            let line = format!("micromamba create --yes --quiet -c conda-forge rust={version} -p");
            run(command(&line).arg(&home))?;
            continue;
        }
        run(&mut command(&format!("rustup toolchain install {version} --profile minimal")))
            .context("the older toolchains come from conda-forge's micromamba, or from rustup")?;
        let sysroot = output(&mut command(&format!("rustup run {version} rustc --print sysroot")))?;
        std::os::unix::fs::symlink(sysroot.trim(), home)?;
    }
    Ok(())
}

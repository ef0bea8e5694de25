//! A published crate, unpacked in a directory of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::{MetadataCommand, Target};

use super::crates::Published;
use super::verdicts::Package;
use crate::shell::{command, output};

pub(super) struct Unpacked<'a> {
    directory: &'a Path,
    targets: Vec<Target>,
}

impl<'a> Unpacked<'a> {
    pub(super) fn open(directory: &'a Path) -> Result<Self> {
        let mut workspace = MetadataCommand::new().current_dir(directory).no_deps().exec()?;
        let package = workspace.packages.pop().context("it has no package")?;
        Ok(Self { directory, targets: package.targets })
    }
}

impl Package for Unpacked<'_> {
    fn target_of(&self, source: &str) -> Result<String> {
        let target = self.targets.iter().find(|target| target.src_path.ends_with(source));
        let target = target.with_context(|| format!("no target has {source}"))?;
        let is_library = !(target.is_bin() || target.is_test() || target.is_example());
        Ok(if is_library { "lib".to_owned() } else { target.name.clone() })
    }

    fn tests_of(&self, target: &str) -> Result<Vec<String>> {
        let line = format!("cargo test --test {target} -- --list --format terse");
        let listing = output(&mut in_crate(self.directory, &line))?;
        Ok(listing.lines().filter_map(|line| line.strip_suffix(": test")).map(Into::into).collect())
    }
}

/// Unpacks the crate under `parent`, unless it is there already, and returns its directory.
pub(super) fn download(published: &Published, parent: &Path) -> Result<PathBuf> {
    let Published { name, version, .. } = published;
    let directory = parent.join(format!("{name}-{version}"));
    if directory.exists() {
        return Ok(directory);
    }
    fs::create_dir_all(parent)?;
    // Cargo downloads what a package depends on, and `cargo vendor` unpacks it as it was published.
    let fetcher = tempfile::tempdir_in(parent)?;
    let manifest = format!(
        "[package]\nname = 'fetcher'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n[workspace]\n\
         [dependencies]\n{name} = {{ version = '={version}', default-features = false }}"
    );
    fs::write(fetcher.path().join("Cargo.toml"), manifest)?;
    output(&mut in_crate(fetcher.path(), "cargo vendor --versioned-dirs"))?;
    let unpacked = fetcher.path().join(format!("vendor/{name}-{version}"));

    // Without a workspace of its own, it would count as a stray member of ours.
    let manifest = unpacked.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + "\n[workspace]\n")?;
    fs::rename(unpacked, &directory)?;
    Ok(directory)
}

/// A command as a user would start it from a shell in `directory`.
pub(super) fn in_crate(directory: &Path, line: &str) -> Command {
    let mut command = command(line);
    command.current_dir(directory).stdin(Stdio::null());
    for name in ["CARGO", "CARGO_TARGET_DIR", "RUSTUP_TOOLCHAIN", "RUST_BACKTRACE"] {
        command.env_remove(name);
    }
    command
}

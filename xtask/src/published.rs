//! Downloads published crates, and runs commands in them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::shell::{command, output};

/// Unpacks the crate under `parent`, unless it is there already, and returns its directory.
pub(crate) fn download(name: &str, version: &str, parent: &Path) -> Result<PathBuf> {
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
pub(crate) fn in_crate(directory: &Path, line: &str) -> Command {
    let mut command = command(line);
    command.current_dir(directory).stdin(Stdio::null());
    for name in ["CARGO", "CARGO_TARGET_DIR", "RUSTUP_TOOLCHAIN", "RUST_BACKTRACE"] {
        command.env_remove(name);
    }
    command
}

/// Removes the doctests that ztrial has kept in `directory`. Cargo keeps none.
pub(crate) fn forget_bundles(directory: &Path) -> Result<()> {
    let kept = directory.join("target/ztrial/doctests");
    if kept.exists() {
        fs::remove_dir_all(kept)?;
    }
    Ok(())
}

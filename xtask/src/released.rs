//! The sources of the release, whose API and formats every later commit must keep.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;

use crate::shell::{command, output};

pub(crate) const COMMIT: &str = "0eeb057";

/// Unpacks them under the target directory, unless they are there already.
pub(crate) fn sources(workspace: &Metadata) -> Result<PathBuf> {
    let directory = workspace.target_directory.join(format!("release-{COMMIT}"));
    if !directory.exists() {
        let tree = workspace.target_directory.join("release.tar");
        output(command(&format!("git archive {COMMIT} --output")).arg(&tree))
            .context("a shallow clone lacks the release; `git fetch --unshallow` gets it")?;
        let unpacked = tempfile::tempdir_in(&workspace.target_directory)?;
        tar::Archive::new(fs::File::open(&tree)?).unpack(&unpacked)?;
        fs::rename(&unpacked, &directory)?;
        fs::remove_file(tree)?;
    }
    Ok(directory.into())
}

//! Real services, peers and linters for the slow checks, installed under the target directory.

pub(crate) mod kinto;

use std::path::PathBuf;

use anyhow::Result;

use crate::programs;
use crate::shell::{command, metadata, run};

/// Installs what is missing, and gives the directory.
pub(crate) fn install() -> Result<PathBuf> {
    programs::install_missing(programs::FOR_TARGETS)?;
    let directory = PathBuf::from(metadata()?.target_directory).join("targets");
    std::fs::create_dir_all(&directory)?;
    let in_directory = |line| run(command(line).current_dir(&directory));
    if !directory.join("python/bin/check-jsonschema").exists() {
        in_directory("python3 -m venv python")?;
        in_directory(
            "env python/bin/pip install --quiet kinto==26.5.0 schemathesis==4.32.5 check-jsonschema",
        )?;
    }
    if !directory.join("node_modules/@modelcontextprotocol/server-memory").exists() {
        in_directory(
            "npm install --no-audit --no-fund --prefix . @modelcontextprotocol/server-memory@2026.8.31",
        )?;
    }
    Ok(directory)
}

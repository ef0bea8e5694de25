//! A published crate, unpacked in a directory of its own.

use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{MetadataCommand, Target};

use super::verdicts::Package;
use crate::published::in_crate;
use crate::shell::output;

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

//! Finds the directories whose files a build reads.

use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use toml::Value;

use super::project::read_metadata;
use super::{CargoFlags, Project, read_table};

impl Project {
    /// The workspace, and the packages outside it that it reaches by path, however indirectly.
    pub(crate) fn source_directories(&self) -> Vec<PathBuf> {
        let members = &self.metadata.packages;
        let mut all = vec![self.root().to_owned()];
        all.extend(members.iter().filter_map(|it| Some(it.manifest_path.parent()?.into())));
        let mut waiting = self.patches();
        waiting.extend(members.iter().flat_map(path_dependencies));
        while let Some(directory) = waiting.pop() {
            if !all.contains(&directory) {
                let manifest = directory.join("Cargo.toml");
                let flags = CargoFlags::of_manifest(manifest.clone());
                // The build says what is wrong with a manifest, and mending it is seen anyway.
                let packages = read_metadata(&self.directory, &flags).map(|it| it.packages);
                let package = packages.iter().flatten().find(|it| it.manifest_path == manifest);
                waiting.extend(package.into_iter().flat_map(path_dependencies));
                all.push(directory);
            }
        }
        all.sort();
        all.dedup_by(|inner, outer| inner.starts_with(outer));
        all
    }

    /// Cargo's metadata names these only if it also resolves and downloads every dependency.
    fn patches(&self) -> Vec<PathBuf> {
        let mut patches = patch_paths(&self.root().join("Cargo.toml"), self.root());
        for file in cargo_config2::Walk::new(&self.directory) {
            // A path in `.cargo/config.toml` starts beside `.cargo`.
            patches
                .extend(file.ancestors().nth(2).into_iter().flat_map(|it| patch_paths(&file, it)));
        }
        patches
    }
}

fn path_dependencies(package: &Package) -> impl Iterator<Item = PathBuf> {
    package.dependencies.iter().filter_map(|it| Some(it.path.clone()?.into()))
}

/// Each `patch.REGISTRY.PACKAGE.path` of a file.
fn patch_paths(file: &Path, base: &Path) -> Vec<PathBuf> {
    fn children(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_table().into_iter().flat_map(|table| table.values())
    }
    let table = read_table(file);
    let patches = table.get("patch").into_iter().flat_map(children).flat_map(children);
    patches.filter_map(|it| base.join(it.get("path")?.as_str()?).canonicalize().ok()).collect()
}

//! Finds the directories whose files a build reads.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::configuration::{layers, read_table};
use super::workspace::locate;
use crate::model::{BuildOptions, Workspace};

impl Workspace {
    /// The workspace, and the packages outside it that it reaches by path, however indirectly.
    /// `options` are those that it was located with. Cargo is asked about each such package.
    pub fn source_directories(&self, options: &BuildOptions) -> Vec<PathBuf> {
        let mut found = vec![self.root.clone()];
        found.extend(self.manifest_paths().filter_map(Path::parent).map(Path::to_owned));
        let mut waiting = self.patches(&options.config);
        waiting.extend(self.members.iter().flat_map(|member| member.dependency_paths.clone()));
        while let Some(directory) = waiting.pop() {
            if !found.contains(&directory) {
                waiting.extend(self.path_dependencies_of(&directory));
                found.push(directory);
            }
        }
        found.sort();
        found.dedup_by(|inner, outer| inner.starts_with(outer));
        found
    }

    /// The build says what is wrong with a manifest, so one that is counts as having none.
    fn path_dependencies_of(&self, package: &Path) -> Vec<PathBuf> {
        let manifest = package.join("Cargo.toml");
        let options = BuildOptions {
            directory: Some(self.directory.clone()),
            manifest_path: Some(manifest.clone()),
            ..BuildOptions::default()
        };
        let its_workspace = locate(&options).unwrap_or_default();
        let member = its_workspace.member(&manifest);
        member.map(|member| member.dependency_paths.clone()).unwrap_or_default()
    }

    /// Cargo's metadata names these only if it also resolves and downloads every dependency.
    fn patches(&self, flagged: &[String]) -> Vec<PathBuf> {
        let mut patches = patch_paths(&read_table(&self.root.join("Cargo.toml")), &self.root);
        for layer in layers(&self.directory, flagged) {
            patches.extend(patch_paths(&layer.table, &layer.base));
        }
        patches
    }
}

/// Each `patch.REGISTRY.PACKAGE.path`.
fn patch_paths(table: &Table, base: &Path) -> Vec<PathBuf> {
    fn children(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_table().into_iter().flat_map(Table::values)
    }
    let patches = table.get("patch").into_iter().flat_map(children).flat_map(children);
    let paths = patches.filter_map(|patch| patch.get("path")?.as_str());
    paths.filter_map(|path| base.join(path).canonicalize().ok()).collect()
}

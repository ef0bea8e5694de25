//! Looks at the files of a project.
//!
//! It polls, which works on mounts and in containers too, and never looks into ignored directories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;

/// Each file's date and length.
pub(super) type Snapshot = BTreeMap<PathBuf, (SystemTime, u64)>;

#[derive(Default)]
pub(super) struct Tree {
    pub(super) roots: Vec<PathBuf>,
    pub(super) target_directory: PathBuf,
}

impl Tree {
    pub(super) fn scan(&self) -> Snapshot {
        let walk = |root: &PathBuf| {
            let target_directory = self.target_directory.clone();
            let mut walk = WalkBuilder::new(root);
            walk.follow_links(true).hidden(false).parents(false).require_git(false).filter_entry(
                move |entry| !is_clutter(entry.path()) && entry.path() != target_directory,
            );
            walk.build().flatten()
        };
        let stamp = |entry: ignore::DirEntry| {
            let file = entry.path().metadata().ok().filter(|it| it.is_file())?;
            Some((entry.into_path(), (file.modified().ok()?, file.len())))
        };
        self.roots.iter().flat_map(walk).filter_map(stamp).collect()
    }
}

fn is_clutter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with('.') && name != ".cargo") || name.ends_with('~') || name == "node_modules"
}

pub(super) fn differences(old: &Snapshot, new: &Snapshot) -> BTreeSet<PathBuf> {
    new.keys().chain(old.keys()).filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

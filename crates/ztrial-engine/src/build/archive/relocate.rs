//! Says where the builder's paths are on this machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::contents::moved;
use super::index::Index;
use super::tarball::inside;
use crate::error::ArchiveError;

pub(super) struct Relocation<'a> {
    pub(super) index: &'a Index,
    /// Where the archive was unpacked.
    pub(super) directory: &'a Path,
    /// The workspace's root on this machine.
    pub(super) root: &'a Path,
}

impl Relocation<'_> {
    /// A file that the index says the archive has.
    pub(super) fn file(&self, place: &Path) -> Result<PathBuf, ArchiveError> {
        let file = inside(self.directory, place)?;
        if file.is_file() {
            Ok(file)
        } else {
            Err(ArchiveError::Damaged(format!("it lacks {}", place.display())))
        }
    }

    /// What was neither built nor in the workspace stays as it is.
    pub(super) fn path(&self, original: &Path) -> PathBuf {
        if let Some(place) = moved(&self.index.folders, original) {
            return self.directory.join(place);
        }
        match original.strip_prefix(&self.index.workspace_root) {
            Ok(rest) => self.root.iter().chain(rest).collect(),
            Err(_) => original.to_owned(),
        }
    }

    /// A variable's value, with each path in it moved. It may be a list, a URL or a flag.
    pub(super) fn text(&self, original: &str) -> OsString {
        let origins = self.index.folders.values().chain([&self.index.workspace_root]);
        let origins: Vec<&str> = origins.filter_map(|origin| origin.to_str()).collect();
        let is_in_a_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);

        let mut moved = OsString::new();
        let mut copied = 0;
        for (at, _) in original.match_indices('/') {
            let (before, rest) = original.split_at(at);
            let starts_there = |origin: &&&str| {
                rest.strip_prefix(**origin).is_some_and(|after| !after.starts_with(is_in_a_name))
            };
            let innermost = origins.iter().filter(starts_there).max_by_key(|origin| origin.len());
            let begins_a_path = at >= copied && !before.ends_with(is_in_a_name);
            if let Some(origin) = innermost.filter(|_| begins_a_path) {
                moved.push(&original[copied..at]);
                moved.push(self.path(Path::new(origin)));
                copied = at + origin.len();
            }
        }
        moved.push(&original[copied..]);
        moved
    }
}

/// The checkout at or above `here`, or else the one that was built, if it is still there.
pub(super) fn find_checkout(index: &Index, here: &Path) -> Option<PathBuf> {
    let is_checkout = |root: &&Path| {
        let manifests = index.members.iter().map(|member| &member.manifest_path);
        let mut inside = manifests.filter_map(|path| path.strip_prefix(&index.workspace_root).ok());
        root.join("Cargo.toml").is_file() && inside.all(|path| root.join(path).is_file())
    };
    here.ancestors().chain([index.workspace_root.as_path()]).find(is_checkout).map(Path::to_owned)
}

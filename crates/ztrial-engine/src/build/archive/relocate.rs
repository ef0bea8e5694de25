//! Says where the builder's paths are on this machine.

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

    /// What was neither built nor in the workspace stays as it is, and so does what is no path.
    pub(super) fn path(&self, original: &Path) -> PathBuf {
        if let Some(place) = moved(&self.index.folders, original) {
            return self.directory.join(place);
        }
        match original.strip_prefix(&self.index.workspace_root) {
            Ok(rest) => self.root.iter().chain(rest).collect(),
            Err(_) => original.to_owned(),
        }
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

//! Collects the files for an archive, and gives each its path in there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::Workspace;

/// The folder of the target directory. With that name, unpacking into the workspace's root puts each
/// file back where the compiler was told that it is.
pub(super) const TARGET_FOLDER: &str = "target";

/// The folder for all else. It is in there too, so that unpacking makes only one directory.
pub(super) const OTHERS_FOLDER: &str = "target/ztrial/archive";

pub(super) struct Contents<'a> {
    workspace: &'a Workspace,
    /// For each of the archive's folders, the directory that it comes from.
    pub(super) folders: BTreeMap<PathBuf, PathBuf>,
    /// Files and directories, by their paths in the archive.
    pub(super) entries: BTreeMap<PathBuf, PathBuf>,
    pub(super) left_out: Vec<PathBuf>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(workspace: &'a Workspace) -> Self {
        let folders = BTreeMap::from([(TARGET_FOLDER.into(), workspace.target_directory.clone())]);
        Self { workspace, folders, entries: BTreeMap::new(), left_out: Vec::new() }
    }

    /// Returns its path in the archive.
    pub(super) fn add_file(&mut self, file: &Path) -> PathBuf {
        let directory = self.place_of(file.parent().unwrap_or(file));
        let place = directory.join(file.file_name().unwrap_or_default());
        self.entries.insert(place.clone(), file.to_owned());
        place
    }

    /// Adds a file, or a directory with all that it holds.
    pub(super) fn add_tree(&mut self, top: &Path) {
        // A link gives a copy of what it leads to, which must not be a private file of the builder's.
        let allowed =
            [top.parent().unwrap_or(top), &self.workspace.target_directory, &self.workspace.root];
        let allowed: Vec<PathBuf> =
            allowed.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let is_allowed = |path: &Path| {
            path.canonicalize()
                .is_ok_and(|real| allowed.iter().any(|inside| real.starts_with(inside)))
        };

        let mut walk = WalkDir::new(top).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            match entry {
                Err(error) => self.left_out.extend(error.path().map(Path::to_owned)),
                Ok(entry) if !is_allowed(entry.path()) => {
                    if entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                    self.left_out.push(entry.into_path());
                }
                Ok(entry) if entry.file_type().is_dir() => {
                    let place = self.place_of(entry.path());
                    self.entries.insert(place, entry.into_path());
                }
                Ok(entry) if entry.file_type().is_file() => drop(self.add_file(entry.path())),
                Ok(entry) => self.left_out.push(entry.into_path()),
            }
        }
    }

    /// Whether the archive has a place for what is in this directory.
    pub(super) fn covers(&self, directory: &Path) -> bool {
        self.folders.values().any(|origin| directory.starts_with(origin))
    }

    /// A directory outside all the folders gets one of its own.
    fn place_of(&mut self, directory: &Path) -> PathBuf {
        if let Some(place) = moved(&self.folders, directory) {
            return place;
        }
        let folder = Path::new(OTHERS_FOLDER).join(self.folders.len().to_string());
        self.folders.insert(folder.clone(), directory.to_owned());
        folder
    }
}

/// The path in the archive of what was at `path` on the builder. The innermost folder counts.
pub(super) fn moved(folders: &BTreeMap<PathBuf, PathBuf>, path: &Path) -> Option<PathBuf> {
    let below = folders
        .iter()
        .filter_map(|(folder, origin)| Some((folder, path.strip_prefix(origin).ok()?)));
    let (folder, rest) = below.min_by_key(|(_, rest)| rest.as_os_str().len())?;
    Some(folder.iter().chain(rest).collect())
}

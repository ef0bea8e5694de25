//! Notices when another build replaces the files of a run that is under way.
//!
//! Cargo's lock cannot be held instead, since tests may call Cargo themselves.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use walkdir::{DirEntry, WalkDir};

use crate::model::{BuildFiles, Stamp};

impl Stamp {
    pub(super) fn take(path: &Path) -> Self {
        let file = path.metadata().ok();
        Self {
            path: path.to_owned(),
            modified: file.as_ref().and_then(|file| file.modified().ok()),
            length: file.map_or(0, |file| file.len()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Freshness {
    /// Replacements that were made from the same sources.
    harmless: Mutex<HashSet<Stamp>>,
}

impl Freshness {
    pub(crate) fn has_same_executable(&self, files: &BuildFiles) -> bool {
        files.executable.as_ref().is_none_or(|built| Stamp::take(&built.path) == *built)
    }

    /// A test that calls `cargo build` replaces programs and libraries too, as it does under
    /// `cargo test`. So a replacement counts only if a source has been edited since the build.
    pub(crate) fn has_same_companions(&self, files: &BuildFiles) -> bool {
        for built in &files.companions {
            let now = Stamp::take(&built.path);
            if now == *built {
                continue;
            }
            let mut harmless = self.harmless.lock().unwrap_or_else(PoisonError::into_inner);
            if !harmless.contains(&now) && has_edited_source(files) {
                return false;
            }
            harmless.insert(now);
        }
        true
    }
}

fn has_edited_source(files: &BuildFiles) -> bool {
    let is_edited = |entry: &DirEntry| {
        let is_source = entry.path().extension().is_some_and(|extension| extension == "rs")
            || entry.file_name() == "Cargo.toml";
        is_source && Stamp::take(entry.path()).modified > files.build_began
    };
    files.source_directories.iter().any(|directory| {
        let entries = WalkDir::new(directory).into_iter().filter_entry(may_hold_sources);
        entries.flatten().any(|entry| is_edited(&entry))
    })
}

/// Cargo tags its target directories.
fn may_hold_sources(entry: &DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_built = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() == 0 || !(is_hidden || entry.file_name() == "target" || is_built())
}

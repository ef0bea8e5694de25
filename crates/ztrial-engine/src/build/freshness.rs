//! Notices when another build replaces the files of a run that is under way.
//!
//! Cargo's lock cannot be held instead, since tests may call Cargo themselves.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use walkdir::{DirEntry, WalkDir};

use crate::model::{BuildFiles, Stamp, locked};

impl Stamp {
    pub(crate) fn take(path: &Path) -> Self {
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

    /// The files whose replacement was let pass.
    pub(crate) fn replaced_files(&self) -> BTreeSet<PathBuf> {
        let harmless = locked(&self.harmless);
        harmless.iter().map(|stamp| stamp.path.clone()).collect()
    }

    /// A test that calls `cargo build` replaces programs and libraries too, as it does under
    /// `cargo test`. So a replacement counts only if a source has been edited since the build.
    pub(crate) fn has_same_companions(&self, files: &BuildFiles) -> bool {
        for built in &files.companions {
            let now = Stamp::take(&built.path);
            if now == *built {
                continue;
            }
            let mut harmless = locked(&self.harmless);
            if !harmless.contains(&now) && has_edited_source(&built.path, files) {
                return false;
            }
            harmless.insert(now);
        }
        true
    }
}

fn has_edited_source(replaced: &Path, files: &BuildFiles) -> bool {
    let Some(sources) = sources_of(replaced) else { return has_any_edited_source(files) };
    // A build script's output is made anew by that very build.
    let is_generated = |source: &Path| source.ancestors().any(is_target_directory);
    let is_newer = |source: &Path| Stamp::take(source).modified > files.build_began;
    sources.iter().any(|source| is_newer(source) && !is_generated(source))
}

/// The files that `cargo build` lists beside what it makes. Other commands leave no list.
fn sources_of(artifact: &Path) -> Option<Vec<PathBuf>> {
    let text = std::fs::read_to_string(artifact.with_extension("d")).ok()?;
    let (_, sources) = text.lines().next()?.split_once(": ")?;
    let with_spaces = |word: &str| PathBuf::from(word.replace('\0', " "));
    let sources: Vec<PathBuf> = sources.replace("\\ ", "\0").split(' ').map(with_spaces).collect();
    sources.iter().all(|source| source.is_absolute()).then_some(sources)
}

fn has_any_edited_source(files: &BuildFiles) -> bool {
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

fn may_hold_sources(entry: &DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    entry.depth() == 0 || !(is_hidden || is_target_directory(entry.path()))
}

/// Cargo tags these, unless they were there before it.
fn is_target_directory(path: &Path) -> bool {
    path.join("CACHEDIR.TAG").exists() || path.join(".rustc_info.json").exists()
}

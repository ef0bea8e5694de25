//! Says which source files are the workspace's own, and which of those the user leaves out.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;
use ztrial_engine::{Pattern, Workspace};

/// All paths in here are real ones, since the compiler knows its directory only without links.
pub(super) struct Sources {
    root: PathBuf,
    members: BTreeSet<PathBuf>,
    target_directory: PathBuf,
    /// Where the build for coverage is. It may lie in a member that the target directory holds.
    build_directory: PathBuf,
}

impl Sources {
    pub(super) fn of(workspace: &Workspace, build_directory: &Path) -> Self {
        let directories = workspace.manifest_paths().filter_map(Path::parent);
        Self {
            root: real(workspace.root()),
            members: directories.map(real).collect(),
            target_directory: real(workspace.target_directory()),
            build_directory: real(build_directory),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// How reports name a file: from the root, if it lies in that.
    pub(super) fn name_of(&self, file: &Path) -> String {
        file.strip_prefix(&self.root).unwrap_or(file).to_string_lossy().into_owned()
    }

    /// The file of the workspace that LLVM calls `reported`, if it is one.
    pub(super) fn find(&self, reported: &Path) -> Option<PathBuf> {
        let file = Some(self.root.join(reported)).filter(|file| file.is_file())?;
        // A link in the workspace may lead out of it, and one from outside may lead in.
        let (as_written, real_file) = (without_dots(&file), real(&file));
        if real(&as_written) == real_file && self.is_own(&as_written) {
            return Some(as_written);
        }
        self.is_own(&real_file).then_some(real_file)
    }

    /// Every Rust file of the members that Git does not ignore.
    pub(super) fn all(&self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for member in &self.members {
            let target_directory = self.target_directory.clone();
            let mut walk = WalkBuilder::new(member);
            walk.parents(false).filter_entry(move |entry| {
                let is_another_package = entry.path().join("Cargo.toml").is_file();
                !(is_another_package
                    || is_built_in(entry.path())
                    || entry.path() == target_directory)
            });
            let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
            let is_rust =
                |path: &PathBuf| path.extension().is_some_and(|it| it == "rs") && path.is_file();
            files.extend(paths.filter(is_rust).filter(|path| self.is_own(path)));
        }
        files
    }

    /// Whether it is neither generated nor a dependency's. A vendored or excluded package may lie
    /// inside a member's directory, and `#[path]` may reach a file that lies in none.
    fn is_own(&self, file: &Path) -> bool {
        for directory in file.ancestors().skip(1) {
            if self.members.contains(directory) || directory == self.root {
                return true;
            }
            let is_generated = directory == self.target_directory
                || directory == self.build_directory
                || is_built_in(directory);
            if is_generated || directory.join("Cargo.toml").is_file() {
                return false;
            }
        }
        false
    }
}

/// Whether `pattern` fits the file of this name, or a directory that holds it.
pub(super) fn leaves_out(pattern: &Pattern, name: &str) -> bool {
    let directories = name.match_indices('/').flat_map(|(at, _)| [&name[..at], &name[..=at]]);
    directories.chain([name]).any(|path| pattern.matches(path))
}

/// Cargo leaves one of these in each directory that it builds in.
fn is_built_in(directory: &Path) -> bool {
    ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|name| directory.join(name).is_file())
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// `include!` and `#[path]` reach files through `..`.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

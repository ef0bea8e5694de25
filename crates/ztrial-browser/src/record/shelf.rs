//! A case's private directory, and the files in it. No text of a test's becomes part of a path.

use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, io};

use tempfile::TempDir;
use ztrial_schema::{Artifact, ArtifactKind, EventWriter};

use crate::error::{Error, ErrorKind, Result};
use crate::io::lock;

pub(crate) struct Shelf {
    /// The user's choice of where the directory goes.
    chosen: Option<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// It is made at first use.
    directory: Option<Directory>,
    artifacts: Vec<Artifact>,
    comparisons: usize,
}

struct Directory {
    root: PathBuf,
    /// Removed with all in it, unless something was published.
    own: TempDir,
    staged: Vec<PathBuf>,
}

impl Shelf {
    pub(crate) fn new(chosen: Option<PathBuf>) -> Self {
        Self { chosen, state: Mutex::default() }
    }

    /// Makes the directory now, so that a bad choice is refused early.
    pub(crate) fn prepare(&self) -> Result {
        self.with_directory(|_| ())
    }

    /// Where the file `name` is written before it is known to be whole.
    pub(crate) fn stage(&self, name: &str) -> Result<PathBuf> {
        self.with_directory(|directory| {
            let path = directory.own.path().join(format!("{name}.partial"));
            directory.staged.push_mut(path).clone()
        })
    }

    /// Returns the file's whole path.
    pub(crate) fn save(&self, kind: ArtifactKind, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        fs::write(self.stage(name)?, bytes).map_err(|error| cannot_save(kind, &error))?;
        self.publish(kind, name)
    }

    /// Makes a staged file an artifact, and returns its whole path.
    pub(crate) fn publish(&self, kind: ArtifactKind, name: &str) -> Result<PathBuf> {
        let staged = self.stage(name)?;
        let path = staged.with_file_name(name);
        fs::rename(staged, &path).map_err(|error| cannot_save(kind, &error))?;
        let from_root = self.with_directory(|directory| {
            directory.own.disable_cleanup(true);
            format!("{}/{name}", directory.own.path().file_name().unwrap_or_default().display())
        })?;
        lock(&self.state).artifacts.push(Artifact::new(kind, from_root));
        Ok(path)
    }

    /// A number, from 1, for the files of another comparison of screenshots.
    pub(crate) fn next_comparison(&self) -> usize {
        let mut state = lock(&self.state);
        state.comparisons += 1;
        state.comparisons
    }

    /// Removes what was not published. Returns the artifacts, and what their paths start from.
    pub(crate) fn close(&self) -> (Vec<Artifact>, PathBuf) {
        let State { directory, artifacts, .. } = std::mem::take(&mut *lock(&self.state));
        (artifacts, directory.map(|directory| directory.root.clone()).unwrap_or_default())
    }

    fn with_directory<T>(&self, work: impl FnOnce(&mut Directory) -> T) -> Result<T> {
        let mut state = lock(&self.state);
        let directory = state.directory.take().map_or_else(|| self.make_directory(), Ok)?;
        Ok(work(state.directory.insert(directory)))
    }

    fn make_directory(&self) -> Result<Directory> {
        let make = || {
            let root = self.chosen.as_deref().map_or_else(default_root, checked)?;
            let mut private = tempfile::Builder::new();
            private.prefix("ztrial-").permissions(fs::Permissions::from_mode(0o700));
            io::Result::Ok(Directory { own: private.tempdir_in(&root)?, root, staged: Vec::new() })
        };
        make().map_err(|error| {
            let name = self.chosen.as_ref().map(|path| format!(" {path:?}")).unwrap_or_default();
            ErrorKind::InvalidInput
                .because(format!("cannot use the artifact directory{name}: {error}"))
        })
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        for path in &self.staged {
            let _ = fs::remove_file(path);
        }
    }
}

fn cannot_save(kind: ArtifactKind, error: &io::Error) -> Error {
    ErrorKind::Capture.because(format!("cannot save the {kind}: {error}"))
}

/// The directory of the run's reports, or else one beside the test's executable.
fn default_root() -> io::Result<PathBuf> {
    let root = match env::var_os(EventWriter::ARTIFACTS_VARIABLE) {
        Some(root) => root.into(),
        None => env::current_exe()?.with_file_name("ztrial-artifacts"),
    };
    fs::create_dir_all(&root)?;
    Ok(root)
}

fn checked(path: &Path) -> io::Result<PathBuf> {
    let has_control = path.to_string_lossy().contains(|c: char| c.is_ascii_control());
    if has_control || path.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::other("it holds `..` or a control character"));
    }
    let absolute = std::path::absolute(path)?;
    if absolute.canonicalize()? != absolute {
        return Err(io::Error::other("its path holds a symlink"));
    }
    Ok(absolute)
}

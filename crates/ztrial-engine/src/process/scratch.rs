//! The engine's temporary files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempDir;

use crate::error::Error;

const PREFIX: &str = "ztrial-";
/// A disk with less room than this cannot hold the files of a few processes.
const LEAST_ROOM: usize = 64 << 10;

/// A private directory, which is removed when this is dropped.
#[derive(Debug)]
pub(crate) struct Scratch {
    directory: TempDir,
    names_given: AtomicU64,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self, Error> {
        // Cargo splits the path of a target runner at white space, and the recorder lives here.
        let suits =
            |path: &PathBuf| path.to_str().is_some_and(|text| !text.contains(char::is_whitespace));
        let usual = std::path::absolute(std::env::temp_dir()).ok().filter(suits);
        let parent = usual.unwrap_or_else(|| "/tmp".into());
        let made = TempDir::with_prefix_in(PREFIX, &parent).and_then(|directory| {
            let scratch = Self { directory, names_given: AtomicU64::new(0) };
            scratch.check_room()?;
            Ok(scratch)
        });
        made.map_err(|source| Error::TemporaryDirectory { path: parent, source })
    }

    /// Whether `directory` is named as one of these.
    pub(super) fn owns(directory: &Path) -> bool {
        directory.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }

    /// A path that nothing has yet. `purpose` is only for a person who reads it.
    pub(crate) fn name(&self, purpose: &str) -> PathBuf {
        let number = self.names_given.fetch_add(1, Ordering::Relaxed);
        self.path().join(format!("{number}.{purpose}"))
    }

    /// Reserves a path without making the file.
    pub(crate) fn reserve(&self, purpose: &str) -> ScratchFile {
        ScratchFile { path: self.name(purpose) }
    }

    pub(crate) fn write(&self, purpose: &str, content: &[u8]) -> io::Result<ScratchFile> {
        let file = self.reserve(purpose);
        fs::write(file.path(), content)?;
        Ok(file)
    }

    /// Fails if the disk is full.
    pub(crate) fn check_room(&self) -> io::Result<()> {
        self.write("probe", &[1; LEAST_ROOM]).map(drop)
    }

    /// The same, for a step that cannot go on then.
    pub(crate) fn require_room(&self) -> Result<(), Error> {
        self.check_room().map_err(|source| self.unusable(source))
    }

    /// Says, for a person, that this directory is the cause of `error`.
    pub(crate) fn explain(&self, error: &io::Error) -> String {
        format!("cannot use the temporary directory {}: {error}", self.parent().display())
    }

    /// Makes this very program runnable under `name`.
    pub(super) fn link_this_program(&self, name: &str) -> Result<PathBuf, Error> {
        let link = self.path().join(name);
        let linked =
            std::env::current_exe().and_then(|this| std::os::unix::fs::symlink(this, &link));
        match linked {
            Err(source) if source.kind() != io::ErrorKind::AlreadyExists => {
                Err(self.unusable(source))
            }
            _ => Ok(link),
        }
    }

    fn unusable(&self, source: io::Error) -> Error {
        Error::TemporaryDirectory { path: self.parent().to_owned(), source }
    }

    fn parent(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }
}

/// A file that is removed when this is dropped. It holds no descriptor, since those are scarce.
pub(crate) struct ScratchFile {
    path: PathBuf,
}

impl ScratchFile {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Appends to `bytes` what the file holds after `offset`, up to `most` bytes of it.
    pub(crate) fn read_from(&self, offset: u64, most: u64, bytes: &mut Vec<u8>) -> io::Result<u64> {
        if !fs::metadata(&self.path).is_ok_and(|file| file.len() > offset) {
            return Ok(0);
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(file.take(most).read_to_end(bytes)? as u64)
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

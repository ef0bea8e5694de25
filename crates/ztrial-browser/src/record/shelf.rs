//! A case's private directory. No text of a test's becomes part of a path.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;
use ztrial_schema::{ArtifactKind, EventWriter};

use crate::{ErrorKind, Result};

pub(super) struct Directory {
    root: PathBuf,
    /// Removed with all in it, unless something was published.
    own: TempDir,
}

impl Directory {
    pub(super) fn new(chosen: Option<&Path>) -> Result<Self> {
        let make = || {
            let root = chosen.map_or_else(default_root, checked)?;
            let mut private = tempfile::Builder::new();
            private
                .prefix("ztrial-")
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            io::Result::Ok(Self { own: private.tempdir_in(&root)?, root })
        };
        make().map_err(|error| {
            let name = chosen.map(|path| format!(" {path:?}")).unwrap_or_default();
            ErrorKind::InvalidInput
                .because(format!("cannot use the artifact directory{name}: {error}"))
        })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Where a recording is written before it is known to be whole.
    pub(super) fn staged(&self, kind: ArtifactKind) -> PathBuf {
        self.own.path().join(format!("{kind}.partial"))
    }

    /// Returns the file's path from the root.
    pub(super) fn publish(
        &mut self,
        kind: ArtifactKind,
        bytes: Option<&[u8]>,
    ) -> io::Result<String> {
        let name = match kind {
            ArtifactKind::Screenshot => "page.png",
            ArtifactKind::Video => "video.webm",
            _ => "trace.zip",
        };
        bytes.map_or(Ok(()), |bytes| fs::write(self.staged(kind), bytes))?;
        fs::rename(self.staged(kind), self.own.path().join(name))?;
        self.own.disable_cleanup(true);
        Ok(format!("{}/{name}", self.own.path().file_name().unwrap_or_default().display()))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        for kind in [ArtifactKind::Screenshot, ArtifactKind::Video, ArtifactKind::Trace] {
            let _ = fs::remove_file(self.staged(kind));
        }
    }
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

//! Lets those who may read a report reach it, and the screenshots and recordings that it links to.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ztrial_schema::{Document, TestResult};

use crate::config::FileMode;
use crate::error::{Doing, Fault};

/// Makes `directory` if it is missing. Those that are there already keep their modes.
pub(super) fn make_directory(directory: &Path, mode: Option<FileMode>) -> io::Result<()> {
    let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.exists();
    let missing: Vec<&Path> = directory.ancestors().take_while(is_missing).collect();
    fs::create_dir_all(directory)?;
    let Some(mode) = mode else { return Ok(()) };
    let permissions = Permissions::from_mode(mode.of_directories());
    missing.into_iter().try_for_each(|made| fs::set_permissions(made, permissions.clone()))
}

/// An artifact whose path the document does not disclose stays private. The document must be that
/// of this process's own run, since a stored one could name any file.
pub(super) fn share_artifacts(
    document: &Document,
    out: &Path,
    mode: FileMode,
) -> Result<(), Fault> {
    let Ok(out) = out.canonicalize() else { return Ok(()) };
    let failed_attempts = document.results().iter().flat_map(TestResult::failed_attempts);
    for artifact in document.results().iter().chain(failed_attempts).flat_map(TestResult::artifacts)
    {
        let file = out.join(artifact.path());
        // A link could lead to anything.
        if !file.is_file() || file.canonicalize().is_ok_and(|real| real != file) {
            continue;
        }
        set_mode(&file, mode.of_files())?;
        for directory in file.ancestors().skip(1).take_while(|directory| *directory != out) {
            set_mode(directory, mode.of_directories())?;
        }
    }
    Ok(())
}

fn set_mode(path: &Path, mode: u32) -> Result<(), Fault> {
    let set = fs::set_permissions(path, Permissions::from_mode(mode));
    set.doing(format!("set the mode of {}", path.display()))
}

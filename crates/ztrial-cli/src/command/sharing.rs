//! Lets those who may read a report read the screenshots and recordings that it links to.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ztrial_schema::{Document, TestResult};

use crate::config::FileMode;
use crate::error::{Doing, Fault};

/// An artifact whose path the document does not disclose stays private.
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

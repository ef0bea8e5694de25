//! Lets one run at a time change a store.

use std::fs::File;
use std::io;
use std::path::Path;

/// Waits for the lock, which lasts while the file is open. Some file systems have no locks, and
/// the run then goes on without.
pub(super) fn lock_file(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(path)?;
    match file.lock() {
        Err(error) if error.kind() != io::ErrorKind::Unsupported => Err(error),
        _ => Ok(file),
    }
}

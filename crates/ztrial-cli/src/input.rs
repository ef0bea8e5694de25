//! Reads the files that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::{Doing, Fault};

/// The whole of a UTF-8 file, or of a pipe.
pub(crate) fn read_text(path: &Path, max_mebibytes: u64) -> Result<String, Fault> {
    let read = || {
        let (file, limit, mut bytes) = (File::open(path)?, max_mebibytes << 20, Vec::new());
        if file.metadata()?.len() > limit
            || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
        {
            return Err(io::Error::other(format!("it is larger than {max_mebibytes} MiB")));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it must be saved as UTF-8"))
    };
    read().doing(format!("read {}", path.display()))
}

/// Reads a file and parses it. An error names the file.
#[cfg(any(feature = "contract", feature = "experiment"))]
pub(crate) fn parse_file<T, E: std::fmt::Display>(
    path: &Path,
    max_mebibytes: u64,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, Fault> {
    parse(&read_text(path, max_mebibytes)?)
        .map_err(|error| Fault::Usage(format!("{}: {error}", path.display())))
}

//! Writes and unpacks the archive's file, and lets no path of it leave its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header, HeaderMode};

use super::contents::TARGET_FOLDER;
use super::index::{FILE_NAME, Index};
use crate::error::{ArchiveError, Doing, Error};
use crate::process::Cancellation;

/// Room for a hundred thousand doctests.
const MAX_INDEX_BYTES: u64 = 256 << 20;

/// `entries` are files and directories by their paths in the archive. A reader of `file` never sees
/// a part of it.
pub(super) fn write(
    file: &Path,
    index: &Index,
    entries: &BTreeMap<PathBuf, PathBuf>,
    cancellation: &Cancellation,
) -> Result<(), Error> {
    let writing = || format!("write {}", file.display());
    let begin = || {
        let directory = std::path::absolute(file)?.with_file_name("");
        fs::create_dir_all(&directory)?;
        let unfinished = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(directory)?;
        let mut tar =
            tar::Builder::new(GzEncoder::new(BufWriter::new(unfinished), Compression::fast()));
        tar.mode(HeaderMode::Deterministic);
        tar.sparse(false);

        let json = serde_json::to_vec(index)?;
        let mut header = Header::new_gnu();
        header.set_size(json.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, FILE_NAME, json.as_slice())?;
        Ok(tar)
    };
    let mut tar = begin().doing(writing())?;
    for (place, origin) in entries {
        if cancellation.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let added = tar.append_path_with_name(origin, place);
        added.doing(format!("add {} to {}", origin.display(), file.display()))?;
    }
    let finish = || Ok(tar.into_inner()?.finish()?.into_inner()?.persist(file)?);
    finish().map(drop).doing(writing())
}

/// Returns the index once the whole file has been read, and so has passed gzip's checksum.
pub(super) fn unpack(
    file: &Path,
    directory: &Path,
    overwrite: bool,
) -> Result<Index, ArchiveError> {
    let decoder = GzDecoder::new(BufReader::new(File::open(file)?));
    if decoder.header().is_none() {
        return Err(ArchiveError::Foreign);
    }
    let mut tar = tar::Archive::new(decoder);
    tar.set_preserve_mtime(false);
    let mut entries = tar.entries().map_err(explain)?;

    let first = entries.next().ok_or(ArchiveError::Foreign)?.map_err(explain)?;
    if *first.path_bytes() != *FILE_NAME.as_bytes() {
        return Err(ArchiveError::Foreign);
    }
    if first.size() > MAX_INDEX_BYTES {
        return Err(ArchiveError::Damaged("its index is over 256 MiB".into()));
    }
    let mut json = Vec::new();
    { first }.read_to_end(&mut json).map_err(explain)?;
    let index = Index::from_json(&json)?;

    // No file gets its place before all are known to be sound.
    let target = directory.join(TARGET_FOLDER);
    fs::create_dir_all(&target)?;
    let staging = tempfile::Builder::new().prefix(".unpacking").tempdir_in(&target)?;
    let (mut directories, mut files) = (BTreeSet::new(), BTreeSet::new());
    for entry in entries {
        let mut entry = entry.map_err(explain)?;
        let place = entry.path().map_err(explain)?.into_owned();
        let destination = inside(directory, &place)?;
        match entry.header().entry_type() {
            EntryType::Regular if !overwrite && destination.symlink_metadata().is_ok() => {
                return Err(ArchiveError::InTheWay(destination));
            }
            EntryType::Regular => {
                entry.unpack_in(staging.path()).map_err(explain)?;
                directories.insert(destination.with_file_name(""));
                files.insert(place);
            }
            EntryType::Directory => drop(directories.insert(destination)),
            _ => return Err(ArchiveError::UnsafePath(place)),
        }
    }
    io::copy(&mut tar.into_inner(), &mut io::sink()).map_err(explain)?;

    directories.iter().try_for_each(fs::create_dir_all)?;
    for place in files {
        fs::rename(staging.path().join(&place), directory.join(&place))?;
    }
    Ok(index)
}

/// Where the archive's `place` is once it is unpacked into `directory`.
pub(super) fn inside(directory: &Path, place: &Path) -> Result<PathBuf, ArchiveError> {
    let is_plain = place.components().all(|part| matches!(part, Component::Normal(_)));
    if is_plain && place.starts_with(TARGET_FOLDER) {
        Ok(directory.join(place))
    } else {
        Err(ArchiveError::UnsafePath(place.to_owned()))
    }
}

/// Only the system's own errors say something about this machine, and not about the archive.
fn explain(error: io::Error) -> ArchiveError {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&it| it.source());
    let innermost = causes.last().and_then(|cause| cause.downcast_ref::<io::Error>());
    match innermost.unwrap_or(&error) {
        cause if cause.raw_os_error().is_some() => ArchiveError::Io(error),
        cause => ArchiveError::Damaged(cause.to_string()),
    }
}

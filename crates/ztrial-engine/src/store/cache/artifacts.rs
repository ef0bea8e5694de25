//! Keeps the files that a row refers to, so that a reused row's report has them too.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use ztrial_schema::TestResult;

use super::directory::{Directory, MAX_FILE_BYTES, Writer};
use crate::model::Digest;

/// The row's artifacts that lie in `root`, each with its digest.
pub(super) fn keep(
    writer: &Writer<'_>,
    row: &TestResult,
    root: &Path,
) -> io::Result<BTreeMap<String, Digest>> {
    let mut digests = BTreeMap::new();
    for artifact in row.artifacts() {
        let Some(file) = below(root, artifact.path()).filter(|file| file.is_file()) else {
            continue;
        };
        if file.metadata()?.len() > MAX_FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let content = fs::read(file)?;
        let digest = Digest::of(&content);
        writer.write(&name_of(digest), &content)?;
        digests.insert(artifact.path().to_owned(), digest);
    }
    Ok(digests)
}

pub(super) fn is_kept(directory: &Directory, digest: Digest) -> bool {
    directory.read(&name_of(digest)).is_some()
}

/// Puts an artifact back, unless it is still there.
pub(super) fn restore(
    directory: &Directory,
    root: &Path,
    path: &str,
    digest: Digest,
) -> Option<()> {
    let file = below(root, path)?;
    let content = directory.read(&name_of(digest))?;
    directory.mark_as_used(&name_of(digest));
    if !(file.is_file() && fs::read(&file).ok()? == content) {
        fs::create_dir_all(file.parent()?).ok()?;
        fs::write(file, content).ok()?;
    }
    Some(())
}

fn below(root: &Path, path: &str) -> Option<PathBuf> {
    let stays_below = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    stays_below.then(|| root.join(path))
}

fn name_of(digest: Digest) -> String {
    format!("artifact.{digest}")
}

//! The cache's files. Several runs may use them at once, and any may be killed meanwhile.
//!
//! A file is replaced whole, and starts with a hash of its content. One that does not fit its hash
//! counts as missing.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::model::Digester;
use crate::store::lock::lock_file;

/// The version is in the name, so that two releases can share a directory.
const NAME: &str = "results-v1";
const OPENING: &str = "ztrial-cache 1 ";
const LOCK: &str = "lock";
const UNFINISHED: &str = ".new-";

const MAX_BYTES: u64 = 512 << 20;
pub(super) const MAX_FILE_BYTES: u64 = 128 << 20;
/// Of the files whose names differ only after the `-`. Each edit to a suite adds one.
const MOST_OF_A_FAMILY: usize = 32;

pub(super) struct Directory {
    path: PathBuf,
    max_bytes: u64,
}

/// The right to change the files, which one run has at a time.
pub(super) struct Writer<'a> {
    directory: &'a Directory,
    lock: File,
}

impl Directory {
    /// `parent` may hold other things, which are left alone.
    pub(super) fn within(parent: &Path) -> Self {
        Self { path: parent.join(NAME), max_bytes: MAX_BYTES }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// `None` if the file is missing or damaged.
    pub(super) fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path.join(name);
        fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
        let mut bytes = fs::read(path).ok()?;
        let content = bytes.split_off(memchr::memchr(b'\n', &bytes)? + 1);
        (bytes == first_line(name, &content).as_bytes()).then_some(content)
    }

    /// Puts the file last in line for removal.
    pub(super) fn mark_as_used(&self, name: &str) {
        let path = self.path.join(name);
        if path.is_file() {
            // A cache that is read-only is of use all the same.
            let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// The names of the files, from the one that was used last, each with its length.
    pub(super) fn by_last_use(&self) -> Vec<(String, u64)> {
        let describe = |entry: fs::DirEntry| {
            let file = entry.metadata().ok()?;
            Some((
                Reverse(file.modified().ok()?),
                entry.file_name().into_string().ok()?,
                file.len(),
            ))
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(describe).collect();
        files.sort();
        files.into_iter().map(|(_, name, length)| (name, length)).collect()
    }

    /// Waits until no other run is writing.
    pub(super) fn writer(&self) -> io::Result<Writer<'_>> {
        fs::create_dir_all(&self.path)?;
        let path = self.path.join(LOCK);
        clear_for_a_file(&path)?;
        Ok(Writer { directory: self, lock: lock_file(&path)? })
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        if self.path.symlink_metadata().is_err() {
            return Ok(());
        }
        // Another run's files must not come in meanwhile. A damaged directory has no such run.
        let _writer = self.writer();
        remove_whatever(&self.path)
    }
}

impl Writer<'_> {
    pub(super) fn write(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let first_line = first_line(name, content);
        if (first_line.len() + content.len()) as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other("a suite's results take over 128 MiB"));
        }
        let directory = &self.directory.path;
        let mut file = NamedTempFile::with_prefix_in(UNFINISHED, directory)?;
        file.write_all(first_line.as_bytes())?;
        file.write_all(content)?;
        // It is private otherwise, and another user may archive the cache.
        file.as_file().set_permissions(self.lock.metadata()?.permissions())?;
        let path = directory.join(name);
        clear_for_a_file(&path)?;
        file.persist(path)?;
        Ok(())
    }

    /// Removes what a killed run has left, and what has gone unused for longest.
    pub(super) fn trim(&self) {
        let mut bytes = 0;
        let mut family_sizes: HashMap<String, usize> = HashMap::new();
        for (name, length) in self.directory.by_last_use() {
            let family = name.split('-').next().unwrap_or_default();
            let family_size = family_sizes.entry(family.to_owned()).or_default();
            *family_size += 1;
            let is_surplus = name.starts_with(UNFINISHED) || *family_size > MOST_OF_A_FAMILY;
            bytes += if is_surplus { 0 } else { length };
            if name != LOCK && (is_surplus || bytes > self.directory.max_bytes) {
                // The next run tries again.
                let _ = remove_whatever(&self.directory.path.join(name));
            }
        }
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // A process that another thread is starting has a copy of the descriptor for a moment.
        let _ = self.lock.unlock();
    }
}

/// The hash covers the name, so that no file can pass for another.
fn first_line(name: &str, content: &[u8]) -> String {
    format!("{OPENING}{}\n", Digester::default().add(name).add(content).finish())
}

fn clear_for_a_file(path: &Path) -> io::Result<()> {
    let is_in_the_way = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    if is_in_the_way { remove_whatever(path) } else { Ok(()) }
}

fn remove_whatever(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn names(directory: &Directory) -> Vec<String> {
        let all = directory.by_last_use().into_iter().map(|(name, _)| name);
        all.filter(|name| name != LOCK).collect()
    }

    fn write_in_turn(directory: &Directory, names: impl IntoIterator<Item = String>) {
        let writer = directory.writer().unwrap();
        for (name, second) in names.into_iter().zip(0..) {
            writer.write(&name, &[0; 1000]).unwrap();
            let file = File::open(directory.path.join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
        }
    }

    #[test]
    fn what_went_unused_for_longest_goes_first() {
        let parent = tempfile::tempdir().unwrap();
        let directory = Directory { max_bytes: 2500, ..Directory::within(parent.path()) };
        write_in_turn(&directory, ["a", "b", "c", ".new-1"].map(String::from));
        directory.mark_as_used("a");
        directory.writer().unwrap().trim();
        assert_eq!(names(&directory), ["a", "c"]);
    }

    #[test]
    fn one_suite_that_is_edited_often_does_not_crowd_out_another() {
        let parent = tempfile::tempdir().unwrap();
        let directory = Directory::within(parent.path());
        let edits = (0..50).map(|number| format!("busy-{number}"));
        write_in_turn(&directory, ["calm-0".to_owned()].into_iter().chain(edits));
        directory.writer().unwrap().trim();
        let left = names(&directory);
        assert_eq!(left.len(), MOST_OF_A_FAMILY + 1);
        assert_eq!([&left[0], &left[MOST_OF_A_FAMILY]], ["busy-49", "calm-0"]);
    }

    #[test]
    fn any_changed_or_missing_byte_makes_a_file_count_as_missing() {
        let parent = tempfile::tempdir().unwrap();
        let directory = Directory::within(parent.path());
        directory.writer().unwrap().write("a", b"content").unwrap();
        assert_eq!(directory.read("a").unwrap(), b"content");
        let whole = fs::read(directory.path.join("a")).unwrap();
        fs::write(directory.path.join("b"), &whole).unwrap();
        assert_eq!(directory.read("b"), None);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(directory.path.join("a"), damaged).unwrap();
                assert_eq!(directory.read("a"), None, "at {at}");
            }
        }
    }
}

//! Gives the state of a path, and hashes no file twice.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use rustix::fs::Access;
use serde::{Deserialize, Serialize};

use super::identity::{Identity, is_the_kernels};
use super::program;
use crate::model::{Aspect, Digest, Digester, State, locked};

const MAX_FILE_BYTES: u64 = 2 << 30;
/// Some of the kernel's files have no end.
const MAX_KERNEL_FILE_BYTES: u64 = 1 << 20;
/// A smaller file is read as quickly as it is looked up.
const WORTH_REMEMBERING: u64 = 64 << 10;

#[derive(Debug, Default)]
pub(crate) struct Reader {
    hashed: Mutex<HashMap<(PathBuf, Aspect), (Identity, Digest)>>,
}

/// The digest of a file, which holds for as long as the file has this identity.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hashed {
    path: PathBuf,
    aspect: Aspect,
    identity: Identity,
    digest: Digest,
}

impl Reader {
    pub(crate) fn knowing(known: &[Hashed]) -> Self {
        let entry =
            |file: &Hashed| ((file.path.clone(), file.aspect), (file.identity, file.digest));
        Self { hashed: Mutex::new(known.iter().map(entry).collect()) }
    }

    /// What a later run may take on trust, by path: large programs and libraries. Data is read
    /// anew each time, since a write through `mmap` need not show in any date.
    pub(crate) fn lasting(&self) -> Vec<Hashed> {
        let mut lasting = Vec::new();
        for ((path, aspect), &(identity, digest)) in self.hashed().iter() {
            let is_current = || Identity::at(path).is_ok_and(|now| now == Some(identity));
            if is_compiled(path, *aspect) && path.to_str().is_some() && is_current() {
                lasting.push(Hashed { path: path.clone(), aspect: *aspect, identity, digest });
            }
        }
        lasting.sort_by_key(|file| (file.path.clone(), file.aspect == Aspect::Program));
        lasting
    }

    pub(crate) fn state(&self, path: &Path, aspect: Aspect) -> State {
        match Identity::at(path) {
            Ok(found) => self.state_of(path, aspect, found),
            Err(_) => State::Unknown,
        }
    }

    /// `found` is what [`Identity::at`] gave. If the file is no longer that, its state is unknown.
    pub(crate) fn state_of(&self, path: &Path, aspect: Aspect, found: Option<Identity>) -> State {
        let Some(identity) = found else { return State::Missing };
        let detail = match aspect {
            _ if identity.is_link() => fs::read_link(path).map(|to| digest_of_path(&to)),
            Aspect::Room(mode)
                if is_writable(path, &identity)
                    && mode.is_none_or(|mode| identity.is_as_if_made_with(mode)) =>
            {
                return State::Missing;
            }
            Aspect::Listing => return self.listing(path, &identity, |_| false),
            Aspect::Content | Aspect::Program if identity.is_file() => {
                self.content(path, aspect, &identity)
            }
            _ => Ok(Digest::default()),
        };
        state_with(&identity, detail)
    }

    /// The state of a directory, as if the paths that are `left_out` were not in it.
    pub(crate) fn listing(
        &self,
        path: &Path,
        identity: &Identity,
        left_out: impl Fn(&Path) -> bool,
    ) -> State {
        if !identity.is_directory() {
            return self.state_of(path, Aspect::Entry, Some(*identity));
        }
        state_with(identity, digest_of_names(path, left_out))
    }

    fn content(&self, path: &Path, aspect: Aspect, identity: &Identity) -> io::Result<Digest> {
        // A date is trusted only if it was old before the file was read.
        let may_remember =
            identity.length >= WORTH_REMEMBERING && !identity.is_recent() && !is_the_kernels(path);
        if !may_remember {
            return digest_of_file(path, aspect, identity);
        }
        let key = (path.to_owned(), aspect);
        if let Some(&(_, digest)) = self.hashed().get(&key).filter(|(then, _)| then == identity) {
            return Ok(digest);
        }
        let digest = digest_of_file(path, aspect, identity)?;
        self.hashed().insert(key, (*identity, digest));
        Ok(digest)
    }

    fn hashed(&self) -> MutexGuard<'_, HashMap<(PathBuf, Aspect), (Identity, Digest)>> {
        locked(&self.hashed)
    }
}

/// Whether it is a plain file that this user may write.
pub(crate) fn is_writable(path: &Path, identity: &Identity) -> bool {
    identity.is_file() && rustix::fs::access(path, Access::WRITE_OK).is_ok()
}

fn state_with(identity: &Identity, detail: io::Result<Digest>) -> State {
    let (user, group) = identity.owner;
    let mut digester = Digester::default();
    digester.add_number(user.into()).add_number(group.into());
    match detail {
        Ok(digest) => digester.add_digest(digest),
        // The test is refused too, and learns only the length.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            digester.add_number(identity.length)
        }
        Err(_) => return State::Unknown,
    };
    State::Found { mode: identity.mode, digest: digester.finish() }
}

fn digest_of_path(path: &Path) -> Digest {
    Digest::of(path.as_os_str().as_bytes())
}

fn digest_of_names(directory: &Path, left_out: impl Fn(&Path) -> bool) -> io::Result<Digest> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if !left_out(&entry.path()) {
            let kind = entry.file_type()?;
            let kind = [kind.is_file(), kind.is_dir(), kind.is_symlink()].map(u8::from);
            entries.push([entry.file_name().as_bytes(), &kind].concat());
        }
    }
    entries.sort_unstable();
    Ok(Digester::default().add_all(entries).finish())
}

fn digest_of_file(path: &Path, aspect: Aspect, identity: &Identity) -> io::Result<Digest> {
    // A pipe may have taken the file's place.
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let mut file = File::options().read(true).custom_flags(flags).open(path)?;
    if is_the_kernels(path) {
        let mut start = file.take(MAX_KERNEL_FILE_BYTES);
        let digest = Digest::of_stream(&mut start)?;
        return if start.limit() > 0 {
            Ok(digest)
        } else {
            Err(io::ErrorKind::FileTooLarge.into())
        };
    }
    if identity.length > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let of_what_counts = match aspect {
        Aspect::Program => program::digest_of_loaded_bytes(&file),
        _ if has_extension(path, "rlib") => program::digest_of_members(&file),
        _ => None,
    };
    let digest = match of_what_counts {
        Some(digest) => digest,
        None => {
            file.rewind()?;
            Digest::of_stream((&file).take(identity.length))?
        }
    };
    if Identity::of(&file.metadata()?) != *identity {
        return Err(io::Error::other("it has changed"));
    }
    Ok(digest)
}

fn is_compiled(path: &Path, aspect: Aspect) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    aspect == Aspect::Program
        || name.contains(".so.")
        || ["so", "rlib", "rmeta", "a", "o"].iter().any(|extension| has_extension(path, extension))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_remembered_digest_does_not_outlive_a_change_that_keeps_size_and_date() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("libdata.so");
        let content = |byte| vec![byte; WORTH_REMEMBERING as usize];
        fs::write(&path, content(1)).unwrap();
        while Identity::at(&path).unwrap().unwrap().is_recent() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let first = Reader::default();
        let before = first.state(&path, Aspect::Content);
        let remembered = first.lasting();
        assert_eq!(remembered.len(), 1);

        let date = path.metadata().unwrap().modified().unwrap();
        fs::write(&path, content(2)).unwrap();
        File::open(&path).unwrap().set_modified(date).unwrap();
        while Identity::at(&path).unwrap().unwrap().is_recent() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let later = Reader::knowing(&remembered);
        assert_ne!(later.state(&path, Aspect::Content), before);
        fs::write(&path, content(1)).unwrap();
        assert_eq!(later.state(&path, Aspect::Content), before);
    }
}

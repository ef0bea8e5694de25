//! Tells, without reading it, that a file is the very one that was seen before.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::model::{DIRECTORY, FILE, LINK, kind_of};

/// A file system's clock moves in ticks, so two changes within this time can get the same date.
const TICK: Duration = Duration::from_millis(50);
/// The same, where dates are whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(3);

/// The date of the last change to the inode is what matters. No program can set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) device: u64,
    inode: u64,
    pub(crate) mode: u32,
    pub(super) owner: (u32, u32),
    pub(crate) length: u64,
    /// In seconds and nanoseconds.
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Identity {
    /// That of a link itself. `None` if the path leads to nothing, for a reason that lies in the
    /// path or in the directories above it.
    pub(crate) fn at(path: &Path) -> io::Result<Option<Self>> {
        let dead_ends =
            [Errno::NOENT, Errno::NOTDIR, Errno::ACCESS, Errno::NAMETOOLONG, Errno::LOOP];
        match path.symlink_metadata() {
            Ok(metadata) => Ok(Some(Self::of(&metadata))),
            Err(error) => match Errno::from_io_error(&error) {
                Some(errno) if dead_ends.contains(&errno) => Ok(None),
                _ => Err(error),
            },
        }
    }

    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            mode: metadata.mode(),
            owner: (metadata.uid(), metadata.gid()),
            length: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub(crate) fn is_directory(&self) -> bool {
        kind_of(self.mode) == DIRECTORY
    }

    pub(crate) fn is_file(&self) -> bool {
        kind_of(self.mode) == FILE
    }

    pub(crate) fn is_link(&self) -> bool {
        kind_of(self.mode) == LINK
    }

    /// Whether it has the owner and the permissions of a file that is made now with `mode`.
    pub(crate) fn is_as_if_made_with(&self, mode: u32) -> bool {
        self.mode == FILE | mode && self.owner.0 == rustix::process::geteuid().as_raw()
    }

    /// Whether it changed so lately that a further change might leave all of this as it is.
    pub(crate) fn is_recent(&self) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = if nanoseconds == 0 { COARSE_TICK } else { TICK };
        let since_1970 = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        now < since_1970.saturating_add(tick)
    }
}

/// Whether the kernel makes the file up as it is read. Its dates and length then say nothing.
pub(crate) fn is_the_kernels(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/sys")
}

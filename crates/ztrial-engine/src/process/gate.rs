//! A log file that only the first process to open it can write.
//!
//! A test may start its own binary with the same arguments, and so with the same `--logfile`. The
//! path in those arguments is therefore only a link, the door, which is removed once the harness
//! has opened it. A later process that opens the path makes a new file, which nobody reads.
//!
//! On Linux a file lease holds the harness inside its `open` call until the door is gone, so no
//! test can come first. Without leases, the door goes as soon as the file is seen.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::scratch::{Scratch, ScratchFile};

pub(crate) struct GatedLog {
    log: ScratchFile,
    door: ScratchFile,
    state: State,
}

enum State {
    /// The log exists, and whoever opens it for writing must wait.
    Leased(File),
    /// The door leads to a log that does not exist yet.
    Watched,
    /// The door is gone, and this many bytes have been read.
    Sealed(u64),
}

impl GatedLog {
    pub(crate) fn new(scratch: &Scratch) -> io::Result<Self> {
        let log = scratch.reserve("log");
        let door = scratch.reserve("door");
        // A relative link still works where a runner mounts the directory under another path.
        std::os::unix::fs::symlink(log.path().file_name().unwrap_or_default(), door.path())?;
        let state = lease::take(log.path())?.map_or(State::Watched, State::Leased);
        Ok(Self { log, door, state })
    }

    /// The path to give to the harness.
    pub(crate) fn door(&self) -> &Path {
        self.door.path()
    }

    /// The path of the log itself, by which a test can learn its length.
    pub(crate) fn path(&self) -> &Path {
        self.log.path()
    }

    /// Whether the harness has yet to open the log. Until it has, call [`Self::read`] often.
    pub(crate) fn is_awaited(&self) -> bool {
        !matches!(self.state, State::Sealed(_))
    }

    /// Appends to `bytes` what was written since the last call.
    pub(crate) fn read(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        self.seal_if_opened()?;
        if let State::Sealed(offset) = &mut self.state {
            *offset += self.log.read_from(*offset, u64::MAX, bytes)?;
        }
        Ok(())
    }

    /// Whether the harness has opened the log and no longer has it. Only Linux tells.
    pub(crate) fn has_lost_its_writer(&self) -> bool {
        !self.is_awaited() && File::open(self.path()).is_ok_and(|file| lease::has_no_writer(&file))
    }

    fn seal_if_opened(&mut self) -> io::Result<()> {
        let is_opened = match &self.state {
            State::Leased(file) => lease::is_contested(file),
            State::Watched => self.log.path().exists(),
            State::Sealed(_) => false,
        };
        if !is_opened {
            return Ok(());
        }
        fs::remove_file(self.door.path())?;
        if let State::Leased(file) = std::mem::replace(&mut self.state, State::Sealed(0)) {
            lease::release(&file);
        }
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod lease {
    use std::fs::{self, File};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{Mode, OFlags};

    /// Makes the file and leases it. With `None`, the file system has no leases and no file is left.
    pub(super) fn take(path: &Path) -> io::Result<Option<File>> {
        // A lease is refused while anyone has the file open for writing.
        let flags = OFlags::RDONLY | OFlags::CREATE | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR)?);
        if control(&file, libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            fs::remove_file(path)?;
            return Ok(None);
        }
        // Otherwise the kernel would announce the writer with SIGIO, which ends a process.
        control(&file, libc::F_SETOWN, 0);
        Ok(Some(file))
    }

    /// Whether a process is waiting to open the file.
    pub(super) fn is_contested(file: &File) -> bool {
        control(file, libc::F_GETLEASE, 0) != libc::F_RDLCK
    }

    pub(super) fn has_no_writer(file: &File) -> bool {
        control(file, libc::F_SETLEASE, libc::F_RDLCK) == 0
            && control(file, libc::F_SETLEASE, libc::F_UNLCK) == 0
    }

    /// Closing the file would not do, since a process that is being started may have a copy.
    pub(super) fn release(file: &File) {
        control(file, libc::F_SETLEASE, libc::F_UNLCK);
    }

    fn control(file: &File, command: libc::c_int, value: libc::c_int) -> libc::c_int {
        // SAFETY: the descriptor is open, and each of these commands takes a plain integer.
        unsafe { libc::fcntl(file.as_raw_fd(), command, value) }
    }
}

#[cfg(not(target_os = "linux"))]
mod lease {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub(super) fn take(_: &Path) -> io::Result<Option<File>> {
        Ok(None)
    }

    pub(super) fn is_contested(_: &File) -> bool {
        false
    }

    pub(super) fn has_no_writer(_: &File) -> bool {
        false
    }

    pub(super) fn release(_: &File) {}
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_second_writer_cannot_reach_the_log_however_soon_it_comes() {
        let scratch = Scratch::new().unwrap();
        let mut log = GatedLog::new(&scratch).unwrap();
        let door = log.door().to_owned();
        let writers = std::thread::spawn(move || {
            let mut first = File::create(&door).unwrap();
            fs::write(&door, "the second writer's words").unwrap();
            first.write_all(b"first").unwrap();
        });
        // A reader that is late must lose nothing.
        std::thread::sleep(std::time::Duration::from_millis(50));
        let mut bytes = Vec::new();
        while !writers.is_finished() {
            log.read(&mut bytes).unwrap();
        }
        log.read(&mut bytes).unwrap();
        assert_eq!(String::from_utf8_lossy(&bytes), "first");
    }
}

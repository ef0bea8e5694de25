//! Reads the memory and the descriptors of a thread that waits in a traced call.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// No page is smaller, so a read that stays within one of these is whole or fails.
const PAGE: u64 = 4096;
const LONGEST_PATH: usize = 4096;
/// Enough for most paths.
const FIRST_READ: u64 = 256;

/// By its thread ID.
#[derive(Clone, Copy)]
pub(super) struct Tracee(pub(super) u32);

impl Tracee {
    pub(super) fn bytes(self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: `ours` describes a buffer that outlives the call. The kernel checks `theirs`.
        let count =
            unsafe { libc::process_vm_readv(self.0.cast_signed(), &ours, 1, &theirs, 1, 0) };
        match usize::try_from(count) {
            Ok(count) if count == length => Ok(bytes),
            Ok(_) => Err(io::Error::from_raw_os_error(libc::EFAULT)),
            Err(_) => Err(io::Error::last_os_error()),
        }
    }

    pub(super) fn word(self, address: u64) -> io::Result<u64> {
        let bytes = self.bytes(address, size_of::<u64>())?;
        Ok(u64::from_ne_bytes(bytes.try_into().unwrap_or_default()))
    }

    /// The text at `address`, up to its zero.
    pub(super) fn path(self, address: u64) -> io::Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < LONGEST_PATH {
            let next = address.wrapping_add(text.len() as u64);
            let wanted = if text.is_empty() { FIRST_READ } else { PAGE };
            let part = self.bytes(next, wanted.min(PAGE - next % PAGE) as usize)?;
            let end = memchr::memchr(0, &part);
            text.extend_from_slice(&part[..end.unwrap_or(part.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(OsString::from_vec(text).into())
    }

    /// What is behind a descriptor: an absolute path, or a text such as `socket:[5]`.
    pub(super) fn behind(self, descriptor: i32) -> io::Result<PathBuf> {
        match descriptor {
            libc::AT_FDCWD => fs::read_link(self.own_file("cwd")),
            _ => fs::read_link(self.own_file(&format!("fd/{descriptor}"))),
        }
    }

    /// `path` as it is meant from the directory behind `descriptor`.
    pub(super) fn absolute(self, descriptor: i32, path: PathBuf) -> io::Result<PathBuf> {
        if path.is_absolute() {
            return Ok(path);
        }
        let start = self.behind(descriptor)?;
        if !start.is_absolute() {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(if path.as_os_str().is_empty() { start } else { start.join(path) })
    }

    pub(super) fn is_at_the_start(self, descriptor: i32) -> io::Result<bool> {
        Ok(fs::read(self.own_file(&format!("fdinfo/{descriptor}")))?.starts_with(b"pos:\t0\n"))
    }

    pub(super) fn own_file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    /// Whether `number` is the ID of this thread, or of its process.
    pub(super) fn goes_by(self, number: &str) -> bool {
        number.parse::<u32>().is_ok_and(|id| {
            id == self.0 || Path::new(&format!("/proc/{id}/task/{}", self.0)).exists()
        })
    }
}

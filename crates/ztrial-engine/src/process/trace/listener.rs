//! The descriptor on which the kernel reports a filter's calls.
#![allow(unsafe_code)]

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use libc::{seccomp_notif, seccomp_notif_resp};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

/// Has the kernel switch straight between a caller and its listener, which is much quicker.
const SYNCHRONOUS_WAKE_UP: u64 = 1;

pub(super) struct Listener(pub(super) OwnedFd);

impl Listener {
    /// Waits for a new process to send its listener. `None` if none was started.
    pub(super) fn receive(channel: OwnedFd) -> Option<Self> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC;
        retry_on_intr(|| recvmsg(&channel, &mut [IoSliceMut::new(&mut [0])], &mut control, flags))
            .ok()?;
        let RecvAncillaryMessage::ScmRights(mut descriptors) = control.drain().next()? else {
            return None;
        };
        let listener = Self(descriptors.next()?);
        // SAFETY: the request takes a plain number. Kernels before 6.6 refuse it, and are slower.
        unsafe {
            libc::ioctl(listener.raw(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNCHRONOUS_WAKE_UP)
        };
        Some(listener)
    }

    /// Holds each call until `observer` has seen it, for as long as some process has the filter.
    pub(super) fn serve(&self, mut observer: impl FnMut(&seccomp_notif)) -> io::Result<()> {
        while self.events(None)?.contains(PollFlags::IN) {
            if let Some(call) = self.next_call()? {
                observer(&call);
                self.let_through(call.id)?;
            }
        }
        Ok(())
    }

    /// Whether some process still has the filter.
    pub(super) fn is_needed(&self) -> bool {
        self.events(Some(&Timespec::default())).is_ok_and(|events| !events.contains(PollFlags::HUP))
    }

    fn events(&self, patience: Option<&Timespec>) -> io::Result<PollFlags> {
        loop {
            let mut wanted = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut wanted, patience))?;
            // The kernel also says `ERR` if a signal came while it looked.
            if wanted[0].revents() != PollFlags::ERR {
                return Ok(wanted[0].revents());
            }
        }
    }

    fn next_call(&self) -> io::Result<Option<seccomp_notif>> {
        // SAFETY: the structure holds only numbers, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request writes one such structure.
        let status = unsafe { libc::ioctl(self.raw(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) };
        Ok(was_still_waiting(status)?.then_some(call))
    }

    fn let_through(&self, id: u64) -> io::Result<()> {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let answer = seccomp_notif_resp { id, val: 0, error: 0, flags };
        loop {
            // SAFETY: the request reads one such structure.
            let status =
                unsafe { libc::ioctl(self.raw(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
            if status == 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return was_still_waiting(status).map(drop);
            }
        }
    }

    fn raw(&self) -> i32 {
        self.0.as_raw_fd()
    }
}

/// Reads the status of a request that has just returned. A signal can end a call's wait.
fn was_still_waiting(status: i32) -> io::Result<bool> {
    let error = io::Error::last_os_error();
    match error.kind() {
        _ if status == 0 => Ok(true),
        io::ErrorKind::NotFound | io::ErrorKind::Interrupted => Ok(false),
        _ => Err(error),
    }
}

//! The seccomp filter that has the kernel report the traced calls.
#![allow(unsafe_code)]

use std::io::{self, IoSlice};
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF, c_ulong, seccomp_data, sock_filter};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::calls::{self, Meaning};
use crate::process::trace_setting::NoTracing;

/// From here on a call can be let through, and a listener learns that its last process is gone.
const OLDEST_KERNEL: (u32, u32) = (5, 9);
/// From here on no signal interrupts a call that the tracer has begun to look at.
const KERNEL_THAT_WAITS: (u32, u32) = (5, 19);

/// The message that hands the listener over must pass, since nobody listens yet. No other program
/// has a use for these flags together.
const HANDOVER: SendFlags = SendFlags::NOSIGNAL.union(SendFlags::EOR).union(SendFlags::CONFIRM);

pub(super) struct Filter {
    program: Vec<sock_filter>,
    flags: c_ulong,
    /// The kernel takes a filter from an ordinary user only if set-uid programs lose their effect.
    pub(super) forgoes_privileges: bool,
}

impl Filter {
    /// Finds out, by trying, how this system takes a filter.
    pub(super) fn new() -> Result<Self, NoTracing> {
        let kernel = kernel_version().filter(|version| *version >= OLDEST_KERNEL);
        // Without the second flag, older kernels slow a filtered process down to guard it.
        let mut flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        if kernel.ok_or(NoTracing::OtherSystem)? >= KERNEL_THAT_WAITS {
            flags |= libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        }
        let mut trial =
            Self { program: vec![give(SECCOMP_RET_ALLOW)], flags, forgoes_privileges: false };
        let try_both_ways = || {
            trial.install().or_else(|_| {
                trial.forgoes_privileges = true;
                trial.install()
            })
        };
        // A filter binds only the thread that installs it, and that thread's children.
        let tried = std::thread::scope(|threads| {
            let thread = std::thread::Builder::new().spawn_scoped(threads, try_both_ways)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        match tried {
            Ok(_) => Ok(Self { program: program(), ..trial }),
            Err(error) if error.raw_os_error() == Some(libc::EBUSY) => Err(NoTracing::Nested),
            Err(error) => Err(NoTracing::Refused(error)),
        }
    }

    /// Binds this thread, and sends the listener. It only makes system calls, so it may be called
    /// between `fork` and `exec`.
    pub(super) fn install_and_hand_over(&self, channel: BorrowedFd<'_>) -> io::Result<()> {
        let listener = self.install()?;
        let descriptors = [listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(channel, &[IoSlice::new(&[0])], &mut control, HANDOVER)?;
        Ok(())
    }

    /// Returns the listener.
    fn install(&self) -> io::Result<OwnedFd> {
        if self.forgoes_privileges {
            rustix::thread::set_no_new_privs(true)?;
        }
        let filter = self.program.as_ptr().cast_mut();
        let program = libc::sock_fprog { len: self.program.len() as u16, filter };
        // SAFETY: the kernel only reads the program, which outlives the call.
        let listener = unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, self.flags, &program)
        };
        if listener < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the call has returned a new descriptor, which nothing else owns.
        Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
    }
}

fn kernel_version() -> Option<(u32, u32)> {
    let names = rustix::system::uname();
    let mut numbers = names.release().to_str().ok()?.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn program() -> Vec<sock_filter> {
    let (report, allow) = (give(SECCOMP_RET_USER_NOTIF), give(SECCOMP_RET_ALLOW));
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(libc::BPF_JEQ, calls::ARCHITECTURE, 1, 0),
        report,
        load(offset_of!(seccomp_data, nr)),
        jump(libc::BPF_JGE, calls::FIRST_UNKNOWN, 0, 1),
        report,
    ];
    // This reads the lower half of the argument.
    let if_argument = |position: usize, value: u32, then, otherwise| {
        let offset = offset_of!(seccomp_data, args) + position * size_of::<u64>();
        vec![load(offset), jump(libc::BPF_JEQ, value, 0, 1), then, otherwise]
    };
    for &(number, meaning) in calls::traced() {
        let decision = match meaning {
            Meaning::Seek => if_argument(2, libc::SEEK_SET as u32, allow, report),
            // That is the length of the address, and a connected socket needs none.
            Meaning::SendTo => if_argument(5, 0, allow, report),
            Meaning::SendMessage => if_argument(2, HANDOVER.bits(), allow, report),
            _ => vec![report],
        };
        program.push(jump(libc::BPF_JEQ, number as u32, 0, decision.len() as u8));
        program.extend(decision);
    }
    program.push(allow);
    program
}

fn load(offset: usize) -> sock_filter {
    let code = (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16;
    sock_filter { code, jt: 0, jf: 0, k: offset as u32 }
}

/// Compares what was loaded with `value`, and skips so many instructions.
fn jump(comparison: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    let code = (libc::BPF_JMP | comparison | libc::BPF_K) as u16;
    sock_filter { code, jt: if_true, jf: if_false, k: value }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_RET | libc::BPF_K) as u16, jt: 0, jf: 0, k: action }
}

//! The system calls that are traced, and what each of them means.

use libc::c_long;

use self::Links::{Followed, If, Kept, Unless};
use self::Meaning::{Link, Open, Rename, Untraceable, Use};
use self::Place::{At, Path};
use super::deed::Act;

/// The calls from this number on are newer than this table, and any of them may take a path.
pub(super) const FIRST_UNKNOWN: u32 = 463;
#[cfg(target_arch = "x86_64")]
pub(super) const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub(super) const ARCHITECTURE: u32 = 0xc000_00b7;

/// The numbers are positions among a call's arguments.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Use(Place, Links, Act),
    /// With the flags of `open`, which the mode follows.
    Open(Place, usize),
    /// `creat`
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    Create,
    /// The flags are in a structure.
    OpenHow,
    /// `unlinkat`, whose flags say whether it is a directory.
    Remove,
    List,
    Measure,
    /// It can show the length, unless it goes to a given place.
    Seek,
    /// With its flags, if it has any.
    Rename(Place, Place, Option<usize>),
    Link(Place, Links, Place),
    Bind,
    Connect,
    SendTo,
    SendMessage,
    SendMessages,
    Seccomp,
    Untraceable(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A path, which starts from the working directory.
    Path(usize),
    /// A directory's descriptor, which the path follows.
    At(usize),
}

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy)]
pub(super) enum Links {
    Followed,
    Kept,
    /// These flags may hold `AT_SYMLINK_NOFOLLOW`.
    Unless(usize),
    /// These flags may hold `AT_SYMLINK_FOLLOW`.
    If(usize),
}

const EVERYWHERE: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, Open(At(0), 2)),
    (libc::SYS_openat2, Meaning::OpenHow),
    (libc::SYS_statx, Use(At(0), Unless(2), Act::Stat)),
    (libc::SYS_newfstatat, Use(At(0), Unless(3), Act::Stat)),
    (libc::SYS_fstat, Meaning::Measure),
    (libc::SYS_lseek, Meaning::Seek),
    (libc::SYS_statfs, Use(Path(0), Followed, Act::Probe)),
    (libc::SYS_faccessat, Use(At(0), Followed, Act::Probe)),
    (libc::SYS_faccessat2, Use(At(0), Unless(3), Act::Probe)),
    (libc::SYS_readlinkat, Use(At(0), Kept, Act::Probe)),
    (libc::SYS_chdir, Use(Path(0), Followed, Act::Probe)),
    (libc::SYS_inotify_add_watch, Use(Path(1), Followed, Act::Probe)),
    (libc::SYS_getxattr, Use(Path(0), Followed, Act::Probe)),
    (libc::SYS_lgetxattr, Use(Path(0), Kept, Act::Probe)),
    (libc::SYS_listxattr, Use(Path(0), Followed, Act::Probe)),
    (libc::SYS_llistxattr, Use(Path(0), Kept, Act::Probe)),
    (libc::SYS_getdents64, Meaning::List),
    (libc::SYS_execve, Use(Path(0), Followed, Act::Execute)),
    (libc::SYS_execveat, Use(At(0), Unless(4), Act::Execute)),
    (libc::SYS_mkdirat, Use(At(0), Kept, Act::Make)),
    (libc::SYS_mknodat, Use(At(0), Kept, Act::Make)),
    (libc::SYS_symlinkat, Use(At(1), Kept, Act::Make)),
    (libc::SYS_linkat, Link(At(0), If(4), At(2))),
    (libc::SYS_unlinkat, Meaning::Remove),
    (RENAMEAT, Rename(At(0), At(2), None)),
    (libc::SYS_renameat2, Rename(At(0), At(2), Some(4))),
    (libc::SYS_truncate, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_fchmodat, Use(At(0), Followed, Act::Alter)),
    (libc::SYS_fchmodat2, Use(At(0), Unless(3), Act::Alter)),
    (libc::SYS_fchownat, Use(At(0), Unless(4), Act::Alter)),
    (libc::SYS_utimensat, Use(At(0), Unless(3), Act::Alter)),
    (libc::SYS_setxattr, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_lsetxattr, Use(Path(0), Kept, Act::Alter)),
    (libc::SYS_removexattr, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_lremovexattr, Use(Path(0), Kept, Act::Alter)),
    (libc::SYS_bind, Meaning::Bind),
    (libc::SYS_connect, Meaning::Connect),
    (libc::SYS_sendto, Meaning::SendTo),
    (libc::SYS_sendmsg, Meaning::SendMessage),
    (libc::SYS_sendmmsg, Meaning::SendMessages),
    (libc::SYS_seccomp, Meaning::Seccomp),
    (libc::SYS_io_uring_setup, Untraceable("io_uring")),
    (libc::SYS_name_to_handle_at, Untraceable("a file handle")),
    (libc::SYS_open_by_handle_at, Untraceable("a file handle")),
    (libc::SYS_fanotify_init, Untraceable("fanotify")),
    (libc::SYS_chroot, Untraceable("another root")),
    (libc::SYS_pivot_root, Untraceable("another root")),
    (libc::SYS_setns, Untraceable("another namespace")),
    (libc::SYS_mount, Untraceable("a mount")),
    (libc::SYS_umount2, Untraceable("a mount")),
    (libc::SYS_open_tree, Untraceable("a mount")),
    (libc::SYS_fsopen, Untraceable("a mount")),
    (libc::SYS_pidfd_getfd, Untraceable("another process's descriptor")),
    (libc::SYS_shmget, Untraceable("System V IPC")),
    (libc::SYS_semget, Untraceable("System V IPC")),
    (libc::SYS_msgget, Untraceable("System V IPC")),
    (libc::SYS_mq_open, Untraceable("a message queue")),
    (libc::SYS_add_key, Untraceable("the kernel's keyring")),
    (libc::SYS_request_key, Untraceable("the kernel's keyring")),
    (libc::SYS_keyctl, Untraceable("the kernel's keyring")),
    (libc::SYS_bpf, Untraceable("BPF")),
];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;

#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, Meaning)] = &[
    (libc::SYS_open, Open(Path(0), 1)),
    (libc::SYS_creat, Meaning::Create),
    (libc::SYS_stat, Use(Path(0), Followed, Act::Stat)),
    (libc::SYS_lstat, Use(Path(0), Kept, Act::Stat)),
    (libc::SYS_access, Use(Path(0), Followed, Act::Probe)),
    (libc::SYS_readlink, Use(Path(0), Kept, Act::Probe)),
    (libc::SYS_getdents, Meaning::List),
    (libc::SYS_mkdir, Use(Path(0), Kept, Act::Make)),
    (libc::SYS_mknod, Use(Path(0), Kept, Act::Make)),
    (libc::SYS_symlink, Use(Path(1), Kept, Act::Make)),
    (libc::SYS_link, Link(Path(0), Kept, Path(1))),
    (libc::SYS_unlink, Use(Path(0), Kept, Act::Alter)),
    (libc::SYS_rmdir, Use(Path(0), Kept, Act::RemoveDirectory)),
    (libc::SYS_rename, Rename(Path(0), Path(1), None)),
    (libc::SYS_chmod, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_chown, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_lchown, Use(Path(0), Kept, Act::Alter)),
    (libc::SYS_utime, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_utimes, Use(Path(0), Followed, Act::Alter)),
    (libc::SYS_futimesat, Use(At(0), Followed, Act::Alter)),
];
#[cfg(target_arch = "aarch64")]
const OLDER: &[(c_long, Meaning)] = &[];

/// Each with its number.
pub(super) fn traced() -> impl Iterator<Item = &'static (c_long, Meaning)> {
    EVERYWHERE.iter().chain(OLDER)
}

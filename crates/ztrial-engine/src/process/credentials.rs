//! What a process inherits, beside its variables, that decides what it may do.

use rustix::process::{Resource, getegid, geteuid, getgroups, getrlimit};

/// The others follow the machine's size.
const LIMITS: [Resource; 5] =
    [Resource::Nofile, Resource::Stack, Resource::As, Resource::Data, Resource::Fsize];

/// The user, the groups, the limits and the mask for new files' modes, as a text to compare.
pub(crate) fn credentials() -> String {
    let groups = getgroups().unwrap_or_default().into_iter().map(|group| group.as_raw());
    let ids = [geteuid().as_raw(), getegid().as_raw()].into_iter().chain(groups).map(u64::from);
    let limits = LIMITS.map(|resource| getrlimit(resource).current.unwrap_or(u64::MAX));
    let mask = mode_mask_of(std::process::id()).map(u64::from);
    ids.chain(limits).chain(mask).map(|number| format!("{number} ")).collect()
}

/// The bits that a thread leaves out of a new file's mode. No call reads them without setting them.
pub(super) fn mode_mask_of(thread: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let mask = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
    u32::from_str_radix(mask.trim(), 8).ok()
}

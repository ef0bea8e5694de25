//! What a process inherits, beside its variables, that decides what it may do with files.

use rustix::process::{getegid, geteuid, getgroups};

/// The user, the groups and the mask for new files' modes, as a text to compare.
pub(crate) fn credentials() -> String {
    // No call reads the mask without setting it.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("Umask:")).unwrap_or_default();
    let groups = getgroups().unwrap_or_default().into_iter().map(|group| group.as_raw());
    let ids = [geteuid().as_raw(), getegid().as_raw()].into_iter().chain(groups);
    ids.map(|id| format!("{id} ")).chain([mask.trim().to_owned()]).collect()
}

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
    // No call reads the mask without setting it.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("Umask:")).unwrap_or_default();
    ids.chain(limits).map(|number| format!("{number} ")).chain([mask.trim().to_owned()]).collect()
}

//! Shares out the file descriptors that this process may have open.

use rustix::process::{Resource, getrlimit};

/// A watched process takes two for its output, and now and then one for a file.
const FOR_EACH_PROCESS: u64 = 3;
/// Starting a process takes this many more for a moment.
const FOR_A_START: u64 = 7;
/// For the history, the caller's reports and the like.
const RESERVE: u64 = 12;

/// How many processes can be watched at once, if they start one after another.
pub(crate) fn most_processes() -> usize {
    let count = free().saturating_sub(FOR_A_START) / FOR_EACH_PROCESS;
    count.try_into().unwrap_or(usize::MAX).max(1)
}

/// Whether this many processes may all start at the same moment.
pub(super) fn allow_starting(processes: usize) -> bool {
    free() / (FOR_EACH_PROCESS + FOR_A_START) >= processes as u64
}

fn free() -> u64 {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let open = std::fs::read_dir("/dev/fd").map_or(0, Iterator::count);
    limit.saturating_sub(open as u64 + RESERVE)
}

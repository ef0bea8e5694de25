//! Shares out the file descriptors that this process may have open.

use rustix::process::{Resource, getrlimit};

/// A watched process takes two for its output, and now and then one for a file.
const FOR_EACH_PROCESS: u64 = 3;
/// Its tracer takes a listener, and up to two for files or for the start.
const FOR_A_TRACE: u64 = 3;
/// Starting a process takes this many more for a moment.
const FOR_A_START: u64 = 7;
/// For the history, the caller's reports and the like.
const RESERVE: u64 = 12;

/// How many processes can be watched at once, if they start one after another.
pub(crate) fn most_processes(are_traced: bool) -> usize {
    let count = free().saturating_sub(FOR_A_START) / for_each(are_traced);
    count.try_into().unwrap_or(usize::MAX).max(1)
}

/// Whether this many processes may all start at the same moment.
pub(super) fn allow_starting(processes: usize, are_traced: bool) -> bool {
    free() / (for_each(are_traced) + FOR_A_START) >= processes as u64
}

fn for_each(is_traced: bool) -> u64 {
    FOR_EACH_PROCESS + if is_traced { FOR_A_TRACE } else { 0 }
}

fn free() -> u64 {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let open = std::fs::read_dir("/dev/fd").map_or(0, Iterator::count);
    limit.saturating_sub(open as u64 + RESERVE)
}

//! Shares independent pieces of work out to threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// What `work` gives for each item, in their order. Up to `width` threads do it, this one among them.
pub(crate) fn side_by_side<T: Sync, R: Send + Sync>(
    items: &[T],
    width: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let taken = AtomicUsize::new(0);
    let work_while_any_is_left = || {
        loop {
            let at = taken.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(at) else { return };
            results[at].get_or_init(|| work(item));
        }
    };
    thread::scope(|threads| {
        for _ in 1..width.min(items.len()) {
            // If the machine has no thread to spare, the others do the work.
            let _ = thread::Builder::new().spawn_scoped(threads, work_while_any_is_left);
        }
        work_while_any_is_left();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

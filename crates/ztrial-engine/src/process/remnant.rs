//! What a set-up script has left running, such as a server for the tests.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::Instant;

use super::child::{Group, LEAK_POLL};
use super::output::Output;
use super::table::Census;
use super::watch::{STOP_GRACE, TICK};

/// Dropping it ends those processes.
pub(crate) struct Remnant<'a> {
    group: Option<Group<'a>>,
    /// That of the processes which have left the group.
    mark: PathBuf,
    census: &'a Census,
    is_over: Arc<AtomicBool>,
}

impl<'a> Remnant<'a> {
    pub(super) fn new(
        group: Option<Group<'a>>,
        mut output: Output,
        mark: PathBuf,
        census: &'a Census,
    ) -> Self {
        let is_over = Arc::new(AtomicBool::new(false));
        let for_the_thread = Arc::clone(&is_over);
        // A server that logs would die of a closed pipe, and hang on a full one.
        let _ = thread::Builder::new().spawn(move || {
            while !for_the_thread.load(Ordering::Relaxed) && output.read(TICK).is_ok() {}
        });
        Self { group, mark, census, is_over }
    }
}

impl Drop for Remnant<'_> {
    fn drop(&mut self) {
        // The teardown may have emptied the group since.
        if let Some(mut group) = self.group.take().and_then(Group::if_any_is_left) {
            group.terminate();
            let asked = Instant::now();
            while matches!(group.is_empty(), Ok(false)) && asked.elapsed() < STOP_GRACE {
                sleep(LEAK_POLL);
            }
        }
        self.census.end_marked(&self.mark, &HashSet::new());
        self.is_over.store(true, Ordering::Relaxed);
    }
}

//! Notices that libtest goes on without its log, because a test has reused the descriptor.
//!
//! Whatever runs then gets no verdict, and runs under the time limit of the wrong test.

use std::time::{Duration, Instant};

use crate::process::GatedLog;

/// A process that is only exiting has lost its log too, for a moment.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct LogWatch {
    /// The position of the last test that had no record when the next one's marker came.
    /// A test can print that marker, so this is only a suspicion.
    overtaken: Option<usize>,
    lost_since: Option<Instant>,
}

impl LogWatch {
    pub(super) fn note_overtaken(&mut self, position: usize) {
        self.overtaken = Some(position);
    }

    pub(super) fn was_overtaken(&self, position: usize) -> bool {
        self.overtaken == Some(position)
    }

    /// `position` is that of the first test without a record.
    pub(super) fn is_lost(&mut self, position: usize, log: &GatedLog) -> bool {
        if !(self.was_overtaken(position) && log.has_lost_its_writer()) {
            self.lost_since = None;
            return false;
        }
        self.lost_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE
    }
}

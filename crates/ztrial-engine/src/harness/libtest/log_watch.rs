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
    /// The marker of the test that runs has not come. Once a test has closed stdout none will, so
    /// nothing would show that the process has gone on.
    is_blind: bool,
    lost_since: Option<Instant>,
}

impl LogWatch {
    pub(super) fn note_overtaken(&mut self, position: usize) {
        self.overtaken = Some(position);
    }

    pub(super) fn set_blind(&mut self, is_blind: bool) {
        self.is_blind = is_blind;
    }

    /// Whether the process may have gone past the test at `position`, which has no record.
    pub(super) fn may_have_gone_past(&self, position: usize) -> bool {
        self.is_blind || self.overtaken == Some(position)
    }

    /// `position` is that of the first test without a record.
    pub(super) fn is_lost(&mut self, position: usize, log: &GatedLog) -> bool {
        if !(self.may_have_gone_past(position) && log.has_lost_its_writer()) {
            self.lost_since = None;
            return false;
        }
        self.lost_since.get_or_insert_with(Instant::now).elapsed() >= PATIENCE
    }
}

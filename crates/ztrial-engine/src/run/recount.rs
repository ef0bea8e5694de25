//! Gets back the counts for coverage that a crash took with it.

use std::collections::HashSet;

use ztrial_schema::Status;

use super::dispatch::{self, Context};
use crate::model::{Plan, Row, TestId};

/// A process writes its counts as it exits. So the tests that passed in one that later died run
/// again, for their counts alone.
pub(super) fn run(plan: &Plan, context: Context<'_>, rows: &mut [Row]) {
    let lost = passes(rows, |row| row.lost_counts);
    let again = plan.narrowed(|test| lost.contains(&test)).without_faults();
    let rerun = dispatch::run_unseen(&again, context, " again, for their coverage counts");
    let recovered = passes(&rerun, |row| !row.lost_counts);
    for row in rows {
        if row.test.is_some_and(|test| recovered.contains(&test)) {
            row.lost_counts = false;
        }
    }
}

fn passes(rows: &[Row], fits: impl Fn(&Row) -> bool) -> HashSet<TestId> {
    let fitting = rows.iter().filter(|row| row.status() == Status::Passed && fits(row));
    fitting.filter_map(|row| row.test).collect()
}

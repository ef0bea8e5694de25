//! Gets back the counts for coverage that a crash took with it.

use std::collections::HashSet;

use super::dispatch::{self, Context};
use crate::model::{Cause, Plan, Row, TestId};

/// A process writes its counts as it exits. So the tests that came to their end in one that
/// later died run again, for their counts alone.
pub(super) fn run(plan: &Plan, context: Context<'_>, rows: &mut [Row]) {
    let lost = finished(rows, |row| row.lost_counts);
    let again = plan.narrowed(|test| lost.contains(&test)).without_faults();
    let rerun = dispatch::run_unseen(&again, context, " again, for their coverage counts");
    let recovered = finished(&rerun, |row| !row.lost_counts);
    for row in rows {
        if row.test.is_some_and(|test| recovered.contains(&test)) {
            row.lost_counts = false;
        }
    }
}

fn finished(rows: &[Row], fits: impl Fn(&Row) -> bool) -> HashSet<TestId> {
    let fitting = rows.iter().filter(|row| row.cause == Cause::Verdict && fits(row));
    fitting.filter_map(|row| row.test).collect()
}

//! Tries the last failures before the rest.
//!
//! One that now passes runs again in its usual place, since it may fail only after another test.

use std::collections::HashSet;

use super::dispatch::{self, Context};
use super::ledger::Audience;
use crate::model::{Event, Plan, Row, Sharing, TestId};

pub(super) fn run(plan: &Plan, context: Context<'_>, mut audience: Audience<'_, '_>) -> Vec<Row> {
    // The queue puts other kinds of job first without taking them apart.
    let is_in_a_batch = |test| plan.suite_of(test).protocol.sharing == Sharing::Batches;
    let early = plan.narrowed(|test| plan[test].past.was_red && is_in_a_batch(test));
    let mut rows = Vec::new();
    if early.test_count() < plan.test_count() {
        let observer = &mut |event| match event {
            Event::Finished(result, _) | Event::Showing(result) if result.status().is_green() => {}
            Event::SuiteFinished { .. } => {}
            _ => (audience.observer)(event),
        };
        let history = audience.history.as_deref_mut();
        rows = dispatch::run(&early.without_faults(), context, Audience { observer, history });
        rows.retain(|row| !row.is_green());
    }

    let still_red: HashSet<TestId> = rows.iter().filter_map(|row| row.test).collect();
    let rest = plan.narrowed(|test| !still_red.contains(&test));
    rows.extend(dispatch::run(&rest, context, audience));
    rows.sort_by_key(|row| (row.suite, row.test.is_none(), row.test));
    rows
}

//! Under `--watch`, tries the last failures before the rest.
//!
//! One that now passes runs again in its usual place, since it may fail only after another test.

use std::collections::HashSet;

use crate::engine::{self, Context, Progress, Row};
use crate::plan::{Plan, Protocol};

pub(super) fn run(
    plan: &Plan,
    context: &Context<'_>,
    observer: &mut dyn FnMut(Progress<'_>),
) -> Vec<Row> {
    observer(Progress::Planned { plan, pace: context.pace });
    // The queue puts other kinds of job first without taking them apart.
    let early = plan
        .narrowed(|test| plan[test].past.red && plan[plan[test].suite].protocol == Protocol::Batch);
    let mut rows = Vec::new();
    if early.test_count() < plan.test_count() {
        rows = engine::run(&early.without_faults(), context, &mut |progress| match progress {
            Progress::Finished(row) if row.status().is_green() => {}
            Progress::Planned { .. } | Progress::SuiteFinished { .. } => {}
            _ => observer(progress),
        });
        rows.retain(|row| !row.result.status().is_green());
    }
    let still_red: HashSet<_> = rows.iter().filter_map(|row| row.test).collect();
    rows.extend(engine::run(
        &plan.narrowed(|test| !still_red.contains(&test)),
        context,
        &mut |progress| {
            if !matches!(progress, Progress::Planned { .. }) {
                observer(progress);
            }
        },
    ));
    rows.sort_by_key(|row| (row.suite, row.test.is_none(), row.test));
    rows
}

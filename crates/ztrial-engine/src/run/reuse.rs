//! Brings the result cache into a run, and says where it is of no use.

use std::path::Path;

use crate::model::{Course, Event, Plan, Row, Warning};
use crate::store::{self, Stock};

/// Tells of what the cache holds, once the run has been announced.
pub(super) fn announce(plan: &Plan, stock: &Stock<'_>, observer: &mut dyn FnMut(Event)) {
    let why =
        "a target runner or a wrapper starts the tests, and may do so where they cannot be traced"
            .to_owned();
    match stock.count_behind_runners() {
        0 => {}
        tests if tests == plan.test_count() => observer(Event::Warning(Warning::NotTraced(why))),
        tests => observer(Event::Warning(Warning::PartlyTraced { tests, why })),
    }
    let reused = plan.selected().filter(|&test| plan[test].course == Course::Reused).count();
    if reused > 0 {
        observer(Event::Reusing(reused));
    }
}

/// Adds the rows to the cache. `artifacts` is where their files are.
pub(super) fn conclude(
    stock: &Stock<'_>,
    rows: &mut [Row],
    artifacts: &Path,
    observer: &mut dyn FnMut(Event),
) {
    for row in rows.iter_mut().filter(|row| !row.is_reused) {
        if let (Some(test), Some(testimony)) = (row.test, &mut row.testimony) {
            testimony.further.0.extend(stock.declared_for(test).0);
        }
    }
    if let Err(error) = store::keep(stock, rows, artifacts) {
        observer(Event::Warning(Warning::CacheNotSaved(error.to_string())));
    }
    let mut lost_track = rows.iter().filter_map(|row| {
        let obstacle = row.testimony.as_ref()?.obstacle()?;
        obstacle.is_a_limit_of_tracing().then_some((row, obstacle))
    });
    if let Some((row, obstacle)) = lost_track.next() {
        let why = format!("the process of `{}` {obstacle}", row.result.name());
        observer(Event::Warning(Warning::PartlyTraced { tests: 1 + lost_track.count(), why }));
    }
}

//! Puts a run together from passes over its plan, as the options ask.

use std::time::Instant;

use super::dispatch::{self, Context};
use super::ledger::Audience;
use super::{diagnose, failures_first, recount, repeat, reuse};
use crate::error::Error;
use crate::model::{Attempt, Event, Outcome, Plan, Row, Warning};
use crate::store::HistoryWriter;

pub(crate) fn run(
    plan: &Plan,
    context: Context<'_>,
    started: Instant,
    observer: &mut dyn FnMut(Event),
) -> Result<Outcome, Error> {
    let artifacts = context.launcher.artifacts;
    let with_courses = context.stock.map(|stock| stock.with_courses(artifacts));
    let plan = with_courses.as_ref().unwrap_or(plan);
    let options = &plan.policy.options;
    let mut history = HistoryWriter::new(plan);
    if !plan.is_empty() {
        let suites = plan.suites.iter().filter(|suite| !suite.selected.is_empty()).count();
        observer(Event::Starting { tests: plan.test_count(), suites, jobs: context.pace.range() });
    }
    if let Some(stock) = context.stock {
        reuse::announce(plan, stock, observer);
    }

    let audience = Audience { observer, history: Some(&mut history) };
    let mut rows = match options.repeat {
        Some(rounds) => repeat::run(plan, context, rounds.get(), audience),
        None if options.failures_first => failures_first::run(plan, context, audience),
        None => dispatch::run(plan, context, audience),
    };
    if let Err(error) = history.finish(&rows) {
        observer(Event::Warning(Warning::HistoryNotSaved(error.to_string())));
    }
    if let Some(stock) = context.stock {
        reuse::conclude(stock, &mut rows, artifacts, observer);
    }
    if plan.is_instrumented {
        recount::run(plan, context, &mut rows);
    }
    if options.diagnose {
        diagnose::run(plan, context, &mut rows, observer);
    }
    for file in context.launcher.freshness.replaced_files() {
        observer(Event::Warning(Warning::Replaced(file)));
    }
    let mut leaks = context.launcher.supervisor.finish();
    leaks.extend(plan.listing_leaks.iter().cloned());
    leaks.sort();

    let was_cancelled = context.launcher.stop.is_cancelled();
    if was_cancelled && rows.iter().all(Row::is_green) {
        let row = Row::new(Attempt::cancelled_run());
        observer(row.finished_event());
        rows.push(row);
    }
    if plan.must_run_a_test && !rows.is_empty() && rows.iter().all(Row::was_left_out) {
        return Err(Error::OnlyIgnored);
    }
    let duration = plan.listing_time + started.elapsed();
    Ok(Outcome { plan: plan.clone(), rows, leaks, duration, was_cancelled })
}

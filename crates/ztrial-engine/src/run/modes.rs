//! Puts a run together from passes over its plan, as the options ask.

use std::time::{Instant, SystemTime};

use super::dispatch::{self, Context};
use super::ledger::Audience;
use super::scripts::Scripts;
use super::{diagnose, failures_first, recount, repeat, reuse};
use crate::error::Error;
use crate::model::{Attempt, Event, Outcome, Plan, Row, Suite, Warning, locked};
use crate::store::HistoryWriter;

pub(crate) fn run(
    plan: &Plan,
    context: Context<'_>,
    started: Instant,
    observer: &mut dyn FnMut(Event),
) -> Result<Outcome, Error> {
    let launcher = context.launcher;
    let artifacts = launcher.artifacts;
    let with_courses = context.stock.map(|stock| stock.with_courses(artifacts));
    let plan = with_courses.as_ref().unwrap_or(plan);
    let options = &plan.policy.options;
    // What a person does in a debugger says nothing of the test's next run.
    let mut history = (!options.is_debugged()).then(|| HistoryWriter::new(plan));
    if !plan.is_empty() {
        let suites = plan.suites.iter().filter(|suite| !suite.selected.is_empty()).count();
        observer(Event::Starting { tests: plan.test_count(), suites, jobs: context.pace.range() });
    }
    if let Some(stock) = context.stock {
        reuse::announce(plan, stock, observer);
    }

    let scripts = Scripts::set_up(plan, launcher, context.timeline, observer);
    let timeline = context.timeline;
    let context = Context { provisions: &scripts.provisions, ..context };
    let audience = Audience { observer, history: history.as_mut() };
    let mut rows = match options.repeat {
        Some(rounds) => repeat::run(plan, context, rounds.get(), audience),
        None if options.failures_first => failures_first::run(plan, context, audience),
        None => dispatch::run(plan, context, audience),
    };
    if let Some(Err(error)) = history.map(|history| history.finish(&rows)) {
        observer(Event::Warning(Warning::HistoryNotSaved(error.to_string())));
    }
    if let Some(stock) = context.stock {
        reuse::conclude(stock, &mut rows, artifacts, observer);
    }
    if plan.is_instrumented {
        recount::run(plan, context, &mut rows);
        let is_partly_counted = |suite: &Suite| {
            suite.target.counting.is_some()
                && suite.is_left_to_rustdoc()
                && !suite.selected.is_empty()
        };
        if plan.suites.iter().any(is_partly_counted) {
            observer(Event::Warning(Warning::DoctestsPartlyCounted));
        }
    }
    if options.diagnose {
        diagnose::run(plan, context, &mut rows, observer);
    }
    for file in launcher.freshness.replaced_files() {
        observer(Event::Warning(Warning::Replaced(file)));
    }
    let has_only_ignored = !rows.is_empty() && rows.iter().all(Row::was_left_out);
    let failed_setups = scripts.failures();
    rows.extend(scripts.tear_down(observer));
    let mut leaks = launcher.supervisor.finish();
    leaks.extend(plan.listing_leaks.iter().cloned());
    leaks.sort();

    let was_cancelled = launcher.stop.is_cancelled();
    if was_cancelled && rows.iter().all(Row::is_green) {
        let row = Row::new(Attempt::cancelled_run());
        row.announce(observer);
        rows.push(row);
    }
    if plan.must_run_a_test && has_only_ignored && !was_cancelled {
        return Err(Error::OnlyIgnored);
    }
    let duration = plan.listing_time + started.elapsed();
    let began = SystemTime::now() - duration;
    let timeline = locked(timeline).spans(plan);
    Ok(Outcome {
        plan: plan.clone(),
        rows,
        leaks,
        failed_setups,
        began,
        duration,
        timeline,
        was_cancelled,
    })
}

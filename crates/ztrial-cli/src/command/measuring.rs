//! Concludes a run's coverage: measures it, shows it, writes its files and judges it.

use ztrial_engine::{Outcome, Row, TargetKind};

use super::delivery::Delivery;
use super::exit::Exit;
use super::exporting::Exports;
use crate::config::Percentage;
use crate::coverage::Measured;
use crate::error::Fault;
use crate::pipeline::{Finished, Pipeline};
use crate::terminal;

/// `None` if the run measures nothing, or was left without anything to measure.
pub(super) fn measure(
    pipeline: &Pipeline<'_>,
    finished: &Finished,
    least: Option<Percentage>,
) -> Option<Result<Measured, Fault>> {
    let outcome = &finished.outcome;
    let measurement = pipeline.measurement.as_ref()?;
    let build = finished.manifest.as_ref()?.instrumented()?;
    // An empty shard is green, but it must not pass for having reached a percentage.
    if outcome.was_cancelled() || (outcome.rows().is_empty() && least.is_none()) {
        return None;
    }
    let measured =
        measurement.conclude(&pipeline.project.workspace, build, have_doctests_run(outcome));
    Some(measured.map(|measured| Measured {
        coverage: measured.coverage.with_minimum(least.map(Percentage::get)),
        ..measured
    }))
}

fn have_doctests_run(outcome: &Outcome) -> bool {
    let is_doctest =
        |row: &Row| outcome.target_of(row).is_some_and(|it| it.kind() == TargetKind::Doc);
    outcome.rows().iter().any(|row| is_doctest(row) && row.result().attempts() > 0)
}

/// Shows the table, and writes `lcov.info`.
pub(super) fn present(
    measured: &Measured,
    pipeline: &Pipeline<'_>,
    outcome: &Outcome,
    exports: &Exports,
    delivery: &mut Delivery,
) {
    terminal::show_coverage(&measured.coverage, outcome.rows());
    for pattern in &measured.idle_patterns {
        terminal::warning(&format!(
            "`{pattern}` leaves no file out of the coverage; paths start from the workspace's root"
        ));
    }
    let fallback = pipeline.project.workspace.state_directory();
    delivery.note(exports.write_other("lcov.info", measured.lcov.as_bytes(), &fallback));
}

/// Too little coverage fails a green run, and leaves any other as it is.
pub(super) fn judge(measured: &Measured, verdict: Exit) -> Exit {
    let Some(shortfall) = measured.coverage.shortfall() else { return verdict };
    terminal::error(&format!("the coverage is too low. {shortfall}"));
    if verdict == Exit::Green { Exit::Failed } else { verdict }
}

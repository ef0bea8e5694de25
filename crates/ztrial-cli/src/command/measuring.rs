//! Concludes a run's coverage: measures it, judges it, shows it and writes its file.

use ztrial_engine::{Outcome, Row, TargetKind};
use ztrial_reports::Coverage;
use ztrial_schema::{Status, TestError, TestResult};

use super::delivery::Delivery;
use super::exporting::Exports;
use crate::config::Percentage;
use crate::coverage::Measured;
use crate::error::{Fault, with_causes};
use crate::pipeline::{Finished, Pipeline};
use crate::terminal;

/// The name of the row that stands for the coverage, if that makes the run red.
const ROW_NAME: &str = "(coverage)";

pub(super) enum Measuring {
    NotAsked,
    /// No test was to run, as in an empty shard.
    Idle,
    Failed(Fault),
    Done {
        measured: Measured,
        least: Option<Percentage>,
    },
}

impl Measuring {
    /// `least` is the share of the lines that must have run.
    pub(super) fn of(
        pipeline: &Pipeline<'_>,
        finished: &Finished,
        least: Option<Percentage>,
    ) -> Self {
        let outcome = &finished.outcome;
        let build = finished.manifest.as_ref().and_then(|manifest| manifest.instrumented());
        let (Some(measurement), Some(build)) = (&pipeline.measurement, build) else {
            return Self::NotAsked;
        };
        if outcome.was_cancelled() {
            return Self::NotAsked;
        }
        if outcome.rows().is_empty() {
            // Such a run is green, but it must not pass for having reached a percentage.
            let fault = Fault::EmptyCoverage("no test ran".into());
            return if least.is_some() { Self::Failed(fault) } else { Self::Idle };
        }
        let lost = outcome.rows().iter().filter(|row| row.lost_counts()).count();
        match measurement.conclude(&pipeline.project.workspace, build, have_doctests_run(outcome)) {
            Err(fault) => Self::Failed(fault),
            Ok(measured) => {
                let coverage = measured.coverage.with_uncounted_tests(lost);
                Self::Done { measured: Measured { coverage, ..measured }, least }
            }
        }
    }

    pub(super) fn coverage(&self) -> Option<&Coverage> {
        match self {
            Self::Done { measured, .. } => Some(&measured.coverage),
            _ => None,
        }
    }

    /// As a row, the cause of a red run reaches every report, a merged one too.
    pub(super) fn red_row(&self) -> Option<TestResult> {
        if let Self::Failed(fault) = self {
            let row = TestResult::new(ROW_NAME, Status::Unavailable);
            let error = TestError::new("Coverage", with_causes(fault));
            return Some(row.with_reason("no coverage was measured".to_owned()).with_error(error));
        }
        Some(TestResult::new(ROW_NAME, Status::Failed).with_reason(self.shortfall()?))
    }

    /// Shows the table, and writes `lcov.info`.
    pub(super) fn present(
        self,
        pipeline: &Pipeline<'_>,
        outcome: &Outcome,
        exports: &Exports,
        delivery: &mut Delivery,
    ) {
        let shortfall = self.shortfall();
        match self {
            Self::NotAsked => {}
            Self::Idle => {
                terminal::warning("no test ran, so no coverage file is written or replaced")
            }
            Self::Failed(fault) => delivery.problems.push(fault),
            Self::Done { measured, .. } => {
                terminal::show_coverage(&measured.coverage, outcome.rows());
                for pattern in &measured.idle_patterns {
                    terminal::warning(&format!(
                        "`{pattern}` leaves no file out of the coverage; a pattern starts from the \
                         workspace's root, or with `**/`"
                    ));
                }
                shortfall.iter().for_each(|words| terminal::error(words));
                let fallback = pipeline.project.workspace.state_directory();
                delivery.note(exports.write_other(
                    "lcov.info",
                    measured.lcov.as_bytes(),
                    &fallback,
                ));
            }
        }
    }

    fn shortfall(&self) -> Option<String> {
        let Self::Done { measured, least: Some(least) } = self else { return None };
        let (lines, least) = (measured.coverage.lines(), least.get());
        let percent = lines.percent_text();
        (lines.percent() < least).then(|| {
            format!("only {percent} of the lines ran ({lines}), and the minimum is {least}%")
        })
    }
}

fn have_doctests_run(outcome: &Outcome) -> bool {
    let is_doctest =
        |row: &Row| outcome.target_of(row).is_some_and(|it| it.kind() == TargetKind::Doc);
    outcome.rows().iter().any(|row| is_doctest(row) && row.result().attempts() > 0)
}

//! `ztrial run`.

use clap::Args;

use super::list::ListCommand;
use super::reporting::ReportFlags;
use super::{Exit, Refusal};
use crate::coverage::{Measured, Measurement};
use crate::engine::{Progress, Stop};
use crate::error::Doing;
use crate::flags::{RunFlags, Selection};
use crate::session::Session;
use crate::terminal::{self, DisplayFlags, Live};

#[derive(Args)]
pub(super) struct RunCommand {
    #[command(flatten)]
    selection: Selection,

    /// Build the tests, and run none
    #[arg(long, help_heading = "Building")]
    no_run: bool,

    /// Measure which regions and lines ran, and write lcov.info into --out
    #[arg(long, conflicts_with = "no_run", help_heading = "Reports")]
    coverage: bool,

    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    display: DisplayFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self { mut selection, no_run, coverage, mut running, mut display, reports } = self;
        let libtest = selection.absorb_libtest_flags(&mut running.harness)?;
        display.apply(&libtest);
        if libtest.list {
            return ListCommand { selection, reporter: reports.reporter, display }.execute();
        }
        let mut reporting = reports.prepare(coverage)?;
        let stop = Stop::on_signals().doing("catch signals")?;
        let mut session = Session::open(selection, running, stop)?;
        if let Some(out) = reporting.exports.out() {
            session.artifacts = std::path::absolute(out).doing("find the directory for reports")?;
        }
        let measurement = coverage.then(|| Measurement::prepare(&session.project)).transpose()?;
        session.instrumented = measurement.as_ref().map(Measurement::instrumented);

        let mut live = Live::new(&display, &session.flags);
        let build_display = live.build_display();
        let mut observer = |progress: Progress<'_>| {
            if let Progress::Finished(result) = progress {
                reporting.stream(result);
            }
            live.observe(&progress);
        };
        if no_run {
            session.build(build_display, &mut observer)?;
            return Ok(Exit::Green);
        }
        let outcome = session.run(build_display, &mut observer);
        drop(live);
        let outcome = outcome?;

        // Stdout's listing comes first, so that where both streams meet, failures stand last.
        let summary = outcome.summary();
        let verdict = if outcome.interrupted { Exit::Interrupted } else { summary.counts().into() };
        let mut delivery = reporting.deliver(summary, session.config.reporter);
        terminal::conclude(&session, &outcome);
        if let Some(measurement) = measurement.filter(|_| !outcome.interrupted) {
            let measured = measurement.conclude(&session.project, &outcome.executables);
            delivery.note(measured.and_then(|Measured { files, lcov }| {
                terminal::show_coverage(&files, &outcome.rows);
                reporting.exports.write_other(
                    "lcov.info",
                    &lcov,
                    &session.project.state_directory(),
                )
            }));
        }
        Ok(delivery.announce(verdict))
    }
}

//! `ztrial run`.

use std::time::SystemTime;

use clap::Args;

use super::list::ListCommand;
use super::reporting::{ReportFlags, Reporting};
use super::{Exit, Refusal};
use crate::cargo::Build;
use crate::coverage::Measured;
use crate::engine::{Progress, Stop};
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, Selection};
use crate::session::{BuildOptions, Session};
use crate::terminal::{self, DisplayFlags, Live};
use crate::watch::Watcher;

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

    /// Run again whenever a file is saved, with the last failures first
    #[arg(long, help_heading = "Running")]
    watch: bool,

    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    display: DisplayFlags,
    #[command(flatten)]
    reports: ReportFlags,
}

/// What each run of one command does with its session.
struct Runner<'a> {
    no_run: bool,
    display: &'a DisplayFlags,
    reporting: Reporting,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self { mut selection, no_run, coverage, watch, mut running, mut display, reports } =
            self;
        let libtest = selection.absorb_libtest_flags(&mut running.harness)?;
        display.apply(&libtest);
        if libtest.list {
            return ListCommand { selection, reporter: reports.reporter, display }.execute();
        }
        running.red_first = watch;
        let reporting = reports.prepare(coverage)?;
        let stop = Stop::on_signals().doing("catch signals")?;
        let open = || {
            let display = Live::new(&display, &running).build_display();
            let options = BuildOptions { display, coverage };
            Session::open(selection.clone(), running.clone(), options, stop.for_another_run())
        };
        let mut runner = Runner { no_run, display: &display, reporting };
        let mut began = SystemTime::now();
        let (session, build) = open()?;
        if !watch {
            return Ok(runner.run(session, build)?);
        }

        let (mut opened, mut watcher) = (Ok((session, build)), Watcher::default());
        loop {
            if let Ok((Session { project, .. }, _)) = &opened {
                let roots =
                    project.source_directories().into_iter().chain(selection.config.clone());
                watcher.look_at(roots.collect(), project.target_directory(), began);
            }
            // A build that fails is what the next save is meant to mend.
            if let Err(fault) = opened.and_then(|(session, build)| runner.run(session, build)) {
                Refusal::from(fault).explain();
            }
            if stop.is_interrupted() {
                return Ok(Exit::Interrupted);
            }
            terminal::status("Watching", "for changes; Ctrl-C ends this");
            let Some(changed) = watcher.wait(&stop) else { return Ok(Exit::Interrupted) };
            terminal::status("Changed", &changed.display().to_string());
            runner.reporting.start_again();
            began = SystemTime::now();
            opened = open();
        }
    }
}

impl Runner<'_> {
    fn run(&mut self, mut session: Session, build: Build) -> Result<Exit, Fault> {
        let reporting = &mut self.reporting;
        if let Some(out) = reporting.exports.out() {
            session.artifacts = std::path::absolute(out).doing("find the directory for reports")?;
        }
        reporting.source_root = session.project.root().into();

        let mut live = Live::new(self.display, &session.flags);
        let mut observer = |progress: Progress<'_>| {
            if let Progress::Finished(result) = progress {
                reporting.stream(result);
            }
            live.observe(&progress);
        };
        if self.no_run {
            session.finish_build(build, &mut observer)?;
            return Ok(Exit::Green);
        }
        let outcome = session.run(build, &mut observer);
        drop(live);
        let outcome = outcome?;

        // Stdout's listing comes first, so that where both streams meet, failures stand last.
        let summary = outcome.summary();
        let verdict = if outcome.interrupted { Exit::Interrupted } else { summary.counts().into() };
        let mut delivery = reporting.deliver(summary, session.config.reporter);
        terminal::conclude(&session, &outcome);
        if let Some(measurement) = session
            .measurement
            .as_ref()
            .filter(|_| !outcome.interrupted && !outcome.plan.is_empty())
        {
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

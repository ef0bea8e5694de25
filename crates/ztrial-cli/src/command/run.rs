//! `ztrial run`.

use std::time::SystemTime;

use clap::Args;
use ztrial_engine::{Build, Cancellation, Engine, Event, InputWatch};

use super::exit::{Exit, Refusal};
use super::list::ListCommand;
use super::reporting::{ReportFlags, Reporting};
use crate::coverage::Measured;
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, SelectionFlags};
use crate::pipeline::{Finished, Pipeline, Request};
use crate::review::Review;
use crate::terminal::{self, DisplayFlags, Live};
use crate::watch::Watcher;

#[derive(Args)]
pub(super) struct RunCommand {
    #[command(flatten)]
    selection: SelectionFlags,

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

/// What all the runs of one command share.
struct Runner {
    request: Request,
    no_run: bool,
    display: DisplayFlags,
    reporting: Reporting,
    /// Under `--watch`, what the tests of the last run looked at.
    inputs: Option<InputWatch>,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self { selection, no_run, coverage, watch, mut running, mut display, reports } = self;
        let libtest = running.harness.absorb(&selection)?;
        display.apply(&libtest);
        if libtest.list {
            return ListCommand { selection, reporter: reports.reporter, display }.execute();
        }
        let reporting = reports.prepare(coverage)?;
        let artifacts = reporting.exports.out().map(std::path::absolute).transpose();
        let request = Request {
            display: Live::new(&display, &running).build_display(),
            coverage,
            failures_first: watch,
            artifacts: artifacts.doing("find the directory for reports")?,
            ..Request::new(selection, running)
        };
        let cancellation = Cancellation::on_signals().doing("catch signals")?;
        let engine = Engine::with_cancellation(cancellation.clone()).map_err(Fault::from)?;
        let inputs = watch.then(InputWatch::default);
        let mut runner = Runner { request, no_run, display, reporting, inputs };
        if watch {
            return Ok(runner.watch(&engine, &cancellation)?);
        }
        let (pipeline, build) = Pipeline::open(&engine, &runner.request)?;
        Ok(runner.run(&pipeline, build)?)
    }
}

impl Runner {
    fn watch(&mut self, engine: &Engine, cancellation: &Cancellation) -> Result<Exit, Fault> {
        let mut watcher = Watcher::default();
        let mut began = SystemTime::now();
        // Without a first project there is nothing to watch.
        let mut opened = Ok(Pipeline::open(engine, &self.request)?);
        loop {
            let ran = opened.and_then(|(pipeline, build)| {
                let workspace = &pipeline.project.workspace;
                let mut roots = workspace.source_directories(&pipeline.build_options);
                roots.extend(self.request.selection.config.clone());
                watcher.look_at(roots, workspace.target_directory(), began);
                self.run(&pipeline, build)
            });
            // A build that fails is what the next save is meant to mend.
            if let Err(fault) = ran {
                Refusal::from(fault).explain();
            }
            if cancellation.is_cancelled() {
                return Ok(Exit::Interrupted);
            }
            terminal::status("Watching", "for changes; Ctrl-C ends this");
            let changed = watcher.wait(self.inputs.get_or_insert_default(), cancellation);
            let Some(changed) = changed else { return Ok(Exit::Interrupted) };
            terminal::status("Changed", &changed.display().to_string());
            self.reporting.start_again();
            began = SystemTime::now();
            opened = Pipeline::open(engine, &self.request);
        }
    }

    fn run(&mut self, pipeline: &Pipeline<'_>, build: Build<'_>) -> Result<Exit, Fault> {
        self.reporting.source_root = pipeline.project.workspace.root().into();
        let mut live = Live::new(&self.display, &self.request.running);
        let mut observer = |event: Event| {
            if let Event::Finished(result, _) = &event {
                self.reporting.stream(result);
            }
            live.observe(&event);
        };
        if self.no_run {
            pipeline.finish_build(build, &mut observer)?;
            return Ok(Exit::Green);
        }
        let finished = pipeline.run(build, &mut observer);
        drop(live);
        let finished = finished?;
        if let Some(inputs) = &mut self.inputs {
            *inputs = pipeline.engine.watch_inputs(&finished.outcome);
        }
        Ok(self.report(pipeline, &finished))
    }

    fn report(&mut self, pipeline: &Pipeline<'_>, finished: &Finished) -> Exit {
        let Finished { outcome, executables } = finished;
        let review = Review::new(&self.request, pipeline, outcome);
        let summary = review.summary();
        let verdict =
            if outcome.was_cancelled() { Exit::Interrupted } else { summary.counts().into() };
        // Stdout's listing comes first, so that where both streams meet, failures stand last.
        let mut delivery = self.reporting.deliver(summary, pipeline.project.config.reporter);
        terminal::conclude(&review.conclusion());

        let has_counts = !outcome.was_cancelled() && !outcome.rows().is_empty();
        if let Some(measurement) = pipeline.measurement.as_ref().filter(|_| has_counts) {
            let workspace = &pipeline.project.workspace;
            let measured = measurement.conclude(workspace, executables);
            delivery.note(measured.and_then(|Measured { files, lcov }| {
                terminal::show_coverage(&files, outcome.rows());
                self.reporting.exports.write_other("lcov.info", &lcov, &workspace.state_directory())
            }));
        }
        delivery.announce(verdict)
    }
}

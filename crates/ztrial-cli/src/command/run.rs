//! `ztrial run`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clap::Args;
use ztrial_engine::{Cancellation, Engine, Event, InputWatch, Plan};

use super::exit::{Exit, Refusal};
use super::list::ListCommand;
use super::measuring::Measuring;
use super::reporting::{ReportFlags, Reporting};
use crate::config::Percentage;
use crate::error::{Doing, Fault};
use crate::flags::{ArchiveFlags, CoverageFlags, RunFlags, SelectionFlags};
use crate::notices;
use crate::pipeline::{Finished, Pipeline, Request, Supply};
use crate::review::Review;
use crate::terminal::{self, DisplayFlags, Live, StatusFlags};
use crate::watch::{Aftermath, Wake, Watcher};

#[derive(Args)]
pub(super) struct RunCommand {
    #[command(flatten)]
    selection: SelectionFlags,

    /// Build the tests, and run none
    #[arg(long, help_heading = "Building")]
    no_run: bool,

    /// Run again whenever a file is saved or Enter is pressed, with the last failures first
    #[arg(long, conflicts_with_all = ["archive_file", "debugger"], help_heading = "Running")]
    watch: bool,

    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    display: DisplayFlags,
    #[command(flatten)]
    status: StatusFlags,
    #[command(flatten)]
    reports: ReportFlags,
    #[command(flatten)]
    coverage: CoverageFlags,
    #[command(flatten)]
    archive: ArchiveFlags,
}

/// One run, whose build has begun.
struct Opened<'a> {
    pipeline: Pipeline<'a>,
    supply: Supply<'a>,
    reporting: Reporting,
    began: SystemTime,
}

/// What all the runs of one command share.
struct Runner {
    request: Request,
    no_run: bool,
    display: DisplayFlags,
    status: StatusFlags,
    reports: ReportFlags,
    fail_under_lines: Option<Percentage>,
    /// That of the last run, until the next is opened.
    earlier: Option<Reporting>,
    /// Under `--watch`, what the tests of the last run looked at.
    inputs: Option<InputWatch>,
    /// The files that the last run wrote for its reports.
    written: Vec<PathBuf>,
}

impl RunCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        let Self {
            selection,
            no_run,
            coverage,
            watch,
            mut running,
            mut display,
            status,
            reports,
            archive,
        } = self;
        let libtest = running.harness.absorb(&selection)?;
        display.apply(&libtest);
        if libtest.list {
            return ListCommand { selection, reporter: reports.reporter, display, archive }
                .execute();
        }

        let measures_coverage = if coverage.asks_for_it() {
            Some(true)
        } else if running.debugger.is_some() {
            Some(false)
        } else {
            None
        };
        let request = Request {
            display: Live::new(&display, &status).build_display(),
            archive,
            coverage: measures_coverage,
            coverage_exclude: coverage.coverage_exclude,
            failures_first: watch,
            artifacts: reports.out().map(Path::to_owned),
            ..Request::new(selection, running)
        };
        let cancellation = Cancellation::on_signals().doing("catch signals")?;
        let engine = Engine::with_cancellation(cancellation.clone()).map_err(Fault::from)?;
        let inputs = watch.then(InputWatch::default);
        let mut runner = Runner {
            request,
            no_run,
            display,
            status,
            reports,
            fail_under_lines: coverage.fail_under_lines,
            earlier: None,
            inputs,
            written: Vec::new(),
        };

        // Without a first project and usable flags there is nothing to watch.
        let opened = runner.open(&engine)?;
        notices::tell_of_nextest(&runner.request, &opened.pipeline);
        Ok(if watch { runner.watch(opened, &cancellation) } else { runner.run(opened)? })
    }
}

impl Runner {
    fn open<'a>(&mut self, engine: &'a Engine) -> Result<Opened<'a>, Fault> {
        let began = SystemTime::now();
        let (pipeline, supply) = Pipeline::open(engine, &self.request)?;
        let Pipeline { project, measurement, .. } = &pipeline;
        let earlier = self.earlier.take();
        let reporting = self.reports.prepare_run(
            &project.config,
            &project.workspace,
            measurement.is_some(),
            earlier,
        )?;
        Ok(Opened { pipeline, supply, reporting, began })
    }

    fn watch(&mut self, first: Opened<'_>, cancellation: &Cancellation) -> Exit {
        let engine = first.pipeline.engine;
        let mut watcher = Watcher::default();
        let mut opened = Ok(first);
        loop {
            let ran = opened.and_then(|opened| {
                let Pipeline { project, build_options, .. } = &opened.pipeline;
                let mut roots = project.workspace.source_directories(build_options);
                roots.extend(self.request.selection.config.clone());
                watcher.look_at(roots, project.workspace.target_directory(), opened.began);
                self.run(opened)
            });
            let have_tests_run = ran.is_ok();
            // A build that fails is what the next save is meant to mend.
            if let Err(fault) = ran {
                Refusal::from(fault).explain();
            }
            if cancellation.is_cancelled() {
                return Exit::Interrupted;
            }

            let inputs = self.inputs.get_or_insert_default();
            let Aftermath { changed, restless } =
                watcher.review(inputs, &self.written, have_tests_run);
            if let Some(path) = restless {
                terminal::warning(&format!(
                    "{} changes during run after run, so it counts as written by the tests; if you \
                     saved it, press Enter",
                    path.display()
                ));
            }
            if changed.is_none() {
                terminal::status(
                    "Watching",
                    "for changes; Enter runs the tests again, and Ctrl-C ends this",
                );
            }
            match watcher.wait(changed, inputs, cancellation) {
                Wake::Interrupt => return Exit::Interrupted,
                Wake::Change(path) => terminal::status("Changed", &path.display().to_string()),
                Wake::Enter => {}
            }
            opened = self.open(engine);
        }
    }

    fn run(&mut self, opened: Opened<'_>) -> Result<Exit, Fault> {
        let Opened { pipeline, supply, mut reporting, .. } = opened;
        let exit = self.run_and_report(&pipeline, supply, &mut reporting);
        self.earlier = Some(reporting);
        exit
    }

    fn run_and_report(
        &mut self,
        pipeline: &Pipeline<'_>,
        supply: Supply<'_>,
        reporting: &mut Reporting,
    ) -> Result<Exit, Fault> {
        let mut live =
            Live::of_run(&self.display, &self.status, &pipeline.project.config, &pipeline.options);
        let mut observer = |event: Event| {
            if let Event::Finished(result, _) = &event {
                reporting.stream(result);
            }
            live.observe(&event);
        };
        if self.no_run {
            pipeline.manifest(supply, &mut observer)?;
            return Ok(Exit::Green);
        }
        let preview = |plan: &Plan| notices::tell_of_beaten_flags(&self.request, pipeline, plan);
        let finished = pipeline.run(supply, preview, &mut observer);
        drop(live);

        let finished = finished?;
        if let Some(inputs) = &mut self.inputs {
            *inputs = pipeline.engine.watch_inputs(&finished.outcome);
        }
        Ok(self.report(pipeline, &finished, reporting))
    }

    fn report(
        &mut self,
        pipeline: &Pipeline<'_>,
        finished: &Finished,
        reporting: &mut Reporting,
    ) -> Exit {
        let outcome = &finished.outcome;
        let config = &pipeline.project.config;
        let review = Review::new(&self.request, pipeline, outcome);
        let least_coverage = self.fail_under_lines.or(config.fail_under_lines);
        let measuring = Measuring::of(pipeline, finished, least_coverage);
        if let Some(coverage) = measuring.coverage() {
            reporting.exports.add_coverage(coverage.clone());
        }
        let coverage_row = measuring.red_row();
        if let Some(row) = &coverage_row {
            reporting.stream(row);
        }
        let summary = review.summary_with(coverage_row);
        let verdict =
            if outcome.was_cancelled() { Exit::Interrupted } else { summary.counts().into() };

        // Stdout's listing comes first, so that where both streams meet, failures stand last.
        let toolchain = || finished.manifest.as_ref()?.toolchain();
        let mut delivery =
            reporting.deliver(summary, || outcome.info().with_toolchain(toolchain()));
        terminal::conclude(&review.conclusion(self.status.final_level(config)));
        measuring.present(pipeline, outcome, &reporting.exports, &mut delivery);
        self.written = delivery.written.iter().chain(&reporting.events_file).cloned().collect();
        delivery.announce(verdict)
    }
}

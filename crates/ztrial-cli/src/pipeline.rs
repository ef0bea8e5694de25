//! Takes the engine's steps for one command line.

use std::path::PathBuf;

use ztrial_engine::{
    Build, BuildDisplay, BuildOptions, Engine, Error, Event, Manifest, Outcome, Plan, RunOptions,
    Selection,
};

use crate::coverage::Measurement;
use crate::error::Fault;
use crate::flags::{RunFlags, SelectionFlags};
use crate::options;
use crate::project::Project;

/// What a command line asks for.
pub(crate) struct Request {
    pub(crate) selection: SelectionFlags,
    pub(crate) running: RunFlags,
    pub(crate) display: BuildDisplay,
    pub(crate) coverage: bool,
    pub(crate) failures_first: bool,
    /// Where tests leave screenshots and their like.
    pub(crate) artifacts: Option<PathBuf>,
}

/// A located project, and the engine's options for it.
pub(crate) struct Pipeline<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) project: Project,
    pub(crate) build_options: BuildOptions,
    pub(crate) selection: Selection,
    options: RunOptions,
    pub(crate) measurement: Option<Measurement>,
}

/// A run that took place, if only in part.
pub(crate) struct Finished {
    pub(crate) outcome: Outcome,
    /// The tests, and the programs that they may have started.
    pub(crate) executables: Vec<PathBuf>,
}

impl Request {
    pub(crate) fn new(selection: SelectionFlags, running: RunFlags) -> Self {
        let display = BuildDisplay::default();
        Self {
            selection,
            running,
            display,
            coverage: false,
            failures_first: false,
            artifacts: None,
        }
    }

    /// Whether nothing that is yet to be read could still change or refuse the build. Cargo is
    /// better not started than killed.
    fn is_settled(&self) -> bool {
        let flags = &self.selection;
        let has_harness_flags = flags.harness_args().foreign().next().is_some();
        !(self.coverage
            || flags.config.is_some()
            || flags.names_from.is_some()
            || has_harness_flags)
    }
}

impl<'a> Pipeline<'a> {
    /// Locates the project, and starts to build it.
    pub(crate) fn open(engine: &'a Engine, request: &Request) -> Result<(Self, Build<'a>), Fault> {
        let flags = &request.selection;
        let mut build_options = flags.cargo.build_options();
        build_options.display = request.display;
        // Locating a project takes as long as checking its build, so the two overlap where they can.
        let guess =
            request.is_settled().then(|| Project::guess_directory(&build_options)).flatten();
        let early_build = guess.is_some().then(|| engine.start_build(&build_options));

        let project = Project::locate(engine, &build_options, flags.config.as_deref())?;
        let workspace = &project.workspace;
        build_options.directory = Some(workspace.directory().to_owned());
        let selection = options::selection(flags, &project.config)?;
        let mut options =
            options::run_options(&request.selection, &request.running, &project.config);
        options.failures_first = request.failures_first;
        options.artifacts = request.artifacts.clone();
        engine.check(workspace, &selection, &options)?;

        let mut measurement = None;
        if request.coverage {
            let prepared = Measurement::prepare(workspace, &engine.compiler(&build_options)?)?;
            build_options.instrumentation = Some(prepared.instrumentation());
            measurement = Some(prepared);
        }
        let build = match early_build.filter(|_| guess == build_options.directory) {
            Some(build) => build?,
            None => engine.start_build(&build_options)?,
        };
        Ok((Self { engine, project, build_options, selection, options, measurement }, build))
    }

    pub(crate) fn finish_build(
        &self,
        build: Build<'_>,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Manifest, Error> {
        build.finish(self.project.workspace.clone(), observer)
    }

    pub(crate) fn plan(
        &self,
        manifest: &Manifest,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Plan, Error> {
        let catalog = self.engine.list(manifest, &self.selection, &self.options, &mut *observer)?;
        self.engine.select(&catalog, &self.selection, &self.options, observer)
    }

    /// A run that is interrupted before its tests start still has a report, which says so.
    pub(crate) fn run(
        &self,
        build: Build<'_>,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Finished, Error> {
        match self.build_and_run(build, observer) {
            Err(Error::Cancelled) => {
                let outcome = Outcome::cancelled(self.selection.shard);
                for row in outcome.rows() {
                    observer(Event::Finished(Box::new(row.result().clone()), row.cause()));
                }
                Ok(Finished { outcome, executables: Vec::new() })
            }
            other => other,
        }
    }

    fn build_and_run(
        &self,
        build: Build<'_>,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Finished, Error> {
        let manifest = self.finish_build(build, observer)?;
        let plan = self.plan(&manifest, observer)?;
        let executables = manifest.executables().to_vec();
        Ok(Finished { outcome: self.engine.run(&plan, observer)?, executables })
    }
}

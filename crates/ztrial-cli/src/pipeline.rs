//! Takes the engine's steps for one command line.

use std::path::{Path, PathBuf};

use ztrial_engine::{
    Build, BuildDisplay, BuildOptions, Engine, Error, Event, Manifest, Outcome, Plan, RunOptions,
    Selection, Warning,
};

use crate::config::{FilePattern, NoTests};
use crate::coverage::Measurement;
use crate::error::{Doing, Fault};
use crate::flags::{ArchiveFlags, RunFlags, SelectionFlags};
use crate::narrowing::narrow;
use crate::options;
use crate::project::{ConfigChoice, Project};
use crate::terminal;

/// What a command line asks for.
pub(crate) struct Request {
    pub(crate) selection: SelectionFlags,
    pub(crate) running: RunFlags,
    pub(crate) display: BuildDisplay,
    pub(crate) archive: ArchiveFlags,
    /// `None` leaves it to the configuration.
    pub(crate) coverage: Option<bool>,
    /// It adds to the configuration's.
    pub(crate) coverage_exclude: Vec<FilePattern>,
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
    pub(crate) options: RunOptions,
    no_tests: NoTests,
    pub(crate) measurement: Option<Measurement>,
}

/// Where the tests come from.
pub(crate) enum Supply<'a> {
    Build(Box<Build<'a>>),
    /// With what there is to tell of it.
    Archive(Box<Manifest>, Vec<Event>),
}

/// A run that took place, if only in part.
pub(crate) struct Finished {
    pub(crate) outcome: Outcome,
    /// `None` if it was cancelled before its tests started.
    pub(crate) manifest: Option<Manifest>,
}

impl Request {
    pub(crate) fn new(selection: SelectionFlags, running: RunFlags) -> Self {
        let display = BuildDisplay::default();
        Self {
            selection,
            running,
            display,
            archive: ArchiveFlags::default(),
            coverage: Some(false),
            coverage_exclude: Vec::new(),
            failures_first: false,
            artifacts: None,
        }
    }

    fn config_choice(&self) -> ConfigChoice<'_> {
        ConfigChoice { file: self.selection.config.as_deref(), profile: self.selection.profile() }
    }

    /// Whether nothing that is yet to be read could still change or refuse the build. Cargo is
    /// better not started than killed.
    fn is_settled(&self) -> bool {
        let flags = &self.selection;
        let has_harness_flags = flags.harness_args().foreign().next().is_some();
        !(self.coverage == Some(true)
            || flags.config.is_some()
            || flags.names_from.is_some()
            || has_harness_flags)
    }
}

impl<'a> Pipeline<'a> {
    /// Locates the project and starts to build it, or else unpacks the archive.
    pub(crate) fn open(engine: &'a Engine, request: &Request) -> Result<(Self, Supply<'a>), Fault> {
        match &request.archive.archive_file {
            Some(file) => Self::of_archive(engine, request, file),
            None => Self::of_build(engine, request),
        }
    }

    pub(crate) fn manifest(
        &self,
        supply: Supply<'_>,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Manifest, Error> {
        match supply {
            Supply::Build(build) => build.finish(self.project.workspace.clone(), observer),
            Supply::Archive(manifest, events) => {
                events.into_iter().for_each(observer);
                Ok(*manifest)
            }
        }
    }

    pub(crate) fn plan(
        &self,
        manifest: &Manifest,
        observer: &mut dyn FnMut(Event),
    ) -> Result<Plan, Error> {
        let catalog = self.engine.list(manifest, &self.selection, &self.options, &mut *observer)?;
        let plan =
            self.engine.select(&catalog, &self.selection, &self.options, |event| match event {
                Event::Warning(Warning::NothingToRun) if self.no_tests == NoTests::Pass => {}
                _ => observer(event),
            });
        let is_by_configuration = self.selection.no_doctests && self.project.config.no_doc;
        if is_by_configuration && matches!(plan, Err(Error::NothingSelected | Error::NoTests)) {
            terminal::hint("`noDoc` in the configuration leaves out the doctests; --doc runs them");
        }
        plan
    }

    /// `preview` sees the plan before it runs. A run that is interrupted before its tests start
    /// still has a report, which says so.
    pub(crate) fn run(
        &self,
        supply: Supply<'_>,
        preview: impl FnOnce(&Plan),
        observer: &mut dyn FnMut(Event),
    ) -> Result<Finished, Error> {
        let take_steps = || {
            let manifest = self.manifest(supply, observer)?;
            let plan = self.plan(&manifest, observer)?;
            preview(&plan);
            Ok(Finished {
                outcome: self.engine.run(&plan, &mut *observer)?,
                manifest: Some(manifest),
            })
        };
        match take_steps() {
            Err(Error::Cancelled) => {
                let outcome = Outcome::cancelled(self.selection.shard);
                for row in outcome.rows() {
                    observer(Event::Finished(Box::new(row.result().clone()), row.cause()));
                }
                Ok(Finished { outcome, manifest: None })
            }
            other => other,
        }
    }

    fn of_build(engine: &'a Engine, request: &Request) -> Result<(Self, Supply<'a>), Fault> {
        let mut build_options = request.selection.cargo.build_options();
        build_options.display = request.display;
        // Locating a project takes as long as checking its build, so the two overlap where they can.
        let guess =
            request.is_settled().then(|| Project::guess_directory(&build_options)).flatten();
        let early_build = guess.is_some().then(|| engine.start_build(&build_options));

        let project = Project::locate(engine, &build_options, request.config_choice())?;
        build_options.directory = Some(project.workspace.directory().to_owned());
        let mut pipeline = Self::new(engine, request, project, build_options)?;
        let Self { project, build_options, selection, options, .. } = &mut pipeline;
        engine.check(&project.workspace, selection, options)?;

        if request.coverage.unwrap_or(project.config.coverage) {
            let patterns = project.config.coverage_exclude.iter().chain(&request.coverage_exclude);
            let excluded = patterns.map(FilePattern::to_pattern).collect();
            let rustc = engine.compiler(build_options)?;
            let prepared = Measurement::prepare(&project.workspace, &rustc, excluded)?;
            build_options.instrumentation = Some(prepared.instrumentation());
            pipeline.measurement = Some(prepared);
        } else if !request.coverage_exclude.is_empty() {
            return Err(Fault::Usage("--coverage-exclude needs --coverage".into()));
        }
        let build = match early_build.filter(|_| guess == pipeline.build_options.directory) {
            Some(build) => build?,
            None => engine.start_build(&pipeline.build_options)?,
        };
        Ok((pipeline, Supply::Build(Box::new(build))))
    }

    fn of_archive(
        engine: &'a Engine,
        request: &Request,
        file: &Path,
    ) -> Result<(Self, Supply<'a>), Fault> {
        let mut events = Vec::new();
        let unpacking = request.archive.unpack_options();
        let mut manifest = engine.unpack(file, &unpacking, |event| events.push(event))?;
        let build_options = request.selection.cargo.build_options();
        narrow(&mut manifest, &build_options)?;

        let project = Project::of_archive(&manifest, request.config_choice())?;
        if request.coverage.unwrap_or(project.config.coverage) {
            return Err(Fault::Usage("coverage cannot be measured from an archive".into()));
        }
        let mut pipeline = Self::new(engine, request, project, build_options)?;
        if pipeline.options.cache.take().is_some() {
            let why = "the tests come from an archive".to_owned();
            events.push(Event::Warning(Warning::NotTraced(why)));
        }
        Ok((pipeline, Supply::Archive(Box::new(manifest), events)))
    }

    fn new(
        engine: &'a Engine,
        request: &Request,
        project: Project,
        build_options: BuildOptions,
    ) -> Result<Self, Fault> {
        let (flags, config) = (&request.selection, &project.config);
        let mut options = options::run_options(flags, &request.running, config);
        options.failures_first = request.failures_first;
        let artifacts = request.artifacts.as_ref().or(config.out.as_ref()).map(std::path::absolute);
        options.artifacts = artifacts.transpose().doing("find the directory for reports")?;
        Ok(Self {
            engine,
            selection: options::selection(flags, config)?,
            no_tests: options::no_tests(flags, config),
            project,
            build_options,
            options,
            measurement: None,
        })
    }
}

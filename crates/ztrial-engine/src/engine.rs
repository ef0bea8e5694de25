//! The steps of a run, as a caller takes them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::build::{self, Build, Freshness, Packing, Site};
use crate::caching::{self, Caching};
use crate::error::{Doing, Error};
use crate::files::InputWatch;
use crate::harness::{self, Launcher, Marks, Shelves};
use crate::model::{
    ArchiveOptions, BuildOptions, CacheOptions, Catalog, Event, Explanation, ListedSuite, Manifest,
    Outcome, Plan, PlatformCondition, Policy, RunOptions, Selection, Target, UnpackOptions,
    Warning, Workspace,
};
use crate::process::{self, Cancellation, Guardian, NoTracing, Scratch, Stop, Supervisor};
use crate::run::{self, Context, Pace, Timeline};
use crate::select::{self, SelectedTargets};
use crate::store::{Cache, History, HistoryFile, Stock};

/// Builds, lists, selects and runs a Cargo project's tests. It prints nothing.
///
/// Each step takes the plain data that the one before it gave, and tells an observer what happens.
/// [`Engine::test`] takes all four. An engine owns a temporary directory, and a small process that
/// ends the tests if this one is killed. Both go when it is dropped.
#[derive(Debug)]
pub struct Engine {
    // The guardian must end before its directory does.
    guardian: Arc<Guardian>,
    scratch: Scratch,
    cancellation: Cancellation,
}

impl Engine {
    /// An engine that nothing cancels.
    ///
    /// # Errors
    /// The temporary directory cannot be written to.
    pub fn new() -> Result<Self, Error> {
        Self::with_cancellation(Cancellation::new())
    }

    /// An engine whose work ends when `cancellation` is set off.
    ///
    /// # Errors
    /// The temporary directory cannot be written to.
    pub fn with_cancellation(cancellation: Cancellation) -> Result<Self, Error> {
        process::serve_as_helper();
        let scratch = Scratch::new()?;
        Ok(Self { guardian: Arc::new(Guardian::new(&scratch)?), scratch, cancellation })
    }

    /// Builds, lists, selects and runs.
    ///
    /// # Errors
    /// Those of the four steps.
    pub fn test(
        &self,
        build: &BuildOptions,
        selection: &Selection,
        options: &RunOptions,
        mut observer: impl FnMut(Event),
    ) -> Result<Outcome, Error> {
        let workspace = self.locate(build)?;
        self.check(&workspace, selection, options)?;
        let manifest = self.start_build(build)?.finish(workspace, &mut observer)?;
        let catalog = self.list(&manifest, selection, options, &mut observer)?;
        let plan = self.select(&catalog, selection, options, &mut observer)?;
        self.run(&plan, observer)
    }

    /// Builds the tests, and learns how Cargo would run each target.
    ///
    /// # Errors
    /// The build fails, Cargo refuses the project or the options, or the engine is cancelled.
    pub fn build(
        &self,
        options: &BuildOptions,
        observer: impl FnMut(Event),
    ) -> Result<Manifest, Error> {
        let workspace = self.locate(options)?;
        self.start_build(options)?.finish(workspace, observer)
    }

    /// Asks the targets for the names of their tests, and runs none. Of `selection`, this uses
    /// only what leaves whole targets out and what a harness must be told.
    ///
    /// A target that cannot list its tests is no error. It gets a failed row in the run.
    ///
    /// # Errors
    /// The options are wrong, a ztrial suite refuses to run, or the engine is cancelled.
    pub fn list(
        &self,
        manifest: &Manifest,
        selection: &Selection,
        options: &RunOptions,
        mut observer: impl FnMut(Event),
    ) -> Result<Catalog, Error> {
        let started = Instant::now();
        let warn = &mut |warning| observer(Event::Warning(warning));
        select::check_options(&manifest.workspace, selection, options)?;
        self.unless_cancelled(learn_facts(
            &manifest.workspace,
            &manifest.targets,
            selection,
            options,
        ))?;
        let SelectedTargets { targets, left_out_by_default } =
            select::select_targets(manifest, selection, options, warn);
        let width = Pace::choose(options, targets.iter().map(Arc::as_ref))?.base;
        let knows_ignored = selection.find_ignored || select::needs_ignored(selection);
        let marks = if knows_ignored { Marks::OfAll } else { Marks::OfLibtest };

        let policy = Policy::new(selection, options);
        let workspace = &manifest.workspace;
        // If nothing can be traced, the run says so.
        let caching = options
            .cache_in_use(manifest.instrumented.is_some())
            .and_then(|cache| Caching::begin(workspace, options, cache, &self.scratch).ok());
        let (suites, leaks) =
            self.launching(workspace, &policy, width, caching.as_ref(), |launcher| {
                let list = |targets: &[_]| harness::list(targets, marks, &launcher, width);
                let suites = match &caching {
                    Some(caching) => caching.list(&targets, &policy, marks, width, list),
                    None => list(&targets),
                };
                (suites, launcher.supervisor.finish())
            });
        if self.cancellation.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let suites = suites?;
        warnings_of(&suites).into_iter().for_each(warn);
        Ok(Catalog {
            workspace: Arc::clone(&manifest.workspace),
            suites,
            unlisted_by_default: left_out_by_default,
            is_instrumented: manifest.instrumented.is_some(),
            knows_ignored,
            leaks,
            listing_time: started.elapsed(),
        })
    }

    /// Chooses the tests to run, and gives each its settings and its past. It starts no test.
    ///
    /// # Errors
    /// The options are wrong, or they leave no test. A shard or a rerun of the failures may be
    /// empty, though.
    pub fn select(
        &self,
        catalog: &Catalog,
        selection: &Selection,
        options: &RunOptions,
        mut observer: impl FnMut(Event),
    ) -> Result<Plan, Error> {
        let warn = &mut |warning| observer(Event::Warning(warning));
        let targets: Vec<_> =
            catalog.suites.iter().map(|suite| Arc::clone(&suite.target)).collect();
        self.unless_cancelled(learn_facts(&catalog.workspace, &targets, selection, options))?;
        let history = load_history(catalog, selection, warn);
        select::select(catalog, selection, options, &history, warn)
    }

    /// Runs a plan, and adds it to the history and to the result cache. A cancelled run still has
    /// an outcome.
    ///
    /// # Errors
    /// Particular tests were asked for and all of them are ignored, or `RUST_TEST_THREADS` is wrong.
    pub fn run(&self, plan: &Plan, mut observer: impl FnMut(Event)) -> Result<Outcome, Error> {
        let started = Instant::now();
        let targets = plan.suites.iter().map(|suite| suite.target.as_ref());
        let pace = Pace::choose(&plan.policy.options, targets)?;
        if pace.is_capped {
            observer(Event::Warning(Warning::FewerJobs(pace.base)));
        }
        let options = &plan.policy.options;
        let caching = options.cache_in_use(plan.is_instrumented).and_then(|cache| {
            let warn =
                |why: &NoTracing| observer(Event::Warning(Warning::NotTraced(why.to_string())));
            Caching::begin(&plan.workspace, options, cache, &self.scratch).inspect_err(warn).ok()
        });
        let stock = caching.as_ref().map(|caching| Stock::take(&caching.cache, plan, pace.base));
        self.launching(&plan.workspace, &plan.policy, pace.most, caching.as_ref(), |launcher| {
            let timeline = &Mutex::new(Timeline::new(started, plan.listing_time));
            let context =
                Context { launcher, pace, stock: stock.as_ref(), provisions: &[], timeline };
            run::run(plan, context, started, &mut observer)
        })
    }

    /// Writes the plan's tests, and all of the build that they need, into one file. The doctests are
    /// compiled for that. It returns how many suites the file holds.
    ///
    /// # Errors
    /// A file cannot be read or written, only rustdoc can run some doctests, or the engine is
    /// cancelled.
    pub fn archive(
        &self,
        manifest: &Manifest,
        plan: &Plan,
        file: &Path,
        options: &ArchiveOptions,
        mut observer: impl FnMut(Event),
    ) -> Result<usize, Error> {
        let width = Pace::choose(&plan.policy.options, manifest.targets())?.base;
        let warn = &mut |warning| observer(Event::Warning(warning));
        self.unless_cancelled(self.launching(
            &plan.workspace,
            &plan.policy,
            width,
            None,
            |launcher| {
                let doctests = harness::compile_ahead(plan, launcher, width)?;
                Packing { manifest, plan, doctests, options }.write(file, &self.cancellation, warn)
            },
        ))
    }

    /// Unpacks an archive, in the place of a build. No later step then needs Cargo or Rust.
    ///
    /// # Errors
    /// The file is no archive, is damaged, is of another version or has a path that leaves its
    /// folder, or its files cannot be written.
    pub fn unpack(
        &self,
        file: &Path,
        options: &UnpackOptions,
        mut observer: impl FnMut(Event),
    ) -> Result<Manifest, Error> {
        let warn = &mut |warning| observer(Event::Warning(warning));
        build::unpack(file, options, &self.scratch, warn)
    }

    /// Says, for each test of a plan, whether a run would reuse its result and why not. It runs no
    /// test. Without [`RunOptions::cache`], it looks in the cache's usual place.
    pub fn explain(&self, plan: &Plan) -> Vec<Explanation> {
        caching::explain(plan, &self.scratch)
    }

    /// Watches what the tests of a run have looked at. That is known only where results are kept.
    pub fn watch_inputs(&self, outcome: &Outcome) -> InputWatch {
        caching::watch_inputs(outcome)
    }

    /// Removes all kept results, and returns the directory that held them.
    ///
    /// # Errors
    /// The files cannot be removed.
    pub fn clean_cache(
        &self,
        workspace: &Workspace,
        options: &CacheOptions,
    ) -> Result<PathBuf, Error> {
        let cache = Cache::open(workspace, options);
        cache.clean().doing(format!("remove {}", cache.path().display()))?;
        Ok(cache.path())
    }

    /// Finds the workspace that `options` lead to, without building anything.
    ///
    /// # Errors
    /// Cargo cannot read it, or the engine is cancelled.
    pub fn locate(&self, options: &BuildOptions) -> Result<Workspace, Error> {
        self.unless_cancelled(build::locate(options))
    }

    /// Refuses the options that can be seen to be wrong without a build. Later steps do so too.
    ///
    /// # Errors
    /// [`Error::Options`].
    pub fn check(
        &self,
        workspace: &Workspace,
        selection: &Selection,
        options: &RunOptions,
    ) -> Result<(), Error> {
        select::check_options(workspace, selection, options)?;
        let args = &selection.harness_args;
        if args.foreign().next().is_some() && !build::has_own_harness(workspace) {
            select::check_for_libtest_alone(args, options)?;
        }
        Ok(())
    }

    /// Starts a build and returns at once, so that the caller can locate the workspace meanwhile.
    ///
    /// # Errors
    /// Cargo cannot be started or asked about the project, or the engine is cancelled.
    pub fn start_build(&self, options: &BuildOptions) -> Result<Build<'_>, Error> {
        self.unless_cancelled(Build::start(self.site(), options))
    }

    /// The `rustc` that Cargo uses for the project. Run it in the workspace's directory.
    ///
    /// # Errors
    /// Cargo cannot use the project, or the engine is cancelled.
    pub fn compiler(&self, options: &BuildOptions) -> Result<PathBuf, Error> {
        Ok(self.unless_cancelled(build::probe(self.site(), options))?.rustc)
    }

    fn site(&self) -> Site<'_> {
        Site { scratch: &self.scratch, guardian: &self.guardian, cancellation: &self.cancellation }
    }

    /// Ctrl-C also ends the programs that the engine asks, and that is not their fault.
    fn unless_cancelled<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(
            |error| if self.cancellation.is_cancelled() { Error::Cancelled } else { error },
        )
    }

    /// Gives `step` what it needs to run up to `most_processes` of the workspace's at once.
    fn launching<T>(
        &self,
        workspace: &Workspace,
        policy: &Policy,
        most_processes: usize,
        caching: Option<&Caching>,
        step: impl FnOnce(Launcher<'_>) -> T,
    ) -> T {
        let tracer = caching.map(|caching| &caching.tracer);
        let is_traced = tracer.is_some();
        let result = step(Launcher {
            supervisor: &Supervisor::new(&self.scratch, &self.guardian, most_processes, is_traced),
            freshness: &Freshness::default(),
            shelves: &Shelves::new(workspace.doctests_directory()),
            tracer,
            stop: &Stop::new(&self.cancellation),
            policy,
            artifacts: &workspace.artifacts_directory(&policy.options),
            occasion: "",
        });
        if let Some(caching) = caching {
            caching.end(&self.scratch);
        }
        result
    }
}

/// Learns what the filters and conditions will ask about, unless that is known already.
fn learn_facts(
    workspace: &Workspace,
    targets: &[Arc<Target>],
    selection: &Selection,
    options: &RunOptions,
) -> Result<(), Error> {
    let of_overrides = options.overrides.iter().map(|entry| &entry.platform);
    let conditions = of_overrides.chain(options.needs().map(|need| &need.platform));
    build::learn_for_conditions(workspace, targets, conditions.flat_map(PlatformCondition::parts))?;
    let mut expressions =
        select::configured_expressions(selection, options).chain(&selection.expressions);
    if expressions.any(|expression| expression.follows_dependencies()) {
        build::learn_reach(workspace, targets)?;
    }
    Ok(())
}

/// Each once, since many packages may have the same one.
fn warnings_of(suites: &[ListedSuite]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for warning in suites.iter().filter_map(|suite| suite.warning.clone()) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}

/// A rerun of the failures first makes sure that none of them has been lost track of.
fn load_history(
    catalog: &Catalog,
    selection: &Selection,
    warn: &mut dyn FnMut(Warning),
) -> History {
    let file = HistoryFile::of(&catalog.workspace);
    let mut history = file.load();
    if selection.failed
        && let Some(doubt) = history.review(catalog)
    {
        warn(doubt);
        // If this fails, the next run has the same doubt, and the end of this one says why.
        let _ = file.update(|history| drop(history.review(catalog)));
    }
    history
}

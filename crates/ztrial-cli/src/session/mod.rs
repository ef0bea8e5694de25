//! One project under one set of flags: build it, list it, run it.

mod diagnose;
mod planning;
mod red_first;
mod repeat;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;
use ztrial_schema::{EventWriter, RunSummary, Shard, Status};

use crate::cargo::{Build, BuildDisplay, BuildOrder, Built, Harness, Project, Target};
use crate::config::Config;
use crate::coverage::Measurement;
use crate::engine::{self, Context, Leak, Progress, Row, Stop};
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, Selection};
use crate::history::History;
use crate::plan::{self, Filter, Plan, Policy};

pub(crate) struct Session {
    pub(crate) project: Project,
    pub(crate) config: Config,
    pub(crate) selection: Selection,
    pub(crate) flags: RunFlags,
    pub(crate) measurement: Option<Measurement>,
    /// Where tests leave screenshots and their like.
    pub(crate) artifacts: PathBuf,
    filter: Filter,
    stop: Stop,
    scratch: TempDir,
}

/// A run that took place, if only in part.
pub(crate) struct Outcome {
    pub(crate) plan: Plan,
    pub(crate) shard: Option<Shard>,
    pub(crate) rows: Vec<Row>,
    pub(crate) leaks: Vec<Leak>,
    pub(crate) executables: Vec<PathBuf>,
    /// From the end of the build.
    pub(crate) duration: Duration,
    pub(crate) interrupted: bool,
}

impl Outcome {
    pub(crate) fn summary(&self) -> RunSummary {
        let results = self.rows.iter().map(|row| row.result.clone()).collect();
        RunSummary::new(results, ztrial_schema::Millis::rounded(self.duration))
            .with_shard(self.shard)
    }
}

/// What to build, beyond what the selection says.
#[derive(Clone, Copy, Default)]
pub(crate) struct BuildOptions {
    pub(crate) display: BuildDisplay,
    pub(crate) coverage: bool,
}

impl Session {
    /// Locates the project, and starts to build it.
    pub(crate) fn open(
        selection: Selection,
        flags: RunFlags,
        options: BuildOptions,
        stop: Stop,
    ) -> Result<(Self, Build), Fault> {
        let scratch = scratch_directory()?;
        let start = |directory: &Path, instrumented| {
            let home = TempDir::new_in(&scratch).doing("make a temporary directory")?.keep();
            let (flags, display) = (&selection.cargo, options.display);
            BuildOrder { directory, flags, instrumented, display, scratch: &home }.start()
        };
        // Locating a project takes as long as checking its build, so the two overlap where they can.
        // A file that is yet to be read may be wrong, and Cargo is better not started than killed.
        let reads_files = selection.config.is_some() || selection.names_from.is_some();
        let guess = (!reads_files && !options.coverage)
            .then(|| Project::guess_directory(&selection.cargo))
            .flatten();
        let early = guess.map(|directory| (start(&directory, None), directory));

        let located = Project::locate(&selection.cargo, selection.config.as_deref());
        // Ctrl-C also ends the programs that are asked here, and that is not their fault.
        let unless_interrupted =
            |fault| if stop.is_interrupted() { Fault::Interrupted } else { fault };
        let (project, config) = located.map_err(unless_interrupted)?;
        let filter = Filter::new(&selection, &config)?;
        let measurement = options.coverage.then(|| Measurement::prepare(&project)).transpose()?;
        let build = match early.filter(|(_, guess)| *guess == project.directory) {
            Some((build, _)) => build,
            None => start(&project.directory, measurement.as_ref().map(Measurement::instrumented)),
        };
        let build = build.map_err(unless_interrupted)?;
        let artifacts = project.state_directory().join("artifacts");
        let session = Self {
            project,
            config,
            selection,
            flags,
            measurement,
            artifacts,
            filter,
            stop,
            scratch,
        };
        Ok((session, build))
    }

    /// Waits for the build, and returns the selected targets.
    pub(crate) fn finish_build(
        &self,
        build: Build,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Built, Fault> {
        let Self { project, config, selection, stop, .. } = self;
        let show = &mut |line: &[u8]| observer(Progress::Building(line));
        let Built { mut targets, executables } = build.finish(project, config, stop, show)?;
        targets.retain(|target| !(selection.no_doc && target.harness == Harness::Doctests));
        for target in &mut targets {
            target.invocation.set(EventWriter::ARTIFACTS_VARIABLE, &self.artifacts);
        }
        if let Some(patterns) = &config.files {
            let root = config.root.as_ref().and_then(|root| root.canonicalize().ok());
            let root = root.as_deref().unwrap_or(project.root());
            let built = targets.len();
            targets.retain(|target| {
                let path = target.source.strip_prefix(root).unwrap_or(&target.source);
                patterns.iter().any(|pattern| pattern.matches(&path.to_string_lossy()))
            });
            if targets.len() < built {
                let left_out = built - targets.len();
                let text =
                    format!("`files` in the configuration leaves out {left_out} of {built} suites");
                observer(Progress::Warning(&text));
            }
        }
        Ok(Built { targets, executables })
    }

    /// The selected tests, and for each suite the names of those that are marked `ignore`.
    pub(crate) fn list(
        &self,
        build: Build,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(Plan, Vec<HashSet<String>>), Fault> {
        let targets = self.finish_build(build, observer)?.targets;
        let context = self.context(&targets)?;
        let ignored = plan::list_all(&targets, &["--ignored"], &context);
        let plan = self.plan(targets, &context, observer);
        context.finish();
        Ok((
            plan?.0,
            ignored.into_iter().map(|listing| listing.names.into_iter().collect()).collect(),
        ))
    }

    pub(crate) fn run(
        &self,
        build: Build,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Outcome, Fault> {
        let Built { targets, executables } = match self.finish_build(build, observer) {
            Err(Fault::Interrupted) => Built::default(),
            built => built?,
        };
        let started = Instant::now();
        let context = self.context(&targets)?;
        let planned = match self.plan(targets, &context, observer) {
            Err(Fault::Interrupted) => Ok((Plan::default(), self.selection.shard)),
            planned => planned,
        };
        let ran = planned.map(|(plan, shard)| {
            let mut rows = match self.flags.repeat {
                Some(rounds) => repeat::run(&plan, &context, rounds.get(), observer),
                None if self.flags.red_first => red_first::run(&plan, &context, observer),
                None => engine::run(&plan, &context, observer),
            };
            if self.measurement.is_some() {
                recover_counts(&plan, &context, &mut rows);
            }
            if self.flags.diagnose {
                diagnose::run(self, &plan, &context, &mut rows, observer);
            }
            (rows, plan, shard)
        });
        let leaks = context.finish();
        let (mut rows, plan, shard) = ran?;
        if let Err(error) = History::record(&self.project, &plan, &rows) {
            observer(Progress::Warning(&format!("--failed will not know of this run: {error}")));
        }

        let interrupted = self.stop.is_interrupted();
        if interrupted && rows.iter().all(|row| row.result.status().is_green()) {
            let result = engine::cancelled_run();
            observer(Progress::Finished(&result));
            rows.push(Row::new(result));
        }
        let was_ignored = |row: &Row| row.result.attempts() == 0 && row.result.status().is_green();
        let is_chosen = (self.filter.narrows() || self.selection.failed) && shard.is_none();
        if is_chosen && !rows.is_empty() && rows.iter().all(was_ignored) {
            return Err(Fault::OnlyIgnored);
        }
        Ok(Outcome {
            plan,
            shard,
            rows,
            leaks,
            executables,
            duration: started.elapsed(),
            interrupted,
        })
    }

    fn policy(&self) -> Policy<'_> {
        Policy { flags: &self.flags, config: &self.config }
    }

    fn context(&self, targets: &[Target]) -> Result<Context<'_>, Fault> {
        let (policy, harness_args) = (self.policy(), self.selection.names.harness_args());
        Ok(Context::new(
            policy,
            policy.pace(targets)?,
            harness_args,
            self.scratch.path(),
            &self.stop,
        ))
    }
}

fn scratch_directory() -> Result<TempDir, Fault> {
    // Cargo splits the path of a target runner at white space, and the recorder lives here.
    let suits = |path: &PathBuf| path.to_str().is_some_and(|it| !it.contains(char::is_whitespace));
    let parent = std::path::absolute(std::env::temp_dir()).ok().filter(suits);
    TempDir::with_prefix_in("ztrial-", parent.unwrap_or_else(|| "/tmp".into()))
        .doing("make a temporary directory")
}

/// A process writes its coverage counts as it exits. So the tests that passed in one that later
/// died run again, for their counts alone.
fn recover_counts(plan: &Plan, context: &Context<'_>, rows: &mut [Row]) {
    let passed = |row: &&Row| row.result.status() == Status::Passed;
    let tests = |rows: &[Row], lost| -> HashSet<_> {
        rows.iter()
            .filter(passed)
            .filter(|row| row.lost_counts == lost)
            .filter_map(|row| row.test)
            .collect()
    };
    let lost = tests(rows, true);
    let recovered = tests(
        &engine::run(
            &plan.narrowed(|test| lost.contains(&test)).without_faults(),
            context,
            &mut |_| (),
        ),
        false,
    );
    for row in rows {
        row.lost_counts &= row.test.is_none_or(|test| !recovered.contains(&test));
    }
}

//! One project under one set of flags: build it, list it, run it.

mod diagnose;
mod red_first;
mod repeat;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use ztrial_schema::{EventWriter, RunSummary, Shard, Status};

use crate::cargo::{Build, BuildDisplay, Built, Harness, Instrumented, Project, Target};
use crate::config::Config;
use crate::engine::{self, Context, Leak, Progress, Row, Stop};
use crate::error::{Doing, Fault};
use crate::flags::{RunFlags, Selection};
use crate::history::History;
use crate::plan::{self, Filter, Listing, Plan, Policy};

pub(crate) struct Session {
    pub(crate) project: Project,
    pub(crate) config: Config,
    pub(crate) selection: Selection,
    pub(crate) flags: RunFlags,
    pub(crate) instrumented: Option<Instrumented>,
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

impl Session {
    pub(crate) fn open(selection: Selection, flags: RunFlags, stop: Stop) -> Result<Self, Fault> {
        let located = Project::locate(&selection.cargo, selection.config.as_deref());
        let (project, config) = located
            .map_err(|fault| if stop.is_interrupted() { Fault::Interrupted } else { fault })?;
        let filter = Filter::new(&selection, &config)?;
        // Cargo splits the path of a target runner at white space, and the recorder lives here.
        let temporary = std::path::absolute(std::env::temp_dir()).ok();
        let temporary =
            temporary.filter(|path| !path.to_string_lossy().contains(char::is_whitespace));
        let scratch =
            TempDir::with_prefix_in("ztrial-", temporary.unwrap_or_else(|| "/tmp".into()))
                .doing("make a temporary directory")?;
        let artifacts = project.state_directory().join("artifacts");
        Ok(Self {
            artifacts,
            project,
            config,
            selection,
            flags,
            instrumented: None,
            filter,
            stop,
            scratch,
        })
    }

    /// Builds the tests, and returns the selected targets.
    pub(crate) fn build(
        &self,
        display: BuildDisplay,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Built, Fault> {
        let Self { project, config, selection, stop, scratch, .. } = self;
        let show = &mut |line: &[u8]| observer(Progress::Building(line));
        let (flags, instrumented) = (&selection.cargo, self.instrumented.as_ref());
        let build = Build { project, config, flags, instrumented, scratch: scratch.path(), stop };
        let Built { mut targets, executables } = build.run(display, show)?;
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
        display: BuildDisplay,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(Plan, Vec<HashSet<String>>), Fault> {
        let targets = self.build(display, observer)?.targets;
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
        display: BuildDisplay,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Outcome, Fault> {
        let Built { targets, executables } = match self.build(display, observer) {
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
            if self.instrumented.is_some() {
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
        let is_chosen = self.filter.narrows() && shard.is_none();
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

    fn plan(
        &self,
        targets: Vec<Target>,
        context: &Context<'_>,
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(Plan, Option<Shard>), Fault> {
        let listings = plan::list_all(&targets, &self.selection.names.harness_args(), context);
        if let Some(refusal) = listings.iter().zip(&targets).find_map(|(it, of)| it.refusal(of)) {
            return Err(Fault::Usage(refusal));
        }
        // A listing that failed may hold the names, and fails the run by itself.
        if !self.stop.is_interrupted() && listings.iter().all(|listing| listing.fault.is_none()) {
            self.check_names(&listings, observer)?;
        }
        let Selection { failed, shard, names, .. } = &self.selection;
        if shard.is_some() && self.filter.narrows() && names.harness_args().is_empty() {
            self.refuse_only_ignored(&targets, &listings, context)?;
        }
        let listed: Vec<_> = targets.into_iter().zip(listings).collect();
        let (history, doubt) = match failed {
            true => History::load_for_rerun(&self.project, &listed, !names.ignored),
            false => (History::load(&self.project).unwrap_or_default(), None),
        };
        doubt.iter().for_each(|text| observer(Progress::Warning(text)));
        let plan = Plan::new(listed, &self.filter, &self.policy(), &history);
        match (self.stop.is_interrupted(), plan.is_empty(), self.filter.narrows()) {
            (true, ..) => Err(Fault::Interrupted),
            (_, true, true) => Err(Fault::NothingSelected),
            (_, true, false) => Err(Fault::NoTests),
            _ if *failed => {
                let red = plan.narrowed(|test| plan[test].past.red);
                // A watch of no tests could never turn red again.
                Ok((if red.is_empty() && self.flags.red_first { plan } else { red }, None))
            }
            _ => Ok(match shard.map(|shard| plan.sharded(shard, &names.harness_args())) {
                Some((part, shard)) => (part, Some(shard)),
                None => (plan, None),
            }),
        }
    }

    /// A shard cannot tell this from its own rows, since it may by chance get only the ignored tests.
    fn refuse_only_ignored(
        &self,
        targets: &[Target],
        listings: &[Listing],
        context: &Context<'_>,
    ) -> Result<(), Fault> {
        let selected = |listings: &[Listing]| {
            listings.iter().flat_map(|it| &it.names).filter(|it| self.filter.selects(it)).count()
        };
        let (all, ignored) =
            (selected(listings), selected(&plan::list_all(targets, &["--ignored"], context)));
        if all > 0 && all == ignored { Err(Fault::OnlyIgnored) } else { Ok(()) }
    }

    /// A renamed test must not drop out of a run that names it, unnoticed.
    fn check_names(
        &self,
        listings: &[Listing],
        observer: &mut dyn FnMut(Progress<'_>),
    ) -> Result<(), Fault> {
        let names = listings.iter().flat_map(|listing| &listing.names).map(String::as_str);
        if let [first, others @ ..] = &self.filter.unknown_names(names.clone())[..] {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            return Err(Fault::Usage(format!(
                "--names-from has `{first}`{more}, but the selected targets have no such test"
            )));
        }
        for filter in self.filter.unmatched_filters(names) {
            observer(Progress::Warning(&format!("no test matches `{filter}`")));
        }
        let Selection { names, matches, names_from, .. } = &self.selection;
        if let Some(part) = &self.config.name_part
            && names.filters.is_empty()
            && matches.is_empty()
            && names_from.is_none()
        {
            let text = format!("`match` in the configuration selects only names with `{part}`");
            observer(Progress::Warning(&text));
        }
        Ok(())
    }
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

//! A build, from the start of Cargo to the manifest.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::arguments::beside_doc;
use super::cargo::{CargoCall, Messages, Site, working_directory};
use super::configuration::Mentions;
use super::coverage_flags::for_coverage;
use super::probe::probe;
use super::recording::Recording;
use super::support::support_of;
use super::workspace::kind_of;
use super::{runners, targets};
use crate::error::Error;
use crate::model::{
    BuildOptions, Event, Instrumentation, InstrumentedBuild, Manifest, Stamp, TargetChoice,
    TargetKind, Workspace,
};
use crate::process::Recorder;

const PROFILE_VARIABLE: &str = Instrumentation::PROFILE_VARIABLE;

/// A build that is under way. Dropping it ends Cargo.
#[must_use = "dropping a build ends it"]
pub struct Build<'a> {
    site: Site<'a>,
    options: BuildOptions,
    recording: Recording,
    cargo: CargoCall,
    /// The doctests were chosen beside other targets, and need a call of their own.
    owes_doctests: bool,
    began: SystemTime,
}

impl<'a> Build<'a> {
    pub(crate) fn start(site: Site<'a>, options: &BuildOptions) -> Result<Self, Error> {
        let directory = working_directory(options)?;
        let mut options = options.clone();
        options.directory = Some(directory.clone());
        let other_targets = beside_doc(&options.targets);
        let owes_doctests = other_targets.is_some();
        options.targets = other_targets.unwrap_or(options.targets);
        let mentions = Mentions::find(&directory, &options.config);

        let needs_probe = mentions.has_rustdoc || options.instrumentation.is_some();
        let tools = needs_probe.then(|| probe(site, &options)).transpose()?;
        let mut variables = BTreeMap::new();
        if let (Some(instrumentation), Some(tools)) = (&options.instrumentation, &tools) {
            let flags = for_coverage(site, &options, tools)?;
            let separate = &instrumentation.target_directory;
            variables.insert("CARGO_ENCODED_RUSTFLAGS".into(), flags.join("\x1f").into());
            variables.insert("CARGO_BUILD_BUILD_DIR".into(), separate.into());
            variables.insert(PROFILE_VARIABLE.into(), (&instrumentation.other_profiles).into());
            options.target_dir = Some(separate.clone());
        }

        let recorder = Recorder::install(site.scratch)?;
        let rustdoc = tools.map(|tools| tools.rustdoc);
        let recording = Recording::prepare(&options, mentions, recorder, rustdoc, variables)?;
        let began = SystemTime::now();
        let purpose = "build the tests and record how they are run";
        let cargo = CargoCall::start(recording.command(&options), purpose, site)?;
        Ok(Self { site, options, recording, cargo, owes_doctests, began })
    }

    /// Waits for Cargo, whose messages come as [`Event::Building`]. `workspace` must have been
    /// located with the same options.
    ///
    /// # Errors
    /// The build fails, Cargo refuses it, or it is cancelled.
    pub fn finish(
        self,
        workspace: Workspace,
        mut observer: impl FnMut(Event),
    ) -> Result<Manifest, Error> {
        let Self { site, options, recording, cargo, owes_doctests, began } = self;
        let show = &mut |line| observer(Event::Building(line));
        let mut messages = cargo.finish(site, show)?.into_messages()?;
        if owes_doctests && may_have_a_library(&options, &messages) {
            let only_doctests =
                BuildOptions { targets: vec![TargetChoice::Doc], ..options.clone() };
            let purpose = "record how the doctests are run";
            let cargo = CargoCall::start(recording.command(&only_doctests), purpose, site)?;
            messages.extend(cargo.finish(site, show)?.into_messages()?);
        }
        let Messages { artifacts, scripts, records, mut stamps, .. } = messages;
        let mut runs = recording.runs(records)?;
        if recording.may_hide_a_runner() {
            runners::restore(&mut runs, &recording, &options, site)?;
            // Those calls build again whatever Cargo never takes for fresh.
            for stamp in stamps.values_mut() {
                *stamp = Stamp::take(&stamp.path);
            }
        }
        if let Some(instrumentation) = &options.instrumentation {
            for run in &mut runs {
                let profiles = match run.executable {
                    Some(_) => &instrumentation.test_profiles,
                    None => &instrumentation.other_profiles,
                };
                run.invocation.set(PROFILE_VARIABLE, profiles);
                // Without it a program writes no counts, not even those of its libraries.
                if targets::doctest_counting(run, &options).is_some() {
                    run.invocation.args.push(Instrumentation::FLAG.into());
                }
            }
        }

        let built = targets::Built::new(&workspace, &artifacts, &stamps, began);
        let targets: Vec<_> = built.targets(runs, &options)?.into_iter().map(Arc::new).collect();
        let support =
            support_of(&artifacts, &scripts, &workspace.target_directory, options.config.clone());
        let instrumented = options.instrumentation.map(|instrumentation| {
            InstrumentedBuild::new(instrumentation, &workspace, &artifacts, &targets)
        });
        let executables = artifacts.into_iter().filter_map(|artifact| artifact.executable);
        Ok(Manifest {
            workspace: Arc::new(workspace),
            targets,
            executables: executables.map(Into::into).collect(),
            support,
            attachment: None,
            instrumented,
        })
    }
}

/// Cargo refuses `--doc` without a library, but to ask for everything is no mistake.
fn may_have_a_library(options: &BuildOptions, messages: &Messages) -> bool {
    let mut tested = messages.artifacts.iter().filter(|artifact| artifact.profile.test);
    !options.targets.contains(&TargetChoice::AllTargets)
        || tested.any(|artifact| kind_of(&artifact.target) == TargetKind::Lib)
}

impl std::fmt::Debug for Build<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Build").field("options", &self.options).finish_non_exhaustive()
    }
}

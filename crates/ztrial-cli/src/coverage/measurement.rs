//! Turns the profiles that instrumented tests write into each file's counts, and an lcov file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use ztrial_engine::{Instrumentation, InstrumentedBuild, Pattern, Workspace};
use ztrial_reports::Coverage;

use super::counts::{Counter, Counts};
use super::sources::{Sources, leaves_out};
use super::tools::Tools;
use crate::error::{Doing, Fault};
use crate::input;

/// The text of a larger file is not shown.
const MAX_SOURCE_MEBIBYTES: u64 = 8;
const NOTHING_COUNTED: &str = "no line of the workspace was counted as run. A process that crashes \
    writes no counts, and a target runner or a wrapper must pass LLVM_PROFILE_FILE on";

pub(crate) struct Measurement {
    tools: Tools,
    target_directory: PathBuf,
    /// This run's profiles and objects.
    directory: TempDir,
    excluded: Vec<Pattern>,
}

pub(crate) struct Measured {
    pub(crate) coverage: Coverage,
    pub(crate) lcov: String,
    /// The patterns that leave no file out.
    pub(crate) idle_patterns: Vec<String>,
}

/// By file.
struct Counted {
    all: BTreeMap<PathBuf, Counts>,
    /// `None` if no doctest has run.
    without_doctests: Option<BTreeMap<PathBuf, Counts>>,
}

impl Measurement {
    /// `rustc` is the compiler that builds the workspace.
    pub(crate) fn prepare(
        workspace: &Workspace,
        rustc: &Path,
        excluded: Vec<Pattern>,
    ) -> Result<Self, Fault> {
        let tools = Tools::find(|| {
            let mut command = Command::new(rustc);
            command.current_dir(workspace.directory());
            command
        })?;
        let target_directory = workspace.state_directory().join("coverage");
        // LLVM would take a `%` in the path of a profile for a part of its pattern.
        let has_percent = target_directory.to_string_lossy().contains('%');
        let parent = if has_percent { std::env::temp_dir() } else { target_directory.clone() };
        let make = || {
            fs::create_dir_all(&target_directory)?;
            let directory = TempDir::with_prefix_in("profiles-", std::path::absolute(&parent)?)?;
            fs::create_dir(directory.path().join("objects"))?;
            Ok(directory)
        };
        let directory = make().doing("make a directory for profiles")?;
        Ok(Self { tools, target_directory, directory, excluded })
    }

    pub(crate) fn instrumentation(&self) -> Instrumentation {
        // A file for each process, so that one which is killed as it writes spoils no other's.
        let of_each = |kind: &str| self.directory.path().join(kind).join("%p-%m.profraw");
        let of_others = self.directory.path().join("uncounted/%m.profraw");
        Instrumentation::new(self.target_directory.clone(), of_each("tests"), of_others)
            .with_doctests(of_each("doctests"), self.directory.path().join("objects"))
    }

    /// Coverage that comes out empty is an error.
    pub(crate) fn conclude(
        &self,
        workspace: &Workspace,
        build: &InstrumentedBuild,
        have_doctests_run: bool,
    ) -> Result<Measured, Fault> {
        let sources = Sources::of(workspace, &self.target_directory);
        let objects = build.objects(have_doctests_run)?;
        let merged = self.directory.path().join("merged.profdata");
        let counter = Counter { tools: &self.tools, objects: &objects, sources: &sources, merged };
        let Counted { all: mut measured, without_doctests } = self.count(&counter)?;

        let mut unmeasured = sources.all();
        unmeasured.retain(|file| !measured.contains_key(file));
        let mut unmeasured: Vec<String> =
            unmeasured.iter().map(|file| sources.name_of(file)).collect();

        let mut all_names: Vec<String> =
            measured.keys().map(|file| sources.name_of(file)).collect();
        all_names.extend(unmeasured.iter().cloned());
        let is_idle = |pattern: &&Pattern| !all_names.iter().any(|name| leaves_out(pattern, name));
        let idle_patterns = self.excluded.iter().filter(is_idle).map(Pattern::to_string).collect();

        let is_wanted = |name: &str| !self.excluded.iter().any(|pattern| leaves_out(pattern, name));
        measured.retain(|file, _| is_wanted(&sources.name_of(file)));
        unmeasured.retain(|name| is_wanted(name));
        if measured.is_empty() {
            return Err(Fault::EmptyCoverage(
                "the patterns for paths to leave out fit every measured file".into(),
            ));
        }

        let lcov = measured.values().map(|counts| counts.lcov.as_str()).collect();
        let nothing = Counts::default();
        let files = measured.into_iter().map(|(file, counts)| {
            let source = input::read_text(&file, MAX_SOURCE_MEBIBYTES).ok();
            let others =
                without_doctests.as_ref().map(|by_file| by_file.get(&file).unwrap_or(&nothing));
            counts.into_file(sources.name_of(&file), others).with_source(source)
        });
        let coverage = Coverage::new(sources.root().to_string_lossy(), files.collect());
        Ok(Measured { coverage: coverage.with_unmeasured(unmeasured), lcov, idle_patterns })
    }

    fn count(&self, counter: &Counter<'_>) -> Result<Counted, Fault> {
        let written = |kind| Some(self.directory.path().join(kind)).filter(|path| path.exists());
        let (of_tests, of_doctests) = (written("tests"), written("doctests"));
        let profiles: Vec<&Path> =
            of_tests.iter().chain(&of_doctests).map(PathBuf::as_path).collect();
        let all = if profiles.is_empty() { BTreeMap::new() } else { counter.count(&profiles)? };
        if !all.values().any(Counts::has_any_run) {
            return Err(Fault::EmptyCoverage(NOTHING_COUNTED.into()));
        }
        let without_doctests = match (&of_tests, &of_doctests) {
            (_, None) => None,
            (None, Some(_)) => Some(BTreeMap::new()),
            (Some(of_tests), Some(_)) => Some(counter.count(&[of_tests])?),
        };
        Ok(Counted { all, without_doctests })
    }
}

//! Turns the profiles that instrumented tests write into each file's counts, and an lcov file.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use ztrial_coverage::{FileTotals, LlvmExport, Tally};
use ztrial_engine::{Instrumentation, InstrumentedBuild, Pattern, Workspace};
use ztrial_reports::{Coverage, CoveredFile, Share};

use super::lcov;
use super::sources::{Sources, leaves_out};
use super::tools::{Tools, output};
use crate::error::{Doing, Fault};
use crate::input;

/// The text of a larger file is not shown.
const MAX_SOURCE_MEBIBYTES: u64 = 8;
const NOTHING_COUNTED: &str = "no line of the workspace was counted as run; a target runner or a \
    wrapper must pass LLVM_PROFILE_FILE on";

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

/// What LLVM says of one file. It can know a file by several names.
#[derive(Default)]
struct Counts {
    totals: Vec<FileTotals>,
    hits: BTreeMap<u32, u64>,
    lcov: String,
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
        let of_tests = self.directory.path().join("counted/%p-%m.profraw");
        let of_others = self.directory.path().join("uncounted/%m.profraw");
        Instrumentation::new(self.target_directory.clone(), of_tests, of_others)
            .with_objects_in(self.directory.path().join("objects"))
    }

    /// Coverage that comes out empty is an error.
    pub(crate) fn conclude(
        &self,
        workspace: &Workspace,
        build: &InstrumentedBuild,
        have_doctests_run: bool,
    ) -> Result<Measured, Fault> {
        let sources = Sources::of(workspace, &self.target_directory);
        let mut measured =
            self.count(&build.objects(have_doctests_run)?, |name| sources.find(name, build))?;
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
            return Err(empty("--coverage-exclude and `coverageExclude` leave no measured file"));
        }

        let lcov = measured.values().map(|counts| counts.lcov.as_str()).collect();
        let files = measured.into_iter().map(|(file, counts)| {
            let source = input::read_text(&file, MAX_SOURCE_MEBIBYTES).ok();
            counts.into_file(sources.name_of(&file)).with_source(source)
        });
        let coverage = Coverage::new(sources.root().to_string_lossy(), files.collect());
        Ok(Measured { coverage: coverage.with_unmeasured(unmeasured), lcov, idle_patterns })
    }

    /// The counts of the files that `find` knows. llvm-cov's own `--sources` misses a path with `..`.
    fn count(
        &self,
        objects: &[PathBuf],
        find: impl Fn(&str) -> Option<PathBuf>,
    ) -> Result<BTreeMap<PathBuf, Counts>, Fault> {
        let profile = self.merge_profiles()?;
        let export = |flag: &str| {
            let mut export = Command::new(&self.tools.cov);
            export.args(["export", flag, "--instr-profile"]).arg(&profile);
            output(export.args(objects.iter().flat_map(|path| [Path::new("--object"), path])))
        };
        let summary = LlvmExport::from_json(&export("--summary-only")?)?;
        let mut by_file: BTreeMap<PathBuf, Counts> = BTreeMap::new();
        let mut files_by_name = BTreeMap::new();
        for totals in summary.files() {
            if let Some(file) = find(&totals.path) {
                by_file.entry(file.clone()).or_default().totals.push(totals.clone());
                files_by_name.insert(totals.path.as_str(), file);
            }
        }
        if by_file.is_empty() {
            let example = summary.files().first().map(|file| format!(", such as {}", file.path));
            return Err(empty(&format!(
                "LLVM names only files that are not the workspace's{}",
                example.unwrap_or_default()
            )));
        }

        for record in lcov::records(&String::from_utf8_lossy(&export("--format=lcov")?)) {
            let Some(file) = files_by_name.get(record.path) else { continue };
            let counts = by_file.entry(file.clone()).or_default();
            record.add_hits_to(&mut counts.hits);
            counts.lcov += &format!("SF:{}\n{}", file.display(), record.counts);
        }
        if by_file.values().flat_map(|counts| counts.hits.values()).all(|&count| count == 0) {
            return Err(empty(NOTHING_COUNTED));
        }
        Ok(by_file)
    }

    fn merge_profiles(&self) -> Result<PathBuf, Fault> {
        let counted = self.directory.path().join("counted");
        if !counted.exists() {
            return Err(empty(NOTHING_COUNTED));
        }
        let merged = self.directory.path().join("all.profdata");
        let mut merge = Command::new(&self.tools.profdata);
        output(
            merge.args(["merge", "--sparse", "--failure-mode=all", "-o"]).arg(&merged).arg(counted),
        )?;
        Ok(merged)
    }
}

impl Counts {
    /// Of a file with several names, the best totals count, as LLVM's do for a generic function.
    fn into_file(self, name: String) -> CoveredFile {
        let best = |tally_of: fn(&FileTotals) -> Tally| {
            let tallies = self.totals.iter().map(tally_of);
            let best = tallies.max_by_key(|tally| (tally.total, tally.covered)).unwrap_or_default();
            Share::new(best.covered, best.total)
        };
        let (lines, regions) = (best(|totals| totals.lines), best(|totals| totals.regions));
        CoveredFile::new(name, lines, regions).with_hits(self.hits)
    }
}

fn empty(why: &str) -> Fault {
    Fault::Usage(format!("the coverage is empty: {why}"))
}

//! Asks LLVM what the profiles of a run say of each file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ztrial_coverage::{FileTotals, LlvmExport, Tally};
use ztrial_reports::{CoveredFile, Share};

use super::lcov;
use super::sources::Sources;
use super::tools::{Tools, output};
use crate::error::Fault;

/// What LLVM says of one file. It can know a file by several names.
#[derive(Default)]
pub(super) struct Counts {
    totals: Vec<FileTotals>,
    hits: BTreeMap<u32, u64>,
    pub(super) lcov: String,
}

/// Reads profiles by the maps in `objects`.
pub(super) struct Counter<'a> {
    pub(super) tools: &'a Tools,
    pub(super) objects: &'a [PathBuf],
    pub(super) sources: &'a Sources,
    /// A file to write the merged profiles to.
    pub(super) merged: PathBuf,
}

impl Counter<'_> {
    /// The counts of the workspace's files. llvm-cov's own `--sources` misses a path with `..`.
    pub(super) fn count(&self, profiles: &[&Path]) -> Result<BTreeMap<PathBuf, Counts>, Fault> {
        let mut merge = Command::new(&self.tools.profdata);
        merge.args(["merge", "--sparse", "--failure-mode=all", "-o"]).arg(&self.merged);
        output(merge.args(profiles))?;

        let summary = LlvmExport::from_json(&self.export("--summary-only")?)?;
        let mut by_file: BTreeMap<PathBuf, Counts> = BTreeMap::new();
        let mut files_by_name = BTreeMap::new();
        for totals in summary.files() {
            if let Some(file) = self.sources.find(Path::new(&totals.path)) {
                by_file.entry(file.clone()).or_default().totals.push(totals.clone());
                files_by_name.insert(totals.path.as_str(), file);
            }
        }
        if by_file.is_empty() {
            let foreign = summary.files().iter().find(|file| !file.path.contains("doctests"));
            let example =
                foreign.map(|file| format!(", such as {}", file.path)).unwrap_or_default();
            return Err(Fault::EmptyCoverage(format!(
                "LLVM names only files that are not the workspace's{example}"
            )));
        }

        for record in lcov::records(&String::from_utf8_lossy(&self.export("--format=lcov")?)) {
            let Some(file) = files_by_name.get(record.path) else { continue };
            let counts = by_file.entry(file.clone()).or_default();
            record.add_hits_to(&mut counts.hits);
            counts.lcov += &format!("SF:{}\n{}", file.display(), record.counts);
        }
        Ok(by_file)
    }

    fn export(&self, flag: &str) -> Result<Vec<u8>, Fault> {
        let mut export = Command::new(&self.tools.cov);
        export.args(["export", flag, "--instr-profile"]).arg(&self.merged);
        output(export.args(self.objects.iter().flat_map(|path| [Path::new("--object"), path])))
    }
}

impl Counts {
    pub(super) fn has_any_run(&self) -> bool {
        self.hits.values().any(|&count| count > 0)
    }

    /// `without_doctests` is `None` if none have run.
    ///
    /// Unit tests and doctests each run their own copy of a function, and LLVM counts only the
    /// better one. So the lines that only doctests ran are added to its figure for the other tests.
    pub(super) fn into_file(self, name: String, without_doctests: Option<&Self>) -> CoveredFile {
        let lines = self.best(|totals| totals.lines);
        let added_up = without_doctests.map_or(0, |others| {
            let is_new = |&(line, &count): &(&u32, &u64)| {
                count > 0 && others.hits.get(line).is_none_or(|&it| it == 0)
            };
            others.best(|totals| totals.lines).covered
                + self.hits.iter().filter(is_new).count() as u64
        });
        let lines = Share::new(lines.covered.max(added_up), lines.total);
        let regions = self.best(|totals| totals.regions);
        CoveredFile::new(name, lines, Share::new(regions.covered, regions.total))
            .with_hits(self.hits)
    }

    /// Of a file with several names, the best totals count, as LLVM's do for a generic function.
    fn best(&self, tally_of: fn(&FileTotals) -> Tally) -> Tally {
        let tallies = self.totals.iter().map(tally_of);
        tallies.max_by_key(|tally| (tally.total, tally.covered)).unwrap_or_default()
    }
}

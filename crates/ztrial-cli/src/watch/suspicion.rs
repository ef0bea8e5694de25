//! Tells the files that were saved during a run from those that its tests wrote.
//!
//! Nothing says who wrote a file. So every change counts, until it has shown itself to come with
//! each run.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

/// A file that changes during more runs in a row than this is being written by some test.
const MOST_RUNS_IN_A_ROW: u32 = 2;
/// A larger file counts as different each time.
const MOST_BYTES_COMPARED: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Suspicion {
    /// The files that changed during the last run.
    changed: HashMap<PathBuf, Change>,
    /// For each directory, the number of runs in a row during which a file came or went there.
    churning: HashMap<PathBuf, u32>,
}

struct Change {
    runs_in_a_row: u32,
    content: Option<u64>,
}

/// What changed during a run.
#[derive(Default)]
pub(crate) struct Aftermath {
    /// A file for whose sake the tests must run again.
    pub(crate) changed: Option<PathBuf>,
    /// A file whose change does not count, since one comes with every run.
    pub(crate) restless: Option<PathBuf>,
}

impl Suspicion {
    /// `came_or_went` are those of `changed` that were not there both before and after the run.
    pub(super) fn judge(
        &mut self,
        changed: BTreeSet<PathBuf>,
        came_or_went: &BTreeSet<PathBuf>,
    ) -> Aftermath {
        let earlier = std::mem::take(self);
        for directory in came_or_went.iter().filter_map(|path| path.parent()) {
            let runs_in_a_row = earlier.churning.get(directory).map_or(1, |runs| runs + 1);
            self.churning.insert(directory.to_owned(), runs_in_a_row);
        }

        let mut aftermath = Aftermath::default();
        for path in changed {
            let before = earlier.changed.get(&path);
            let runs_in_a_row = before.map_or(1, |before| before.runs_in_a_row + 1);
            let content = content_of(&path);
            let is_the_same =
                content.is_some() && before.is_some_and(|before| before.content == content);
            // A test may give each run's file another name.
            let churn = path.parent().filter(|_| came_or_went.contains(&path));
            let runs = churn
                .and_then(|directory| self.churning.get(directory))
                .map_or(runs_in_a_row, |&runs| runs.max(runs_in_a_row));
            if !is_the_same && (is_source(&path) || runs <= MOST_RUNS_IN_A_ROW) {
                aftermath.changed.get_or_insert_with(|| path.clone());
            } else if !is_the_same {
                aftermath.restless.get_or_insert_with(|| path.clone());
            }
            self.changed.insert(path, Change { runs_in_a_row, content });
        }
        aftermath
    }

    /// Whether the file changed during the last run.
    pub(super) fn knows(&self, path: &Path) -> bool {
        self.changed.contains_key(path)
    }

    /// For a file that was saved while no test ran.
    pub(super) fn forget(&mut self, path: &Path) {
        self.changed.remove(path);
    }
}

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs" || extension == "toml")
}

fn content_of(path: &Path) -> Option<u64> {
    let is_comparable = |file: fs::Metadata| file.is_file() && file.len() <= MOST_BYTES_COMPARED;
    let bytes = path.metadata().is_ok_and(is_comparable).then(|| fs::read(path).ok())??;
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    Some(hasher.finish())
}

//! What earlier runs learnt: which tests are slow, and which were red.
//!
//! Quick tests that passed are left out, so that the file stays small for any number of them.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use ztrial_schema::Status;

use crate::cargo::{Harness, Project, Target};
use crate::engine::Row;
use crate::plan::{Listing, Past, Plan, Suite};

const VERSION: u32 = 1;
/// About what it costs to start a process. Scheduling anything quicker gains nothing.
const QUICK: Duration = Duration::from_millis(10);
const MAX_MEBIBYTES: u64 = 256;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    version: u32,
    /// A failure was lost track of, so a suite counts as red until it has run whole.
    #[serde(default)]
    lost: bool,
    /// The file could not be read just now.
    #[serde(skip)]
    is_damaged: bool,
    suites: BTreeMap<String, SuiteHistory>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct SuiteHistory {
    /// Its process failed in a way that no test explains.
    broken: bool,
    tests: BTreeMap<String, Entry>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    ms: u32,
    red: bool,
    /// `--failed` has not found it, and has run its suite instead. It may only need a feature.
    #[serde(default)]
    missed: bool,
}

impl History {
    /// A file that is damaged, or of another version, counts as lost.
    pub(crate) fn load(project: &Project) -> Self {
        let path = path(project);
        if !path.exists() {
            return Self::default();
        }
        let text = crate::input::read_text(&path, MAX_MEBIBYTES).unwrap_or_default();
        let history = serde_json::from_str(&text).ok().filter(|it: &Self| it.version == VERSION);
        history.unwrap_or_else(|| Self { lost: true, is_damaged: true, ..Self::default() })
    }

    pub(crate) fn past(&self, target: &Target, name: &str) -> Past {
        let Some(suite) = self.suites.get(&target.suite) else {
            return Past { duration: None, red: self.lost };
        };
        let entry = suite.tests.get(key(target, name)).copied().unwrap_or_default();
        Past {
            duration: Some(Duration::from_millis(entry.ms.into())),
            red: entry.red || suite.broken,
        }
    }

    /// The history for `--failed`, and a warning if it is unclear what failed: the file is damaged,
    /// or a red test is gone, perhaps to a new name. The suites in doubt then count as red.
    pub(crate) fn load_for_rerun(
        project: &Project,
        listed: &[(Target, Listing)],
        lists_all: bool,
    ) -> (Self, Option<String>) {
        let mut history = Self::load(project);
        let mut doubt = history.is_damaged.then(|| "the history is damaged".to_owned());
        let gone = history.suites.extract_if(.., |name, _| !project.has_suite(name));
        let gone: Vec<_> = gone.filter(|(_, suite)| suite.is_red()).collect();
        if let Some((name, _)) = gone.first() {
            doubt = Some(format!("`{name}` failed and is gone"));
            history.lost = true;
            history.suites.values_mut().for_each(|suite| suite.broken = true);
        }
        for (target, listing) in listed.iter().filter(|(_, it)| lists_all && it.fault.is_none()) {
            let Some(suite) = history.suites.get_mut(&target.suite) else { continue };
            let present: HashSet<_> = listing.names.iter().map(|name| key(target, name)).collect();
            for (name, entry) in &mut suite.tests {
                if entry.red && !entry.missed && !present.contains(name.as_str()) {
                    (entry.missed, suite.broken) = (true, true);
                    doubt.get_or_insert_with(|| format!("`{name}` failed and is gone"));
                }
            }
        }
        let warning = doubt.map(|why| format!("{why}, so --failed runs whole suites"));
        if warning.is_some() {
            // If this fails, the next run has the same doubt, and the end of this one says why.
            let _ = history.save(project);
        }
        (history, warning)
    }

    /// Adds a run to the file as it is now, since another run may have written it meanwhile.
    pub(crate) fn record(project: &Project, plan: &Plan, rows: &[Row]) -> io::Result<()> {
        let before = Self::load(project);
        let mut history = before.clone();
        for rows in rows.chunk_by(|a, b| a.suite == b.suite) {
            let Some(suite) = rows[0].suite.map(|id| &plan[id]) else { continue };
            let unknown = || SuiteHistory { broken: before.lost, ..SuiteHistory::default() };
            let known = history.suites.entry(suite.target.suite.clone()).or_insert_with(unknown);
            known.update(suite, rows);
        }
        if history == before { Ok(()) } else { history.save(project) }
    }

    fn save(&mut self, project: &Project) -> io::Result<()> {
        self.version = VERSION;
        fs::create_dir_all(project.state_directory())?;
        let file = NamedTempFile::new_in(project.state_directory())?;
        fs::write(&file, serde_json::to_vec(self)?)?;
        Ok(file.persist(path(project)).map(drop)?)
    }
}

impl SuiteHistory {
    fn is_red(&self) -> bool {
        self.broken || self.tests.values().any(|entry| entry.red)
    }

    fn update(&mut self, suite: &Suite, rows: &[Row]) {
        let (target, mut ran_all) = (&suite.target, suite.is_whole);
        // A doctest that was left out may be the one that made its item's entry red.
        let left_out = suite.unselected.iter().map(|name| key(target, name));
        let mut fresh: BTreeMap<_, _> =
            left_out.filter_map(|key| Some((key, *self.tests.get(key)?))).collect();
        for row in rows.iter().filter(|row| row.test.is_some()) {
            let result = &row.result;
            let key = key(target, result.name());
            // A test that never ran, or was cut short, is still what it was.
            let was_stopped = row.was_stopped();
            let entry = if was_stopped
                || (result.attempts() == 0 && result.status() == Status::Skipped)
            {
                self.tests.get(key).copied().unwrap_or_default()
            } else {
                let each = result.duration().to_duration() / result.attempts().max(1);
                let ms =
                    if each < QUICK { 0 } else { each.as_millis().try_into().unwrap_or(u32::MAX) };
                Entry { ms, red: !result.status().is_green(), missed: false }
            };
            ran_all &= !was_stopped;
            if entry != Entry::default() || self.tests.contains_key(key) {
                let shared = fresh.entry(key).or_default();
                *shared =
                    Entry { ms: shared.ms.max(entry.ms), red: shared.red || entry.red, ..entry };
            }
        }
        let is_broken = rows.iter().any(|row| row.test.is_none());
        if ran_all && !is_broken {
            // A red test that is missing may only need a feature that this run lacked.
            self.tests.retain(|_, entry| entry.red);
        }
        self.broken = is_broken || (self.broken && !ran_all);
        self.tests.extend(fresh.into_iter().map(|(key, entry)| (key.to_owned(), entry)));
        self.tests.retain(|_, entry| *entry != Entry::default());
    }
}

fn path(project: &Project) -> PathBuf {
    project.state_directory().join("history.json")
}

/// A doctest's line number moves with every edit above it, so an item's doctests share an entry.
fn key<'a>(target: &Target, name: &'a str) -> &'a str {
    let without_line = name.rsplit_once("(line ").filter(|_| target.harness == Harness::Doctests);
    without_line.map_or(name, |(item, _)| item.trim_end())
}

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
}

impl History {
    /// `None` if the file is damaged, or of another version.
    pub(crate) fn load(project: &Project) -> Option<Self> {
        let path = path(project);
        if !path.exists() {
            return Some(Self::default());
        }
        let text = crate::input::read_text(&path, MAX_MEBIBYTES).ok()?;
        serde_json::from_str(&text).ok().filter(|history: &Self| history.version == VERSION)
    }

    pub(crate) fn past(&self, target: &Target, name: &str) -> Past {
        let Some(suite) = self.suites.get(&target.suite) else { return Past::default() };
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
        let loaded = Self::load(project);
        let mut doubt_of_all = loaded.is_none().then(|| "the history is damaged".to_owned());
        let (mut history, mut doubt) = (loaded.unwrap_or_default(), None);
        for (name, suite) in history.suites.extract_if(.., |name, _| !project.has_suite(name)) {
            if suite.broken || suite.tests.values().any(|entry| entry.red) {
                doubt_of_all = Some(format!("`{name}` failed and is gone"));
            }
        }
        for (target, listing) in listed {
            if doubt_of_all.is_some() {
                history.suites.entry(target.suite.clone()).or_default().broken = true;
            } else if let Some(suite) = history
                .suites
                .get_mut(&target.suite)
                .filter(|_| lists_all && listing.fault.is_none())
            {
                let present: HashSet<_> =
                    listing.names.iter().map(|name| key(target, name)).collect();
                for (name, _) in suite
                    .tests
                    .extract_if(.., |name, it| it.red && !present.contains(name.as_str()))
                {
                    (suite.broken, doubt) = (true, Some(format!("`{name}` failed and is gone")));
                }
            }
        }
        let warning =
            doubt_of_all.or(doubt).map(|why| format!("{why}, so --failed runs whole suites"));
        if warning.is_some() {
            // If this fails, the next run has the same doubt, and the end of this one says why.
            let _ = history.save(project);
        }
        (history, warning)
    }

    /// Adds a run to the file as it is now, since another run may have written it meanwhile.
    pub(crate) fn record(project: &Project, plan: &Plan, rows: &[Row]) -> io::Result<()> {
        let before = Self::load(project).unwrap_or_default();
        let mut history = before.clone();
        for rows in rows.chunk_by(|a, b| a.suite == b.suite) {
            let Some(suite) = rows[0].suite.map(|id| &plan[id]) else { continue };
            let known = history.suites.entry(suite.target.suite.clone()).or_default();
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
    fn update(&mut self, suite: &Suite, rows: &[Row]) {
        let (target, mut ran_all) = (&suite.target, suite.is_whole);
        // A doctest that was left out may be the one that made its item's entry red.
        let left_out = suite.unselected.iter().map(|name| key(target, name));
        let mut fresh: BTreeMap<_, _> =
            left_out.filter_map(|key| Some((key, *self.tests.get(key)?))).collect();
        for Row { result, .. } in rows.iter().filter(|row| row.test.is_some()) {
            let key = key(target, result.name());
            // A test that never ran, or was cut short, is still what it was.
            let was_stopped = matches!(result.reason(), Some("bail" | "cancelled"));
            let entry = if was_stopped
                || (result.attempts() == 0 && result.status() == Status::Skipped)
            {
                self.tests.get(key).copied().unwrap_or_default()
            } else {
                let each = result.duration().to_duration() / result.attempts().max(1);
                let ms =
                    if each < QUICK { 0 } else { each.as_millis().try_into().unwrap_or(u32::MAX) };
                Entry { ms, red: !result.status().is_green() }
            };
            ran_all &= !was_stopped;
            if entry != Entry::default() || self.tests.contains_key(key) {
                let shared = fresh.entry(key).or_default();
                *shared = Entry { ms: shared.ms.max(entry.ms), red: shared.red || entry.red };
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

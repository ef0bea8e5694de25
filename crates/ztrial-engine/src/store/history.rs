//! What earlier runs learnt: which tests are slow, and which were red.
//!
//! Quick tests that passed are left out, so that the file stays small for any number of them.
//! Nothing here does I/O.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::builds::Builds;
use crate::model::{
    BuildId, Catalog, ListedSuite, Past, Plan, Row, RunId, Suite, Target, TargetKind, Warning,
};

const VERSION: u32 = 1;
/// About what it costs to start a process. Scheduling anything quicker gains nothing.
const QUICK: Duration = Duration::from_millis(10);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SuiteHistory {
    /// Its process failed in a way that no test explains.
    broken: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    broken_in: Option<RunId>,
    #[serde(default, skip_serializing_if = "Builds::is_empty")]
    builds: Builds,
    tests: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    ms: u32,
    red: bool,
    /// A rerun of the failures has not found it, and has run its suite instead. It may only need
    /// a feature.
    #[serde(default)]
    missed: bool,
    /// A run clears only a failure that it knew of. A newer one is that of a run beside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failed_in: Option<RunId>,
    /// It has been seen to print a great deal. This lasts until it is red, or quick.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    talkative: bool,
    #[serde(default, skip_serializing_if = "Builds::is_empty")]
    builds: Builds,
}

impl Default for History {
    fn default() -> Self {
        Self { version: VERSION, lost: false, is_damaged: false, suites: BTreeMap::new() }
    }
}

impl History {
    /// A text that is damaged, or of another version, counts as lost.
    pub(super) fn from_json(json: &[u8]) -> Self {
        let history = serde_json::from_slice::<Self>(json).ok();
        history.filter(|history| history.version == VERSION).unwrap_or_else(Self::damaged)
    }

    pub(super) fn damaged() -> Self {
        Self { lost: true, is_damaged: true, ..Self::default() }
    }

    pub(crate) fn past(&self, target: &Target, name: &str) -> Past {
        let Some(suite) = self.suites.get(&target.suite) else {
            return Past { was_red: self.lost, ..Past::default() };
        };
        let entry = suite.tests.get(key(target, name)).cloned().unwrap_or_default();
        let is_broken = suite.broken && !suite.builds.excuses(target.build);
        Past {
            duration: Some(Duration::from_millis(entry.ms.into())),
            was_red: is_broken || (entry.red && !entry.builds.excuses(target.build)),
            is_talkative: entry.talkative && !entry.red,
            failed_in: entry.failed_in,
        }
    }

    pub(crate) fn broken_in(&self, target: &Target) -> Option<RunId> {
        self.suites.get(&target.suite)?.broken_in
    }

    /// Prepares a rerun of the failures. If it is unclear what failed, because the file is damaged
    /// or a red test is gone, the suites in doubt become red and the warning says why.
    pub(crate) fn review(&mut self, catalog: &Catalog) -> Option<Warning> {
        let mut doubt = self.is_damaged.then_some(Warning::HistoryDamaged);
        let is_gone = |name: &str| !catalog.workspace.has_suite(name);
        let red_and_gone = self.suites.iter().find(|(name, suite)| suite.is_red() && is_gone(name));
        if let Some(name) = red_and_gone.map(|(name, _)| name.clone()) {
            doubt = Some(Warning::FailureGone(name));
            self.lost = true;
            self.suites.retain(|name, _| !is_gone(name));
            for suite in self.suites.values_mut() {
                suite.broken = true;
                suite.builds.doubt_passes();
            }
        }
        for listed in catalog.suites.iter().filter(|listed| listed.fault.is_none()) {
            let suite = self.suites.get_mut(&listed.target.suite);
            let missing = suite.and_then(|suite| suite.mark_missing_failures(listed));
            doubt = doubt.or(missing.map(Warning::FailureGone));
        }
        doubt
    }

    /// Notes one failure of a run that is under way. Without a `name`, it is that of a process.
    pub(super) fn add_failure(&mut self, target: &Target, name: Option<&str>, run: RunId) {
        let suite = self.suite_mut(target);
        match name {
            Some(name) => {
                let entry = suite.tests.entry(key(target, name).to_owned()).or_default();
                (entry.red, entry.missed, entry.failed_in) = (true, false, Some(run));
                entry.builds.add_failure(target.build);
            }
            None => suite.add_fault(target.build, run),
        }
    }

    /// Takes in a whole run, whose rows are in the plan's order.
    pub(super) fn add_run(&mut self, plan: &Plan, rows: &[Row], run: RunId) {
        for rows in rows.chunk_by(|one, next| one.suite == next.suite) {
            if let Some(id) = rows[0].suite {
                self.suite_mut(&plan[id].target).update(plan, &plan[id], rows, run);
            }
        }
    }

    pub(super) fn mark_talkative(&mut self, target: &Target, name: &str) {
        if let Some(entry) = self.suite_mut(target).tests.get_mut(key(target, name)) {
            entry.talkative = !entry.red;
        }
    }

    fn suite_mut(&mut self, target: &Target) -> &mut SuiteHistory {
        let unknown = SuiteHistory { broken: self.lost, ..SuiteHistory::default() };
        self.suites.entry(target.suite.clone()).or_insert(unknown)
    }
}

impl SuiteHistory {
    fn is_red(&self) -> bool {
        self.broken || self.tests.values().any(|entry| entry.red)
    }

    fn add_fault(&mut self, build: BuildId, run: RunId) {
        self.broken = true;
        self.broken_in = Some(run);
        self.builds.add_failure(build);
    }

    /// Returns the first red test that the listing lacks and that was not missed before.
    fn mark_missing_failures(&mut self, listed: &ListedSuite) -> Option<String> {
        let present: HashSet<&str> =
            listed.tests.iter().map(|test| key(&listed.target, &test.name)).collect();
        let mut first = None;
        for (name, entry) in &mut self.tests {
            if entry.red && !entry.missed && !present.contains(name.as_str()) {
                entry.missed = true;
                self.broken = true;
                self.builds.doubt_passes();
                first.get_or_insert_with(|| name.clone());
            }
        }
        first
    }

    fn update(&mut self, plan: &Plan, suite: &Suite, rows: &[Row], run: RunId) {
        let mut fresh: BTreeMap<&str, Entry> = self.entries_of_unselected(plan, suite);
        for row in rows {
            let Some(test) = row.test.map(|test| &plan[test]) else { continue };
            let key = key(&suite.target, &test.name);
            let known = self.tests.get(key);
            let before = known.cloned().unwrap_or_default();
            let entry = next_entry(before, test.past, row, run, suite.target.build);
            if entry != Entry::default() || known.is_some() {
                let joined =
                    fresh.remove(key).into_iter().fold(entry, |own, it| it.joined_with(own));
                fresh.insert(key, joined);
            }
        }

        let has_run_all = suite.is_wholly_selected() && !rows.iter().any(Row::was_stopped);
        if rows.iter().any(|row| row.test.is_none()) {
            self.add_fault(suite.target.build, run);
        } else if has_run_all {
            // A red test that is missing may only need a feature that this run lacked.
            self.tests.retain(|_, entry| entry.red);
            if self.broken_in == suite.broken_in && self.builds.add_pass(suite.target.build) {
                self.broken = false;
                self.broken_in = None;
            }
        }
        self.tests.extend(fresh.into_iter().map(|(key, entry)| (key.to_owned(), entry)));
        self.tests.retain(|_, entry| *entry != Entry::default());
    }

    /// A doctest that was left out may be the one that made its item's entry red.
    fn entries_of_unselected<'a>(&self, plan: &'a Plan, suite: &Suite) -> BTreeMap<&'a str, Entry> {
        let is_selected = |at: &usize| suite.selected.binary_search_by_key(at, |id| id.0).is_ok();
        let unselected = suite.listed.clone().filter(|at| suite.is_doctests() && !is_selected(at));
        let keys = unselected.map(|at| key(&suite.target, &plan.listed[at].name));
        keys.filter_map(|key| Some((key, self.tests.get(key)?.clone()))).collect()
    }
}

impl Entry {
    /// For two tests that share an entry.
    fn joined_with(self, other: Self) -> Self {
        Self {
            ms: self.ms.max(other.ms),
            red: self.red || other.red,
            missed: other.missed,
            failed_in: other.failed_in.or(self.failed_in),
            talkative: self.talkative || other.talkative,
            builds: self.builds.joined_with(other.builds),
        }
    }
}

/// `known` is the test's entry now, and `past` what it was when the run was planned.
fn next_entry(known: Entry, past: Past, row: &Row, run: RunId, build: BuildId) -> Entry {
    let has_failed_elsewhere_since =
        known.red && known.failed_in != past.failed_in && known.failed_in != Some(run);
    if row.was_stopped() || row.was_left_out() || (row.is_green() && has_failed_elsewhere_since) {
        return known;
    }
    let each_attempt = row.duration() / row.result.attempts().max(1);
    let ms = if each_attempt < QUICK { 0 } else { each_attempt.as_millis() };
    let mut builds = known.builds;
    let failed_in = if row.is_green() {
        let is_cleared = builds.add_pass(build);
        known.failed_in.filter(|_| !is_cleared)
    } else {
        builds.add_failure(build);
        Some(run)
    };
    let is_red = !builds.is_empty();
    Entry {
        ms: ms.try_into().unwrap_or(u32::MAX),
        red: is_red,
        missed: false,
        failed_in,
        builds,
        talkative: known.talkative && !is_red && ms > 0,
    }
}

/// A doctest's line number moves with every edit above it, so an item's doctests share an entry.
fn key<'a>(target: &Target, name: &'a str) -> &'a str {
    let without_line = name.rsplit_once("(line ").filter(|_| target.kind == TargetKind::Doc);
    without_line.map_or(name, |(item, _)| item.trim_end())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{Attempt, Cause, TestId, samples};

    /// A plan of every test, with the pasts that `history` has now.
    fn planned(history: &History, catalog: &Catalog) -> Plan {
        let mut plan = Plan::of_everything(catalog);
        let target = Arc::clone(&plan.suites[0].target);
        for test in Arc::make_mut(&mut plan.listed) {
            test.past = history.past(&target, &test.name);
        }
        plan.suites[0].broken_in = history.broken_in(&target);
        plan
    }

    /// Each letter is a selected test's row: passed, failed, ignored or cancelled.
    fn finish(history: &mut History, plan: &Plan, letters: &str, run: u32) {
        let row = |(test, letter): (TestId, char)| {
            let name = &plan[test].name;
            let attempt = match letter {
                'p' => Attempt::passed(name, String::new()),
                'f' => Attempt::failed(name, None, String::new()),
                'i' => Attempt::ignored(name, Some("cancelled".into())),
                _ => Attempt::not_run(name, Cause::Cancelled),
            };
            Row { suite: Some(plan[test].suite), test: Some(test), ..Row::new(attempt) }
        };
        let rows: Vec<Row> = plan.selected().zip(letters.chars()).map(row).collect();
        history.add_run(plan, &rows, RunId(run));
    }

    fn run(history: &mut History, catalog: &Catalog, letters: &str, run: u32) {
        finish(history, &planned(history, catalog), letters, run);
    }

    fn red(history: &History, catalog: &Catalog) -> Vec<String> {
        let red = catalog.tests().filter(|(target, name)| history.past(target, name).was_red);
        red.map(|(_, name)| name.to_owned()).collect()
    }

    #[test]
    fn a_test_is_red_until_it_runs_and_passes() {
        let catalog = samples::catalog(&[("app", &["a", "b", "c", "d"])]);
        let mut history = History::default();
        run(&mut history, &catalog, "fffp", 1);
        run(&mut history, &catalog, "pic", 2);
        assert_eq!(red(&history, &catalog), ["b", "c"]);
    }

    #[test]
    fn a_pass_does_not_clear_the_failure_of_a_run_beside_it() {
        let catalog = samples::catalog(&[("app", &["a", "b"])]);
        let mut history = History::default();
        run(&mut history, &catalog, "pf", 1);
        let slow_run = planned(&history, &catalog);
        run(&mut history, &catalog, "ff", 2);
        finish(&mut history, &slow_run, "pp", 3);
        assert_eq!(red(&history, &catalog), ["a", "b"]);
        run(&mut history, &catalog, "pp", 4);
        assert_eq!(red(&history, &catalog), [""; 0]);
    }

    #[test]
    fn a_broken_suite_is_red_until_it_has_run_whole() {
        let catalog = samples::catalog(&[("app", &["a", "b"])]);
        let mut history = History::default();
        history.add_failure(&catalog.suites[0].target, None, RunId(1));
        let only_a = planned(&history, &catalog).narrowed(|test| test.0 == 0);
        finish(&mut history, &only_a, "p", 2);
        assert_eq!(red(&history, &catalog), ["a", "b"]);
        run(&mut history, &catalog, "pp", 3);
        assert_eq!(red(&history, &catalog), [""; 0]);
    }

    #[test]
    fn a_failure_that_is_gone_makes_its_suite_red_once() {
        let mut history = History::default();
        run(&mut history, &samples::catalog(&[("app", &["a", "old"])]), "pf", 1);
        let renamed = samples::catalog(&[("app", &["a", "new"])]);
        assert_eq!(history.review(&renamed), Some(Warning::FailureGone("old".into())));
        assert_eq!(red(&history, &renamed), ["a", "new"]);
        run(&mut history, &renamed, "pp", 2);
        assert_eq!(history.review(&renamed), None);
    }

    #[test]
    fn an_items_doctests_are_red_together_wherever_they_move() {
        let before = samples::catalog(&[("app::doc", &["f (line 1)", "f (line 5)", "g (line 9)"])]);
        let mut history = History::default();
        run(&mut history, &before, "fpp", 1);
        let only_the_pass = planned(&history, &before).narrowed(|test| test.0 == 1);
        finish(&mut history, &only_the_pass, "p", 2);
        let after = samples::catalog(&[("app::doc", &["f (line 2)", "g (line 10)"])]);
        assert_eq!(red(&history, &after), ["f (line 2)"]);
    }

    #[test]
    fn a_text_that_cannot_be_read_makes_everything_red() {
        let catalog = samples::catalog(&[("app", &["a"])]);
        for text in ["{\"version\":1,\"sui", "{\"version\":2,\"suites\":{}}"] {
            let mut history = History::from_json(text.as_bytes());
            assert_eq!(history.review(&catalog), Some(Warning::HistoryDamaged));
            assert_eq!(red(&history, &catalog), ["a"]);
        }
    }
}

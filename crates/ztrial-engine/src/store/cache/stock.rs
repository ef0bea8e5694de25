//! What the cache holds for the tests of one plan, and which of them need not run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ztrial_schema::Millis;

use super::artifacts;
use super::key::{Key, settings_of};
use super::open::Cache;
use super::records::{Record, Records, Verdict, record_names};
use crate::files::{Checker, Survey};
use crate::model::{
    Attempt, Basis, Course, Obstacle, Plan, Reason, Row, Sharing, Span, Suite, TestId, Testimony,
};
use crate::process::side_by_side;

pub(crate) struct Stock<'a> {
    pub(super) cache: &'a Cache,
    pub(super) plan: &'a Plan,
    /// By suite. `None` for one that has no key, or no selected test.
    pub(super) keys: Vec<Option<Key>>,
    records: HashMap<TestId, Record>,
    /// By override, the inputs that it declares as they were before any test ran.
    declared: HashMap<usize, Span>,
}

impl<'a> Stock<'a> {
    /// Up to `width` threads read it.
    pub(crate) fn take(cache: &'a Cache, plan: &'a Plan, width: usize) -> Self {
        let mut stock = Self {
            cache,
            plan,
            keys: Vec::new(),
            records: HashMap::new(),
            declared: HashMap::new(),
        };
        for loaded in side_by_side(&plan.suites, width, |suite| stock.load(suite)) {
            let (key, records) = loaded.unzip();
            stock.keys.push(key);
            stock.records.extend(records.into_iter().flatten());
        }
        for test in plan.selected() {
            for &place in &plan[test].settings.declaring_overrides {
                stock.declared.entry(place).or_insert_with(|| survey_declared(cache, plan, place));
            }
        }
        stock
    }

    /// The plan, with a course for each test. The artifacts of the reused ones are put in `root`.
    pub(crate) fn with_courses(&self, root: &Path) -> Plan {
        let mut plan = self.plan.clone();
        let tests = Arc::make_mut(&mut plan.listed);
        let checker = &mut self.checker();
        for suite in &self.plan.suites {
            let course_of = |&test: &TestId| self.course_of(test, checker, root);
            let mut courses: Vec<Course> = suite.selected.iter().map(course_of).collect();
            harmonise(suite, &mut courses);
            for (test, course) in suite.selected.iter().zip(courses) {
                tests[test.0].course = course;
            }
        }
        for key in self.keys.iter().flatten() {
            self.cache.directory.mark_as_used(&Records::file_name(key));
        }
        plan
    }

    /// It compares with the files as they are from now on.
    pub(crate) fn checker(&self) -> Checker<'a> {
        Checker::new(&self.cache.reader)
    }

    /// Whether the test has a record, and all of that one's inputs are unchanged.
    pub(crate) fn is_current(&self, test: TestId, checker: &mut Checker<'_>) -> bool {
        self.record_of(test).is_some_and(|record| checker.first_change(&record.basis).is_none())
    }

    /// The row of a test that is reused.
    pub(crate) fn row_of(&self, test: TestId) -> Option<Row> {
        let record = self.record_of(test)?;
        let name = &self.plan[test].name;
        let passed = Attempt::passed(name, String::new());
        let attempt = match &record.verdict {
            Verdict::Passed(ms) => {
                let duration = Millis::try_from(*ms).ok()?;
                passed.map(|result| result.with_duration(duration).with_cached(true))
            }
            Verdict::PassedWith { row, .. } => passed.map(|_| row.clone().with_cached(true)),
            Verdict::LeftOut(row) => Attempt::of_suite(row.clone().with_attempts(0), false),
            Verdict::NotPassed | Verdict::Hindered { .. } => return None,
        };
        let testimony = Some(Testimony::resting_on(record.basis.clone()));
        Some(Row { is_reused: true, testimony, ..Row::new(attempt) })
    }

    /// How many of the plan's tests a target runner starts.
    pub(crate) fn count_behind_runners(&self) -> usize {
        let suites = self.plan.suites.iter().filter(|suite| has_runner(suite));
        suites.map(|suite| suite.selected.len()).sum()
    }

    /// The inputs that overrides declare for the test.
    pub(crate) fn declared_for(&self, test: TestId) -> Basis {
        let places = self.plan[test].settings.declaring_overrides.iter();
        Basis(places.filter_map(|place| self.declared.get(place)).cloned().collect())
    }

    pub(super) fn record_of(&self, test: TestId) -> Option<&Record> {
        self.records.get(&test)
    }

    pub(super) fn key_of(&self, suite: &Suite) -> Option<Key> {
        let recipe = suite.extracted.as_ref().map(|extracted| &extracted.recipe);
        self.cache.key_of(&suite.target, recipe)
    }

    /// The first reason why the test must run, whatever becomes of the rest of its suite.
    pub(super) fn reason_to_run(&self, test: TestId, checker: &mut Checker<'_>) -> Option<Reason> {
        let planned = &self.plan[test];
        if has_runner(self.plan.suite_of(test)) {
            return Some(Reason::TargetRunner);
        }
        if planned.settings.is_never_kept {
            return Some(Reason::OptedOut);
        }
        if !planned.settings.setups.is_empty() {
            return Some(Reason::HasSetup);
        }
        if planned.settings.keeps_output {
            return Some(Reason::OutputIsWanted);
        }
        if self.keys[planned.suite.0].is_none() {
            return Some(Reason::Rebuilt);
        }
        let Some(record) = self.record_of(test) else { return Some(Reason::NothingKept) };
        match &record.verdict {
            _ if record.settings != settings_of(self.plan, test) => Some(Reason::SettingsChanged),
            Verdict::NotPassed => Some(Reason::NotPassed),
            Verdict::Hindered { obstacle, is_its_own: true } => {
                Some(Reason::Hindered(obstacle.clone()))
            }
            Verdict::Hindered { obstacle, .. } => Some(Reason::HinderedByAnother(obstacle.clone())),
            _ if let Some(input) = checker.first_change(&record.basis) => {
                Some(Reason::Input(input.clone(), checker.state_of(input)))
            }
            // An ignored test stays red in the history for as long as it does not run.
            Verdict::LeftOut(_) => None,
            // That run may have been without the cache.
            _ if planned.past.was_red => Some(Reason::WasRed),
            Verdict::PassedWith { artifacts, .. } => {
                let is_lost = |digest| !artifacts::is_kept(&self.cache.directory, digest);
                let lost = artifacts.iter().find(|&(_, &digest)| is_lost(digest));
                lost.map(|(path, _)| Reason::ArtifactLost(path.clone()))
            }
            Verdict::Passed(_) => None,
        }
    }

    /// The suite's key, and the records of its selected tests.
    fn load(&self, suite: &Suite) -> Option<(Key, Vec<(TestId, Record)>)> {
        if suite.selected.is_empty() || has_runner(suite) {
            return None;
        }
        let key = self.key_of(suite)?;
        let mut kept =
            Records::load(self.cache, &Records::file_name(&key), &key).unwrap_or_default();
        let names = record_names(self.plan, suite);
        let with_record = |&test: &TestId| {
            Some((test, kept.by_name.remove(&names[test.0 - suite.listed.start])?))
        };
        Some((key, suite.selected.iter().filter_map(with_record).collect()))
    }

    fn course_of(&self, test: TestId, checker: &mut Checker<'_>, root: &Path) -> Course {
        let Some(reason) = self.reason_to_run(test, checker) else {
            let is_whole = self.restore_artifacts(test, root).is_some();
            return if is_whole { Course::Reused } else { Course::Traced };
        };
        match reason {
            Reason::TargetRunner
            | Reason::OptedOut
            | Reason::HasSetup
            | Reason::OutputIsWanted
            | Reason::Rebuilt => Course::Untraced,
            // It would only run twice again.
            Reason::Hindered(Obstacle::Disturbed(_)) => Course::Untraced,
            Reason::NotPassed if self.is_current(test, checker) => Course::Suspect,
            Reason::NotPassed => Course::Traced,
            _ if self.plan[test].past.was_red => Course::Suspect,
            Reason::Hindered(_) => Course::TracedApart,
            _ => Course::Traced,
        }
    }

    fn restore_artifacts(&self, test: TestId, root: &Path) -> Option<()> {
        if let Verdict::PassedWith { artifacts, .. } = &self.record_of(test)?.verdict {
            for (path, &digest) in artifacts {
                artifacts::restore(&self.cache.directory, root, path, digest)?;
            }
        }
        Some(())
    }
}

/// Fits the courses of a suite's tests to the way in which they share processes.
fn harmonise(suite: &Suite, courses: &mut [Course]) {
    let has_untraced = courses.contains(&Course::Untraced);
    let has_suspect = courses.contains(&Course::Suspect);
    let has_traced =
        courses.iter().any(|course| !matches!(course, Course::Untraced | Course::Reused));
    let is_all_reused = courses.iter().all(|&course| course == Course::Reused);
    for course in courses {
        *course = match (suite.protocol.sharing, *course) {
            (Sharing::Whole, Course::Reused) if is_all_reused || suite.is_doctests() => {
                Course::Reused
            }
            (Sharing::Whole, _) if has_untraced => Course::Untraced,
            (Sharing::Whole, _) | (Sharing::ProcessForEach, Course::Suspect) => Course::Traced,
            (Sharing::Batches, Course::TracedApart) if !has_suspect => Course::TracedApart,
            // A second process would run the `before_all` hooks a second time.
            (Sharing::OneProcess, Course::Untraced) if has_traced => Course::Traced,
            (_, Course::TracedApart) => Course::Traced,
            (_, course) => course,
        };
    }
}

/// A runner may take the test to another machine, where nothing can be traced.
fn has_runner(suite: &Suite) -> bool {
    let is_runner_flag = |arg: &std::ffi::OsString| arg.to_string_lossy().contains("-runtool");
    let target = &suite.target;
    target.has_runner || (suite.is_doctests() && target.invocation.args.iter().any(is_runner_flag))
}

fn survey_declared(cache: &Cache, plan: &Plan, place: usize) -> Span {
    let mut survey = Survey::new(&cache.reader);
    for input in &plan.policy.options.overrides[place].inputs {
        survey.add_tree(&plan.workspace.root.join(&input.base), input.rest.as_ref());
    }
    Span::whole(survey.finish())
}

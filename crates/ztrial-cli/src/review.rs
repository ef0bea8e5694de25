//! Turns a run's outcome into what people are told of it: results, commands and hints.

use ztrial_engine::{Diagnosis, Outcome, Row, Timing};
use ztrial_schema::{Millis, RunSummary, Status, TestError, TestResult};

use crate::config::FinalStatusLevel;
use crate::hints::{hints_for, lacks_a_file};
use crate::pipeline::{Pipeline, Request};
use crate::rerun::Reruns;
use crate::terminal::{Conclusion, Hint, LeakedProgram, Mention, Story};

pub(crate) struct Review<'a> {
    pipeline: &'a Pipeline<'a>,
    outcome: &'a Outcome,
    reruns: Reruns<'a>,
    /// The tests come from an archive that was unpacked into a temporary directory.
    has_moved: bool,
}

impl<'a> Review<'a> {
    pub(crate) fn new(
        request: &'a Request,
        pipeline: &'a Pipeline<'a>,
        outcome: &'a Outcome,
    ) -> Self {
        let archive = &request.archive;
        let has_moved = archive.archive_file.is_some() && archive.extract_to.is_none();
        Self { pipeline, outcome, reruns: Reruns::new(request, pipeline, outcome), has_moved }
    }

    /// `last` is a row for something other than the tests.
    pub(crate) fn summary_with(&self, last: Option<TestResult>) -> RunSummary {
        let results =
            self.outcome.rows().iter().map(|row| self.result_of(row)).chain(last).collect();
        let duration = Millis::rounded(self.outcome.duration());
        RunSummary::new(results, duration).with_shard(self.outcome.shard())
    }

    pub(crate) fn conclusion(mut self, level: FinalStatusLevel) -> Conclusion {
        let outcome = self.outcome;
        let results = || outcome.rows().iter().map(Row::result);
        let leaked = |leak: &ztrial_engine::Leak| LeakedProgram {
            suite: leak.suite().to_owned(),
            program: leak.program().to_owned(),
            test: leak.test().map(str::to_owned),
        };
        let is_listed = |_: &&TestResult| level >= FinalStatusLevel::Fail;
        let failed_setups =
            outcome.failed_setups().iter().filter(is_listed).cloned().map(Story::brief);
        Conclusion {
            mentions: outcome.rows().iter().filter_map(|row| self.mention_of(row, level)).collect(),
            stories: failed_setups
                .chain(outcome.rows().iter().filter_map(|row| self.story_of(row, level)))
                .collect(),
            leaks: outcome.leaks().iter().map(leaked).collect(),
            counts: results().map(TestResult::status).collect(),
            flaky: results().filter(|result| result.is_flaky()).count(),
            cached: results().filter(|result| result.is_cached()).count(),
            duration: outcome.duration(),
            was_interrupted: outcome.was_cancelled(),
            hints: self.hints(),
        }
    }

    /// A diagnosis goes into the error, so that reports hold it too.
    fn result_of(&self, row: &Row) -> TestResult {
        let result = row.result().clone();
        let Some(diagnosis) = row.diagnosis() else { return result };
        let (name, message) = match result.error() {
            Some(error) => (error.name(), error.message()),
            None => ("Error", ""),
        };
        let text = format!("{message}\n{}", self.words_for(diagnosis, row));
        let error = TestError::new(name, text.trim_start());
        result.with_error(error)
    }

    fn words_for(&self, diagnosis: &Diagnosis, row: &Row) -> String {
        match diagnosis {
            Diagnosis::Culprit(culprit) => {
                let pair = [culprit, row.result().name()];
                let command = self.reruns.in_one_process(row, &pair).unwrap_or_default();
                format!("It passes alone, and fails after {culprit}. To see that:\n{command}")
            }
            Diagnosis::Several(count) => {
                format!("It passes alone, and fails after {count} earlier tests together.")
            }
            Diagnosis::NotReproduced => "It passes alone, and no earlier test breaks it every \
                time. It may be flaky, or clash with a test in another process."
                .into(),
            Diagnosis::OutOfTime => {
                "It passes alone. The search for an earlier test that breaks it ran out of time."
                    .into()
            }
            _ => "It passes alone.".into(),
        }
    }

    fn hints(&self) -> Vec<Hint> {
        let Pipeline { project, selection, options, .. } = self.pipeline;
        if !self.outcome.rows().is_empty() {
            let root = project.workspace.root();
            let mut hints = hints_for(self.outcome, options, root);
            if self.has_moved && lacks_a_file(self.outcome, root) {
                hints.insert(0, Hint::CompiledInPath);
            }
            return hints;
        }
        let nothing_failed = selection.failed.then_some(Hint::NothingFailed);
        Vec::from_iter(self.outcome.shard().map(Hint::EmptyShard).or(nothing_failed))
    }

    /// The line of a green row that `level` asks for.
    fn mention_of(&self, row: &Row, level: FinalStatusLevel) -> Option<Mention> {
        let result = || row.result().clone();
        match row.result().status() {
            Status::Passed if level >= FinalStatusLevel::Slow && self.outcome.was_slow(row) => {
                Some(Mention::Slow(result()))
            }
            Status::Passed if level >= FinalStatusLevel::Pass => Some(Mention::Row(result())),
            Status::Skipped if level >= FinalStatusLevel::Skip => Some(Mention::Row(result())),
            _ => None,
        }
    }

    fn story_of(&mut self, row: &'a Row, level: FinalStatusLevel) -> Option<Story> {
        let is_due = matches!(row.timing(), Timing::Final | Timing::ImmediateAndFinal);
        if row.result().status().is_green() {
            let earlier_failure =
                row.earlier_failure().filter(|_| level >= FinalStatusLevel::Flaky);
            let shows_failures =
                self.pipeline.options.handling.failure_output != Some(Timing::Never);
            let result = || row.result().clone();
            return match earlier_failure {
                Some(_) if !shows_failures => Some(Story::brief(result())),
                Some(_) => Some(Story::of(result())),
                None => (is_due && row.has_details()).then(|| Story::of(result())),
            };
        }
        // A diagnosis comes after the failure was first shown.
        let is_full = is_due || (row.diagnosis().is_some() && row.timing() != Timing::Never);
        // A test that never started has nothing to show, and there may be thousands.
        let is_told = row.has_details() && (is_full || level >= FinalStatusLevel::Fail);
        is_told.then(|| Story {
            is_full,
            rerun: self.reruns.alone(row),
            rerun_with_batch: self.reruns.with_batch(row),
            ..Story::of(self.result_of(row))
        })
    }
}

//! Turns a run's outcome into what people are told of it: results, commands and hints.

use std::path::Path;

use ztrial_engine::{Diagnosis, Outcome, Row};
use ztrial_schema::{Millis, RunSummary, TestError, TestResult};

use crate::hints::hints_for;
use crate::pipeline::{Pipeline, Request};
use crate::rerun::Reruns;
use crate::terminal::{Conclusion, LeakedProgram, Story};

pub(crate) struct Review<'a> {
    request: &'a Request,
    outcome: &'a Outcome,
    source_root: &'a Path,
    reruns: Reruns<'a>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(
        request: &'a Request,
        pipeline: &'a Pipeline<'a>,
        outcome: &'a Outcome,
    ) -> Self {
        let source_root = pipeline.project.workspace.root();
        Self { request, outcome, source_root, reruns: Reruns::new(request, pipeline, outcome) }
    }

    pub(crate) fn summary(&self) -> RunSummary {
        let results = self.outcome.rows().iter().map(|row| self.result_of(row)).collect();
        let duration = Millis::rounded(self.outcome.duration());
        RunSummary::new(results, duration).with_shard(self.outcome.shard())
    }

    pub(crate) fn conclusion(mut self) -> Conclusion {
        let outcome = self.outcome;
        let results = || outcome.rows().iter().map(Row::result);
        let leaked = |leak: &ztrial_engine::Leak| LeakedProgram {
            suite: leak.suite().to_owned(),
            program: leak.program().to_owned(),
        };
        Conclusion {
            stories: outcome.rows().iter().filter_map(|row| self.story_of(row)).collect(),
            leaks: outcome.leaks().iter().map(leaked).collect(),
            counts: results().map(TestResult::status).collect(),
            flaky: results().filter(|result| result.is_flaky()).count(),
            cached: results().filter(|result| result.is_cached()).count(),
            duration: outcome.duration(),
            was_interrupted: outcome.was_cancelled(),
            hints: hints_for(outcome, self.request.running.diagnose, self.source_root),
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

    fn story_of(&mut self, row: &'a Row) -> Option<Story> {
        let result = row.result();
        if result.status().is_green() {
            let earlier_failure = row.earlier_failure().cloned();
            let has_wanted_output =
                self.request.running.harness.show_output && result.output().is_some();
            let is_told = earlier_failure.is_some() || has_wanted_output;
            return is_told.then(|| Story { earlier_failure, ..Story::of(result.clone()) });
        }
        // A test that never started has nothing to show, and there may be thousands.
        let has_started = result.attempts() > 0 || result.duration().get() > 0.0;
        has_started.then(|| Story {
            rerun: self.reruns.alone(row),
            rerun_with_batch: self.reruns.with_batch(row),
            ..Story::of(self.result_of(row))
        })
    }
}

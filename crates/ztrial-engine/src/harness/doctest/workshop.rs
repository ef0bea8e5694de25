//! What every step on extracted doctests has at hand.

use std::io;
use std::sync::Arc;

use tempfile::TempDir;

use crate::files::Survey;
use crate::harness::job::Job;
use crate::harness::shelf::{Inputs, Shelf};
use crate::harness::witness::Sources;
use crate::model::{Aspect, Basis, Doctest, Extracted, Recipe, Span, TestId};

pub(super) struct Workshop<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) recipe: &'a Recipe,
    pub(super) shelf: Arc<Shelf>,
    doctests: &'a [Doctest],
}

impl<'a> Workshop<'a> {
    pub(super) fn new(job: &'a Job<'a>, extracted: &'a Extracted) -> Self {
        let shelf = job.launcher.shelves.of(&job.suite.target, extracted);
        Self { job, recipe: &extracted.recipe, shelf, doctests: &extracted.doctests }
    }

    pub(super) fn doctest(&self, test: TestId) -> &'a Doctest {
        &self.doctests[test.0 - self.job.suite.listed.start]
    }

    /// Makes the files that the job's doctest was compiled from inputs of its result.
    pub(super) fn note_sources(&self, inputs: Option<&Inputs>) {
        let Some(tracer) = self.job.launcher.tracer else { return };
        let mut survey = Survey::new(tracer.reader());
        for file in inputs.into_iter().flat_map(Inputs::files) {
            survey.add(file, Aspect::Content);
        }
        // Those are their states now, which must be the ones that rustc saw.
        let invocation = &self.job.suite.target.invocation;
        self.job.witness.set_sources(match inputs {
            Some(inputs) if inputs.are_unchanged(invocation) => {
                Sources::Known(Basis(vec![Span::whole(survey.finish())]))
            }
            _ => Sources::Unknown,
        });
    }

    /// A directory for rustc to write to. Nothing is kept where the target directory is read-only.
    pub(super) fn output_directory(&self) -> io::Result<TempDir> {
        self.shelf.new_directory().or_else(|_| self.temporary_directory())
    }

    pub(super) fn temporary_directory(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in("doctests", self.job.launcher.scratch().path())
    }
}

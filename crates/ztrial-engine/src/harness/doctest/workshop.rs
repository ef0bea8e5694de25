//! What every step on extracted doctests has at hand.

use std::io;
use std::sync::Arc;

use tempfile::TempDir;

use crate::harness::job::Job;
use crate::harness::shelf::Shelf;
use crate::model::{Doctest, Extracted, Recipe, TestId};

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

    /// A directory for rustc to write to. Nothing is kept where the target directory is read-only.
    pub(super) fn output_directory(&self) -> io::Result<TempDir> {
        self.shelf.new_directory().or_else(|_| self.temporary_directory())
    }

    pub(super) fn temporary_directory(&self) -> io::Result<TempDir> {
        TempDir::with_prefix_in("doctests", self.job.launcher.scratch().path())
    }
}

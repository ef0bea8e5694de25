//! A run's raw results.

use std::fmt;

use crate::{Millis, ReadError, RunInfo, Shard, Status, TestResult, read};

/// The rows of one run, as the runner saw them. Nothing in it is redacted.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use = "a summary may hold failures; `into_result` turns them into an error"]
pub struct RunSummary {
    results: Vec<TestResult>,
    duration: Millis,
    shard: Option<Shard>,
    runs: Vec<RunInfo>,
}

impl RunSummary {
    /// A summary of `results`. `duration` is the run's own, not the sum of its rows.
    pub fn new(results: Vec<TestResult>, duration: impl Into<Millis>) -> Self {
        Self { results, duration: duration.into(), shard: None, runs: Vec::new() }
    }

    /// Reads a summary in the JavaScript package's shape: `{"durationMs", "results"}`.
    /// Stated totals are ignored, and a row without an environment ran on Node.js.
    ///
    /// # Errors
    /// The text is not JSON of that shape, or a value in it is invalid.
    pub fn from_json(json: &[u8]) -> Result<Self, ReadError> {
        read::summary(json)
    }

    /// Says which part of a split run this is.
    pub fn with_shard(self, shard: impl Into<Option<Shard>>) -> Self {
        Self { shard: shard.into(), ..self }
    }

    /// Says which runs the rows come from. Only a merged summary has several.
    pub fn with_runs(self, runs: Vec<RunInfo>) -> Self {
        Self { runs, ..self }
    }

    /// The runs that the rows come from, as far as those are known.
    pub fn runs(&self) -> &[RunInfo] {
        &self.runs
    }

    /// The rows.
    pub fn results(&self) -> &[TestResult] {
        &self.results
    }

    /// The rows, by value.
    pub fn into_results(self) -> Vec<TestResult> {
        self.results
    }

    /// How long the run took.
    pub fn duration(&self) -> Millis {
        self.duration
    }

    /// Which part of a split run this is.
    pub fn shard(&self) -> Option<Shard> {
        self.shard
    }

    /// The totals, counted from the rows.
    pub fn counts(&self) -> Counts {
        self.results.iter().map(TestResult::status).collect()
    }

    /// This summary, if the run was green.
    ///
    /// # Errors
    /// Some test failed or was unavailable.
    pub fn into_result(self) -> Result<Self, RunFailed> {
        if self.counts().is_green() { Ok(self) } else { Err(RunFailed(self)) }
    }
}

/// A run that was not green. It displays as `2 tests failed, 0 environments unavailable`, and its
/// `Debug` form adds each such row's error.
#[derive(Clone, PartialEq, thiserror::Error)]
#[error("{} tests failed, {} environments unavailable", .0.counts().failed, .0.counts().unavailable)]
pub struct RunFailed(RunSummary);

impl RunFailed {
    /// The run.
    pub fn summary(&self) -> &RunSummary {
        &self.0
    }
}

impl fmt::Debug for RunFailed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        for row in self.0.results.iter().filter(|row| !row.status().is_green()) {
            let cause = row.error().map(|error| error.message()).or(row.reason());
            write!(f, "\n{}: {}", row.name(), cause.unwrap_or(row.status().as_str()))?;
        }
        Ok(())
    }
}

/// How many rows have each status. It displays as `1 passed, 0 failed, 0 skipped, 0 unavailable`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Rows that passed.
    pub passed: usize,
    /// Rows that failed.
    pub failed: usize,
    /// Rows that were skipped on purpose.
    pub skipped: usize,
    /// Rows that could not run.
    pub unavailable: usize,
}

impl Counts {
    /// Counts one more row.
    pub fn add(&mut self, status: Status) {
        *match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
            Status::Unavailable => &mut self.unavailable,
        } += 1;
    }

    /// The number of rows.
    pub fn total(&self) -> usize {
        self.passed + self.failed + self.skipped + self.unavailable
    }

    /// Whether no row failed or was unavailable.
    pub fn is_green(&self) -> bool {
        self.failed == 0 && self.unavailable == 0
    }
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut counts = Self::default();
        statuses.into_iter().for_each(|status| counts.add(status));
        counts
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { passed, failed, skipped, unavailable } = self;
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped, {unavailable} unavailable")
    }
}

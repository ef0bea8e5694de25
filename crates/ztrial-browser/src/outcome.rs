//! How a case ended, and how `ztrial run` hears of it.

use std::fmt;
use std::path::{Path, PathBuf};

use ztrial_schema::{
    Artifact, BoxError, CoverageRecord, Environment, EventKind, EventWriter, Skip, Status,
    TestError, TestResult, Unavailable,
};

use crate::error::{Error, ErrorKind};
use crate::panicked::Panicked;

/// What a case left behind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub(crate) directory: PathBuf,
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) coverage: Option<Vec<CoverageRecord>>,
    /// What went wrong on its pages, a line each.
    pub(crate) troubles: Vec<String>,
}

/// A case that passed.
#[derive(Debug)]
pub struct Finished<T> {
    pub(crate) value: T,
    pub(crate) evidence: Evidence,
}

/// A case that did not pass, with every error in the order in which it happened.
pub struct Failure {
    errors: Vec<BoxError>,
    /// Written once, since formatting a `Skip` or an `Unavailable` tells a runner of it.
    text: String,
    evidence: Box<Evidence>,
}

macro_rules! evidence {
    () => {
        /// The recordings that were saved, with paths relative to [`Self::artifact_directory`].
        pub fn artifacts(&self) -> &[Artifact] {
            &self.evidence.artifacts
        }

        /// Where recordings go.
        pub fn artifact_directory(&self) -> &Path {
            &self.evidence.directory
        }

        /// A record for each expected source, if coverage was asked for.
        pub fn coverage(&self) -> Option<&[CoverageRecord]> {
            self.evidence.coverage.as_deref()
        }
    };
}

impl<T> Finished<T> {
    evidence!();

    /// What the case returned.
    pub fn into_value(self) -> T {
        self.value
    }
}

impl Failure {
    pub(crate) fn new(errors: Vec<BoxError>, evidence: Evidence) -> Self {
        let lines = errors.iter().map(|error| format!("{error:#}"));
        let saved = evidence
            .artifacts
            .iter()
            .map(|it| format!("{}: {}", it.kind(), evidence.directory.join(it.path()).display()));
        let mut text = lines.collect::<Vec<_>>().join("\nand then: ");
        // The error of a step has told of those that came before it.
        let mut untold = evidence.troubles.clone();
        untold.retain(|trouble| !text.contains(trouble));
        untold.into_iter().chain(saved).for_each(|line| text.extend(["\n", &line]));
        Self { errors, text, evidence: Box::new(evidence) }
    }

    evidence!();

    /// The case's own error first, if it had one, and then those of its teardown.
    pub fn errors(&self) -> &[BoxError] {
        &self.errors
    }

    pub(crate) fn says_more_than_its_first_error(&self) -> bool {
        let Evidence { artifacts, troubles, .. } = &*self.evidence;
        self.errors.len() > 1 || !artifacts.is_empty() || !troubles.is_empty()
    }

    /// Whether nothing went wrong but that its scope was cancelled, which the scope knows.
    pub(crate) fn is_only_cancelled(&self) -> bool {
        let own = |error: &BoxError| error.downcast_ref::<Error>().map(Error::kind);
        self.errors.iter().all(|error| own(error) == Some(ErrorKind::Cancelled))
    }

    pub(crate) fn into_errors(self) -> Vec<BoxError> {
        self.errors
    }

    /// Skipped or unavailable if that is the only error, and otherwise failed.
    pub fn status(&self) -> Status {
        self.early_end().map_or(Status::Failed, |(status, _)| status)
    }

    fn early_end(&self) -> Option<(Status, String)> {
        let [only] = &self.errors[..] else { return None };
        let skip = || Skip::find(&**only).map(|it| (Status::Skipped, it.reason().into()));
        Unavailable::find(&**only).map(|it| (Status::Unavailable, it.what().into())).or_else(skip)
    }

    pub(crate) fn row(&self, name: &str) -> TestResult {
        let first = self.errors.first();
        let own = first.and_then(|error| error.downcast_ref::<Error>());
        let (kind, reason) = match own.map(Error::kind) {
            Some(ErrorKind::Timeout) => ("Timeout", Some("timeout".into())),
            Some(ErrorKind::Cancelled) => ("Cancelled", Some("cancelled".into())),
            _ if first.is_some_and(|error| error.is::<Panicked>()) => ("Panic", None),
            _ => ("Error", None),
        };
        let kind = if self.errors.len() > 1 { "AggregateError" } else { kind };
        let error = (self.status() != Status::Skipped).then(|| TestError::new(kind, &self.text));
        let row = self.evidence.row(name, self.status()).with_error(error);
        let row = row.with_location(own.and_then(Error::location).map(Into::into));
        row.with_reason(self.early_end().map(|(_, why)| why).or(reason))
    }
}

impl Evidence {
    pub(crate) fn row(&self, name: &str, status: Status) -> TestResult {
        let row = TestResult::new(name, status).with_environment(Environment::Browser);
        row.with_artifacts(self.artifacts.clone()).with_coverage(self.coverage.clone())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.early_end() {
            Some((Status::Skipped, reason)) => Skip::new(reason).fmt(f),
            Some((_, what)) => Unavailable::new(what).fmt(f),
            None => f.write_str(&self.text),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.early_end().and(self.errors.first()).map(|error| &**error as _)
    }
}

/// Puts what `rows` hold into the row of the test that ran them, if `ztrial run` is listening.
pub(crate) fn announce(rows: &[TestResult], test: Option<String>) -> Result<(), Error> {
    tell(test, |writer| {
        writer.emit(EventKind::Environment { environment: Environment::Browser })?;
        for row in rows {
            for artifact in row.artifacts().iter().cloned() {
                writer.emit(EventKind::Artifact { artifact })?;
            }
            if let Some(records) = row.coverage() {
                writer.emit(EventKind::Coverage { records: records.to_vec() })?;
            }
        }
        let with = |status| rows.iter().find(|row| row.status() == status);
        match (with(Status::Failed), with(Status::Unavailable).and_then(TestResult::reason)) {
            (None, Some(what)) => {
                writer.emit(EventKind::Unavailable { what: what.into(), fatal: false })
            }
            _ => Ok(()),
        }
    })
}

/// Keeps a test whose cases were all skipped from counting as a pass.
pub(crate) fn announce_skip(reason: &str, test: Option<String>) -> Result<(), Error> {
    tell(test, |writer| writer.emit(EventKind::Skip { reason: reason.into() }))
}

fn tell(
    test: Option<String>,
    emit: impl FnOnce(&EventWriter) -> std::io::Result<()>,
) -> Result<(), Error> {
    let told =
        EventWriter::from_env().and_then(|it| it.map_or(Ok(()), |it| emit(&it.for_test(test))));
    told.map_err(|error| ErrorKind::Capture.because(format!("cannot report to ztrial: {error}")))
}

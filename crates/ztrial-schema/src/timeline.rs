//! What a run's workers did, and when.

use serde::{Deserialize, Serialize};

use crate::Millis;

/// A stretch of a run's time that went to one thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Span {
    activity: Activity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    worker: Option<u32>,
    #[cfg_attr(feature = "json-schema", schemars(with = "f64"))]
    start_ms: Millis,
    #[cfg_attr(feature = "json-schema", schemars(with = "f64"))]
    duration_ms: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    suite: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

/// What a [`Span`] was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Activity {
    /// Asking the targets for the names of their tests.
    Listing,
    /// A set-up script.
    SetUp,
    /// Compiling doctests.
    Compiling,
    /// Running any number of a suite's tests.
    Running,
    /// One attempt of a test that did not fail. It lies within a span of [`Self::Running`].
    Attempt,
    /// The same for one that failed.
    FailedAttempt,
    /// A script's teardown.
    Teardown,
    /// Something that only a later release knows.
    #[serde(other)]
    Other,
}

impl Span {
    /// `start` counts from the start of the run.
    pub fn new(activity: Activity, start: impl Into<Millis>, duration: impl Into<Millis>) -> Self {
        let (start_ms, duration_ms) = (start.into(), duration.into());
        Self { activity, worker: None, start_ms, duration_ms, suite: None, name: None }
    }

    /// Sets or clears the worker, which counts from 0.
    #[must_use]
    pub fn with_worker(self, worker: impl Into<Option<u32>>) -> Self {
        Self { worker: worker.into(), ..self }
    }

    /// Sets or clears the suite.
    #[must_use]
    pub fn with_suite(self, suite: impl Into<Option<String>>) -> Self {
        Self { suite: suite.into(), ..self }
    }

    /// Sets or clears the name of the test or the script.
    #[must_use]
    pub fn with_name(self, name: impl Into<Option<String>>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// What the time went to.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// The worker that was busy. With `None`, all of them had to wait.
    pub fn worker(&self) -> Option<u32> {
        self.worker
    }

    /// The time from the start of the run to its own.
    pub fn start(&self) -> Millis {
        self.start_ms
    }

    /// How long it took.
    pub fn duration(&self) -> Millis {
        self.duration_ms
    }

    /// The suite, if it was spent on only one.
    pub fn suite(&self) -> Option<&str> {
        self.suite.as_deref()
    }

    /// The name of the test or the script.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

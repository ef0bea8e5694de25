//! One test's row.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{Artifact, CoverageRecord, Environment, Location, Millis, Status, TestError};

/// What became of one test.
#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    name: String,
    suite: Option<String>,
    environment: Environment,
    status: Status,
    duration: Millis,
    reason: Option<String>,
    attempts: u32,
    flaky: bool,
    cached: bool,
    location: Option<Location>,
    proof: Option<String>,
    http_status: Option<u16>,
    error_code: Option<String>,
    metadata: BTreeMap<String, Value>,
    coverage: Option<Vec<CoverageRecord>>,
    artifacts: Vec<Artifact>,
    file: Option<String>,
    failed_attempts: Vec<TestResult>,
    withheld: Option<String>,
    output: Option<String>,
    error: Option<TestError>,
}

impl TestResult {
    /// A row for a native test that took no time and one attempt.
    pub fn new(name: impl Into<String>, status: Status) -> Self {
        Self {
            name: name.into(),
            suite: None,
            environment: Environment::Native,
            status,
            duration: Millis::default(),
            reason: None,
            attempts: 1,
            flaky: false,
            cached: false,
            location: None,
            proof: None,
            http_status: None,
            error_code: None,
            metadata: BTreeMap::new(),
            coverage: None,
            artifacts: Vec::new(),
            file: None,
            failed_attempts: Vec::new(),
            withheld: None,
            output: None,
            error: None,
        }
    }

    /// Replaces the name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Replaces the status.
    #[must_use]
    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Sets or clears the group that the test belongs to.
    #[must_use]
    pub fn with_suite(self, suite: impl Into<Option<String>>) -> Self {
        Self { suite: suite.into(), ..self }
    }

    /// Says where the test's code ran.
    #[must_use]
    pub fn with_environment(self, environment: Environment) -> Self {
        Self { environment, ..self }
    }

    /// Sets the time taken, over all attempts.
    #[must_use]
    pub fn with_duration(self, duration: impl Into<Millis>) -> Self {
        Self { duration: duration.into(), ..self }
    }

    /// Sets or clears the short reason for the status. Reports do not hold it back.
    #[must_use]
    pub fn with_reason(self, reason: impl Into<Option<String>>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Sets how often the test was started.
    #[must_use]
    pub fn with_attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// Says whether the test passed only on a retry.
    #[must_use]
    pub fn with_flaky(self, flaky: bool) -> Self {
        Self { flaky, ..self }
    }

    /// Says whether the result is that of an earlier run with the same inputs.
    #[must_use]
    pub fn with_cached(self, cached: bool) -> Self {
        Self { cached, ..self }
    }

    /// Sets or clears where the test failed.
    #[must_use]
    pub fn with_location(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// Sets or clears the label of what really ran.
    #[must_use]
    pub fn with_proof(self, proof: impl Into<Option<String>>) -> Self {
        Self { proof: proof.into(), ..self }
    }

    /// Sets or clears the status of the HTTP answer that a check judged.
    #[must_use]
    pub fn with_http_status(self, http_status: impl Into<Option<u16>>) -> Self {
        Self { http_status: http_status.into(), ..self }
    }

    /// Sets or clears the code in the error envelope of that answer.
    #[must_use]
    pub fn with_error_code(self, error_code: impl Into<Option<String>>) -> Self {
        Self { error_code: error_code.into(), ..self }
    }

    /// Replaces the data that a check attached. Reports do not hold it back.
    #[must_use]
    pub fn with_metadata(self, metadata: BTreeMap<String, Value>) -> Self {
        Self { metadata, ..self }
    }

    /// Sets the coverage. `None` means "not collected", and an empty list "no sources".
    #[must_use]
    pub fn with_coverage(self, coverage: impl Into<Option<Vec<CoverageRecord>>>) -> Self {
        Self { coverage: coverage.into(), ..self }
    }

    /// Replaces the artifacts.
    #[must_use]
    pub fn with_artifacts(self, artifacts: Vec<Artifact>) -> Self {
        Self { artifacts, ..self }
    }

    /// Sets or clears the main source file of the test's target.
    #[must_use]
    pub fn with_file(self, file: impl Into<Option<String>>) -> Self {
        Self { file: file.into(), ..self }
    }

    /// Replaces the [failed attempts](Self::failed_attempts). Those that they have in turn are dropped.
    #[must_use]
    pub fn with_failed_attempts(self, mut failed_attempts: Vec<Self>) -> Self {
        for attempt in &mut failed_attempts {
            attempt.failed_attempts.clear();
        }
        Self { failed_attempts, ..self }
    }

    /// Says that the error and the output were left out, and names the setting that discloses them.
    #[must_use]
    pub fn with_withheld(self, setting: impl Into<Option<String>>) -> Self {
        Self { withheld: setting.into(), ..self }
    }

    /// Sets or clears what the test printed. Reports show it only on request.
    #[must_use]
    pub fn with_output(self, output: impl Into<Option<String>>) -> Self {
        Self { output: output.into(), ..self }
    }

    /// Sets or clears the error. Reports show it only on request.
    #[must_use]
    pub fn with_error(self, error: impl Into<Option<TestError>>) -> Self {
        Self { error: error.into(), ..self }
    }

    /// The test's full name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The group that the test belongs to, such as `PACKAGE::TARGET`.
    pub fn suite(&self) -> Option<&str> {
        self.suite.as_deref()
    }

    /// Where the test's code ran.
    pub fn environment(&self) -> Environment {
        self.environment
    }

    /// How the test ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The time taken, over all attempts.
    pub fn duration(&self) -> Millis {
        self.duration
    }

    /// The short reason for the status.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// How often the test was started. A document records only counts above 1.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Whether the test passed only on a retry.
    pub fn is_flaky(&self) -> bool {
        self.flaky
    }

    /// Whether the result is that of an earlier run with the same inputs.
    pub fn is_cached(&self) -> bool {
        self.cached
    }

    /// Where the test failed.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The label of what really ran.
    pub fn proof(&self) -> Option<&str> {
        self.proof.as_deref()
    }

    /// The status of the HTTP answer that a check judged.
    pub fn http_status(&self) -> Option<u16> {
        self.http_status
    }

    /// The code in the error envelope of that answer.
    pub fn error_code(&self) -> Option<&str> {
        self.error_code.as_deref()
    }

    /// The data that a check attached.
    pub fn metadata(&self) -> &BTreeMap<String, Value> {
        &self.metadata
    }

    /// The coverage records, or `None` if none were collected.
    pub fn coverage(&self) -> Option<&[CoverageRecord]> {
        self.coverage.as_deref()
    }

    /// `not-collected`, `no-sources` or `reported`, as a document words [`Self::coverage`].
    pub fn coverage_status(&self) -> &'static str {
        match self.coverage() {
            None => "not-collected",
            Some([]) => "no-sources",
            Some(_) => "reported",
        }
    }

    /// The files that the test left behind.
    pub fn artifacts(&self) -> &[Artifact] {
        &self.artifacts
    }

    /// The main source file of the test's target, such as `tests/checkout.rs`.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The attempts that failed, in order, apart from the one whose error this row has itself.
    pub fn failed_attempts(&self) -> &[Self] {
        &self.failed_attempts
    }

    /// If the error and the output were left out, the setting that would have disclosed them.
    pub fn withheld(&self) -> Option<&str> {
        self.withheld.as_deref()
    }

    /// What the test printed.
    pub fn output(&self) -> Option<&str> {
        self.output.as_deref()
    }

    /// What went wrong.
    pub fn error(&self) -> Option<&TestError> {
        self.error.as_ref()
    }
}

impl Serialize for TestResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn optional<M: SerializeMap>(
            map: &mut M,
            key: &str,
            value: Option<impl Serialize>,
        ) -> Result<(), M::Error> {
            value.map_or(Ok(()), |value| map.serialize_entry(key, &value))
        }

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("version", &crate::Document::VERSION)?;
        map.serialize_entry("name", &self.name)?;
        optional(&mut map, "suite", self.suite())?;
        map.serialize_entry("environment", &self.environment)?;
        map.serialize_entry("status", &self.status)?;
        map.serialize_entry("durationMs", &self.duration)?;
        optional(&mut map, "reason", self.reason())?;
        optional(&mut map, "attempts", (self.attempts > 1).then_some(self.attempts))?;
        optional(&mut map, "flaky", self.flaky.then_some(true))?;
        optional(&mut map, "cached", self.cached.then_some(true))?;
        optional(&mut map, "file", self.file())?;
        optional(&mut map, "location", self.location())?;
        optional(&mut map, "proof", self.proof())?;
        optional(&mut map, "httpStatus", self.http_status)?;
        optional(&mut map, "errorCode", self.error_code())?;
        optional(&mut map, "metadata", Some(&self.metadata).filter(|all| !all.is_empty()))?;
        map.serialize_entry("coverageStatus", self.coverage_status())?;
        map.serialize_entry("coverage", self.coverage().unwrap_or_default())?;
        map.serialize_entry("artifacts", &self.artifacts)?;
        let failed_attempts = Some(self.failed_attempts()).filter(|all| !all.is_empty());
        optional(&mut map, "failedAttempts", failed_attempts)?;
        optional(&mut map, "withheld", self.withheld())?;
        optional(&mut map, "output", self.output())?;
        optional(&mut map, "error", self.error())?;
        map.end()
    }
}

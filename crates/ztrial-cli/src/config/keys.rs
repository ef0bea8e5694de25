//! The configuration file's keys. TOML and JSON share them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::pattern::{FilePattern, InputPattern, PartPattern, WholePattern};
use super::values::{
    Doctests, Harness, Isolation, Jobs, Reporter, Retries, RunTimeout, TestTimeout,
};

/// The settings of `ztrial.toml` or `ztrial.config.json`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a table of settings")]
pub(crate) struct Config {
    /// The format's version.
    #[serde(rename = "version")]
    #[schemars(with = "Option<super::values::Bounded<1, 1>>")]
    _version: Option<IgnoredAny>,
    /// For editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The JavaScript command accepts and ignores it too.
    #[serde(rename = "throwOnFailure")]
    _throw_on_failure: Option<bool>,

    /// The Cargo project's directory, relative to the file.
    pub(crate) root: Option<PathBuf>,
    /// Only the targets whose main source file fits one of these.
    pub(crate) files: Option<Vec<FilePattern>>,
    #[serde(rename = "match")]
    pub(crate) name_part: Option<String>,
    /// What stdout gets.
    pub(crate) reporter: Option<Reporter>,
    /// Each test's time limit.
    pub(crate) timeout_ms: Option<RunTimeout>,
    pub(crate) retries: Option<Retries>,
    /// Stop at the first failure.
    pub(crate) bail: bool,
    /// Whether a ztrial suite may use `only`.
    pub(crate) allow_only: Option<bool>,
    /// Fail a test that passes only on a retry.
    pub(crate) fail_flaky: bool,
    /// How many processes run at once.
    pub(crate) jobs: Option<Jobs>,
    pub(crate) isolate: Option<Isolation>,
    /// What compiles and runs the doctests.
    pub(crate) doctests: Option<Doctests>,
    /// Reuse a pass when nothing that could change it has changed.
    pub(crate) cache: bool,
    /// Variables that no test depends on, so that a kept result outlasts a change to them.
    pub(crate) cache_ignore_env: Vec<WholePattern>,
    /// Settings for some tests. The first that sets a key wins.
    pub(crate) overrides: Vec<Override>,
    /// Limits on tests that share a resource, by name.
    pub(crate) groups: BTreeMap<String, Group>,
    /// By suite, for `harness = false` targets whose kind cannot be seen in the executable.
    pub(crate) harnesses: BTreeMap<String, Harness>,
}

/// Settings for the tests that fit all of its patterns.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an override")]
pub(crate) struct Override {
    #[serde(rename = "match")]
    pub(crate) name_part: Option<PartPattern>,
    pub(crate) name: Option<WholePattern>,
    pub(crate) suite: Option<WholePattern>,
    pub(crate) timeout_ms: Option<TestTimeout>,
    pub(crate) retries: Option<Retries>,
    pub(crate) isolate: Option<Isolation>,
    pub(crate) group: Option<String>,
    /// With `false`, their results are never kept.
    pub(crate) cache: Option<bool>,
    /// Files that their results depend on, and that tracing cannot see.
    #[serde(default)]
    pub(crate) inputs: Vec<InputPattern>,
}

impl Override {
    pub(super) fn has_pattern(&self) -> bool {
        self.name_part.is_some() || self.name.is_some() || self.suite.is_some()
    }
}

/// Tests that share a resource.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a group")]
pub(crate) struct Group {
    pub(crate) max_concurrent: NonZeroUsize,
}

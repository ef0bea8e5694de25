//! The configuration file's keys. TOML and JSON share them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::amounts::{Jobs, MaxFail, Threads, Timeout};
use super::output::{FileMode, JunitFormat, Percentage};
use super::parts::{CommandLine, Filter, Group, Platform, Priority, RetryDelay, Setup};
use super::pattern::{FilePattern, InputPattern, PartPattern, WholePattern};
use super::values::{
    Doctests, FinalStatusLevel, Harness, Isolation, Millis, NoTests, PositiveMillis, Repeats,
    Reporter, Retries, RunIgnored, StatusLevel, When,
};

/// Declares a table that has the keys of [`TestSettings`] beside its own. With `#[serde(flatten)]`
/// an unknown key would lose its place and its suggestion.
macro_rules! with_test_settings {
    ($(#[$meta:meta])* struct $name:ident { $($own:tt)* }) => {
        with_test_settings!(@declare $(#[$meta])* $name { $($own)* } {
            /// Each test's time limit.
            timeout_ms: Timeout,
            /// When a test that is still running is named as slow.
            slow_ms: PositiveMillis,
            /// The time between SIGTERM and SIGKILL.
            grace_period_ms: Millis,
            retries: Retries,
            retry_delay: RetryDelay,
            /// Fail a test that passes only on a retry.
            fail_flaky: bool,
            /// Fail a test that leaves a process running.
            fail_leak: bool,
            /// How long a process may outlive its test without being a leak.
            leak_timeout_ms: Millis,
            /// How many of the jobs a test counts as.
            threads: Threads,
            priority: Priority,
            isolate: Isolation,
            /// Keep the output of the tests that pass.
            show_output: bool,
            /// When a failure's text is shown.
            failure_output: When,
            /// When the output of a pass is shown.
            success_output: When,
        });
    };
    (@declare $(#[$meta:meta])* $name:ident { $($own:tt)* } {
        $($(#[$doc:meta])* $key:ident: $kind:ty,)*
    }) => {
        $(#[$meta])*
        pub(crate) struct $name {
            $($own)*
            $($(#[$doc])* pub(crate) $key: Option<$kind>,)*
        }

        impl From<&$name> for TestSettings {
            fn from(table: &$name) -> Self {
                Self { $($key: table.$key,)* }
            }
        }
    };
}

with_test_settings! {
    /// The keys that the file, a profile and an override all have.
    #[derive(Clone, Copy)]
    struct TestSettings {}
}

with_test_settings! {
    /// The settings of `ztrial.toml` or `ztrial.config.json`, or of one of its profiles.
    #[derive(Debug, Default, Deserialize, JsonSchema)]
    #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
    #[serde(expecting = "a table of settings")]
    struct Config {
        /// The format's version.
        #[serde(rename = "version")]
        #[schemars(with = "Option<super::values::Bounded<1, 1>>")]
        _version: Option<IgnoredAny>,
        /// The oldest ztrial that may use this file.
        pub(super) min_version: Option<String>,
        /// For editors.
        #[serde(rename = "$schema")]
        _schema: Option<String>,
        /// The JavaScript command accepts and ignores it too.
        #[serde(rename = "throwOnFailure")]
        _throw_on_failure: Option<bool>,
        /// Sets of these same keys, of which `-P` or `ZTRIAL_PROFILE` chooses one.
        pub(crate) profiles: BTreeMap<String, Config>,
        /// In a profile, another one whose settings it starts from.
        pub(super) inherits: Option<String>,

        /// The Cargo project's directory, relative to the file.
        pub(crate) root: Option<PathBuf>,
        /// Only the targets whose main source file fits one of these.
        pub(crate) files: Option<Vec<FilePattern>>,
        #[serde(rename = "match")]
        pub(crate) name_part: Option<String>,
        /// Only the tests that fit this, whatever else selects.
        pub(crate) default_filter: Option<Filter>,
        /// What becomes of the ignored tests.
        pub(crate) run_ignored: Option<RunIgnored>,
        /// Leave out the doctests.
        pub(crate) no_doc: bool,
        /// What a run with no test to run does.
        pub(crate) no_tests: Option<NoTests>,

        /// Start no test after the first failure.
        pub(crate) bail: bool,
        /// Start no test after this many failures.
        pub(crate) max_fail: Option<MaxFail>,
        /// Whether a ztrial suite may use `only`.
        pub(crate) allow_only: Option<bool>,
        /// How many processes run at once.
        pub(crate) jobs: Option<Jobs>,
        /// What compiles and runs the doctests.
        pub(crate) doctests: Option<Doctests>,
        /// Run the tests this often.
        pub(crate) repeat: Option<Repeats>,
        /// Run each failure alone, and look for an earlier test that breaks it.
        pub(crate) diagnose: bool,
        /// A command that starts each test's process.
        pub(crate) wrapper: Option<CommandLine>,
        /// Reuse a pass when nothing that could change it has changed.
        pub(crate) cache: bool,
        /// Variables that no test depends on, so that a kept result outlasts a change to them.
        pub(crate) cache_ignore_env: Vec<WholePattern>,
        /// Settings for some tests. The first that sets a key wins.
        pub(crate) overrides: Vec<Override>,
        /// Commands that run once, before the tests that need them.
        pub(crate) setup: Vec<Setup>,
        /// Limits on tests that share a resource, by name.
        pub(crate) groups: BTreeMap<String, Group>,
        /// By suite, for `harness = false` targets whose kind cannot be seen in the executable.
        pub(crate) harnesses: BTreeMap<String, Harness>,
        /// Further paths for an archive, relative to the target directory.
        pub(crate) archive_include: Vec<PathBuf>,

        /// Pass output on as it comes.
        pub(crate) no_capture: bool,
        pub(crate) status_level: Option<StatusLevel>,
        pub(crate) final_status_level: Option<FinalStatusLevel>,
        /// What stdout gets.
        pub(crate) reporter: Option<Reporter>,
        /// The formats to write into `out`.
        pub(crate) export: Vec<String>,
        /// The directory for exported files, relative to this file.
        pub(crate) out: Option<PathBuf>,
        /// The start of the exported files' names.
        pub(crate) name: Option<String>,
        /// Replace exported files that are there already.
        pub(crate) overwrite: Option<bool>,
        /// The permissions of exported files, such as "644". Without it only their owner can read them.
        pub(crate) file_mode: Option<FileMode>,
        /// A font for pdf and png.
        pub(crate) font: Option<PathBuf>,
        /// Write a JUnit report to exactly this file.
        pub(crate) junit_file: Option<PathBuf>,
        /// The format of that file.
        pub(crate) junit_format: Option<JunitFormat>,
        /// Write each row to this file as soon as it is settled.
        pub(crate) events: Option<PathBuf>,
        /// Measure which regions and lines ran.
        pub(crate) coverage: bool,
        /// Files and directories that coverage leaves out, from the workspace's root.
        pub(crate) coverage_exclude: Vec<FilePattern>,
        /// A run with coverage fails if less than this percentage of the measured lines ran.
        pub(crate) fail_under_lines: Option<Percentage>,
        /// Put failure text and output into reports.
        pub(crate) include_errors: bool,
        /// Put the paths of artifacts into reports.
        pub(crate) include_artifact_paths: bool,
        /// Put the names of covered sources into reports.
        pub(crate) include_source_labels: bool,
    }
}

with_test_settings! {
    /// Settings for the tests that fit all of its patterns and conditions.
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an override")]
    struct Override {
        #[serde(rename = "match")]
        pub(crate) name_part: Option<PartPattern>,
        pub(crate) name: Option<WholePattern>,
        pub(crate) suite: Option<WholePattern>,
        pub(crate) filter: Option<Filter>,
        pub(crate) platform: Option<Platform>,
        /// Replaces the run's `defaultFilter` on the override's platforms.
        pub(crate) default_filter: Option<Filter>,
        pub(crate) group: Option<String>,
        /// With `false`, their results are never kept.
        pub(crate) cache: Option<bool>,
        /// Files that their results depend on, and that tracing cannot see.
        #[serde(default)]
        pub(crate) inputs: Vec<InputPattern>,
    }
}

impl Override {
    /// Whether anything but the platform says which tests it is for.
    pub(super) fn chooses_tests(&self) -> bool {
        self.name_part.is_some()
            || self.name.is_some()
            || self.suite.is_some()
            || self.filter.is_some()
    }
}

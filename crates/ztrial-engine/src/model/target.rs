//! A test target, and how Cargo would run it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::doctest::Extracted;
use super::instrumented::DoctestCounting;

/// A test executable, or a package's doctests.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) package: String,
    pub(crate) name: String,
    pub(crate) suite: String,
    pub(crate) kind: TargetKind,
    pub(crate) source: PathBuf,
    /// The same as results name it.
    pub(crate) file: String,
    pub(crate) is_proc_macro: bool,
    /// The triple that it was built for. `None` stands for the host.
    pub(crate) platform: Option<String>,
    pub(crate) build: BuildId,
    /// Its manifest does not say `harness = false`.
    pub(crate) uses_libtest: bool,
    pub(crate) invocation: Invocation,
    pub(crate) files: BuildFiles,
    /// `None` unless these are doctests that count for coverage.
    pub(crate) counting: Option<DoctestCounting>,
    /// It runs through the user's target runner, which may not see this machine's files.
    pub(crate) has_runner: bool,
    /// Its package depends on `serial_test`, whose locks hold only within a process.
    pub(crate) has_static_locks: bool,
    /// `None` if it was built here.
    pub(crate) archived: Option<Archived>,
}

/// What an archive says of one of its targets.
#[derive(Clone, Debug)]
pub(crate) struct Archived {
    /// The tests that were selected when it was made, if not all.
    pub(crate) only: Option<BTreeSet<String>>,
    /// How many tests it listed then.
    pub(crate) listed: usize,
    /// It had a target runner, without which it may not start at all.
    pub(crate) had_runner: bool,
    pub(crate) doctests: Option<Arc<Extracted>>,
}

impl Target {
    /// The name of its package.
    pub fn package(&self) -> &str {
        &self.package
    }

    /// Its name in the package's manifest.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name under which its tests are reported: `PACKAGE`, `PACKAGE::TARGET` or `PACKAGE::doc`.
    pub fn suite(&self) -> &str {
        &self.suite
    }

    /// What kind of target it is.
    pub fn kind(&self) -> TargetKind {
        self.kind
    }

    /// Its main source file.
    pub fn source(&self) -> &Path {
        &self.source
    }

    /// Whether an archive was made without this test of it.
    pub(crate) fn lacks(&self, test: &str) -> bool {
        let only = self.archived.as_ref().and_then(|archived| archived.only.as_ref());
        only.is_some_and(|names| !names.contains(test))
    }

    pub(crate) fn suite_without_platform(&self) -> &str {
        without_platform(&self.suite)
    }
}

/// A file as the compiler names it: from the workspace's `root`, if it lies in that.
pub(crate) fn relative_to(root: &Path, file: &Path) -> String {
    file.strip_prefix(root).unwrap_or(file).to_string_lossy().into_owned()
}

/// A suite's name without the ` (TRIPLE)` that it has in a run for several platforms.
pub(super) fn without_platform(suite: &str) -> &str {
    suite.split_once(" (").map_or(suite, |(name, _)| name)
}

/// The kinds of target that have tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum TargetKind {
    /// A library's unit tests.
    Lib,
    /// A binary's unit tests.
    Bin,
    /// An integration test.
    Test,
    /// An example.
    Example,
    /// A benchmark.
    Bench,
    /// A library's doctests.
    Doc,
}

impl TargetKind {
    /// Its word in Cargo's flags, such as `bin`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Example => "example",
            Self::Bench => "bench",
            Self::Doc => "doc",
        }
    }
}

/// Tells builds of one target apart, since a test may fail with some features and pass with others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BuildId {
    /// A hash of Cargo's name for what it built, which changes with any feature or dependency.
    pub(crate) program: u32,
    /// A hash of the options that asked for it.
    pub(crate) options: u32,
}

impl BuildId {
    /// The same options give another program once a manifest has been edited.
    pub(crate) fn stands_for(self, other: Self) -> bool {
        self.program == other.program || self.options == other.options
    }
}

/// A command exactly as Cargo would have run it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) directory: PathBuf,
    /// Only what Cargo sets, or with `None` removes. The rest of the environment is inherited.
    pub(crate) variables: BTreeMap<OsString, Option<OsString>>,
}

impl Invocation {
    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), Some(value.into()));
    }

    /// The same command, started by `wrapper` if that has any words.
    pub(crate) fn behind(self, wrapper: &[OsString]) -> Self {
        let [program, own_args @ ..] = wrapper else { return self };
        let args = [own_args, &[self.program], &self.args].concat();
        Self { program: program.clone(), args, ..self }
    }
}

/// The files that a target's verdicts rest on, as the build left them.
#[derive(Clone, Debug, Default)]
pub(crate) struct BuildFiles {
    /// `None` for doctests.
    pub(crate) executable: Option<Stamp>,
    /// The programs and libraries that its tests may start, load or link.
    pub(crate) companions: Vec<Stamp>,
    /// The packages in the build that can be edited.
    pub(crate) source_directories: Arc<[PathBuf]>,
    pub(crate) build_began: Option<SystemTime>,
}

/// Tells one build's file from another's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub(crate) path: PathBuf,
    /// `None` if the file is missing.
    pub(crate) modified: Option<SystemTime>,
    pub(crate) length: u64,
}

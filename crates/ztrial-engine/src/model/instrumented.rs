//! A build for coverage: where it goes, and what LLVM's tools need to know of it.

use std::path::{Path, PathBuf};

/// Where a build for coverage goes, and where its processes write their counts.
#[derive(Clone, Debug)]
pub struct Instrumentation {
    pub(crate) target_directory: PathBuf,
    pub(crate) test_profiles: PathBuf,
    pub(crate) other_profiles: PathBuf,
    pub(crate) objects_directory: Option<PathBuf>,
}

/// What an instrumented build made, as [`Manifest::instrumented`](crate::Manifest::instrumented)
/// gives it.
#[derive(Clone, Debug)]
pub struct InstrumentedBuild {
    pub(crate) instrumentation: Instrumentation,
    /// The tests, and the programs and shared libraries that they may start or load.
    pub(crate) linked: Vec<PathBuf>,
    pub(crate) rlibs: Vec<Rlib>,
    pub(crate) remappings: Vec<Remapping>,
}

/// A library of the workspace, as other crates link it.
#[derive(Clone, Debug)]
pub(crate) struct Rlib {
    pub(crate) path: PathBuf,
    /// The program of those has all of its code.
    pub(crate) has_unit_tests: bool,
}

/// A value of rustc's `--remap-path-prefix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Remapping {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
}

impl Instrumentation {
    /// What makes rustc add counters.
    pub(crate) const FLAG: &str = "-Cinstrument-coverage";
    /// Tells a process where to write its counts.
    pub(crate) const PROFILE_VARIABLE: &str = "LLVM_PROFILE_FILE";

    /// The last two are patterns, as `LLVM_PROFILE_FILE` takes them. `other_profiles` is for what
    /// runs during a build: build scripts and procedural macros.
    pub fn new(target_directory: PathBuf, test_profiles: PathBuf, other_profiles: PathBuf) -> Self {
        Self { target_directory, test_profiles, other_profiles, objects_directory: None }
    }

    /// Counts what the doctests run too. Their programs are kept in `directory`, which must be
    /// empty, and so is the code of the workspace's libraries.
    #[must_use]
    pub fn with_objects_in(self, directory: PathBuf) -> Self {
        Self { objects_directory: Some(directory), ..self }
    }
}

impl InstrumentedBuild {
    /// The files that LLVM may mean by `reported`, the likeliest first. The user's flags can have
    /// the compiler give any file another name.
    pub fn sources_called(&self, reported: &Path) -> impl Iterator<Item = PathBuf> {
        let undo = move |remapping: &Remapping| {
            Some(remapping.from.join(reported.strip_prefix(&remapping.to).ok()?))
        };
        // The last remapping that fits is the one that rustc applies.
        self.remappings.iter().rev().filter_map(undo).chain([reported.to_owned()])
    }
}

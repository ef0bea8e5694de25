//! A build for coverage: where it goes, and what LLVM's tools need to know of it.

use std::path::PathBuf;

/// Where a build for coverage goes, and where its processes write their counts.
#[derive(Clone, Debug)]
pub struct Instrumentation {
    pub(crate) target_directory: PathBuf,
    pub(crate) test_profiles: PathBuf,
    pub(crate) other_profiles: PathBuf,
    pub(crate) doctests: Option<DoctestCounting>,
}

#[derive(Clone, Debug)]
pub(crate) struct DoctestCounting {
    pub(crate) profiles: PathBuf,
    pub(crate) objects_directory: PathBuf,
}

/// What an instrumented build made, as [`Manifest::instrumented`](crate::Manifest::instrumented)
/// gives it.
#[derive(Clone, Debug)]
pub struct InstrumentedBuild {
    pub(crate) instrumentation: Instrumentation,
    /// The tests, and the programs and shared libraries that they may start or load.
    pub(crate) linked: Vec<PathBuf>,
    pub(crate) rlibs: Vec<Rlib>,
}

/// A library of the workspace, as other crates link it.
#[derive(Clone, Debug)]
pub(crate) struct Rlib {
    pub(crate) path: PathBuf,
    /// The program of those has all of its code.
    pub(crate) has_unit_tests: bool,
}

impl Instrumentation {
    /// What makes rustc add counters.
    pub(crate) const FLAG: &str = "-Cinstrument-coverage";
    /// Tells a process where to write its counts.
    pub(crate) const PROFILE_VARIABLE: &str = "LLVM_PROFILE_FILE";

    /// The last two are patterns, as `LLVM_PROFILE_FILE` takes them. `other_profiles` is for what
    /// runs during a build: build scripts and procedural macros.
    pub fn new(target_directory: PathBuf, test_profiles: PathBuf, other_profiles: PathBuf) -> Self {
        Self { target_directory, test_profiles, other_profiles, doctests: None }
    }

    /// Counts what the doctests run too, in files of the pattern `profiles`. Their programs are
    /// kept in `objects_directory`, which must be empty, and so is the code of the libraries.
    #[must_use]
    pub fn with_doctests(self, profiles: PathBuf, objects_directory: PathBuf) -> Self {
        Self { doctests: Some(DoctestCounting { profiles, objects_directory }), ..self }
    }
}

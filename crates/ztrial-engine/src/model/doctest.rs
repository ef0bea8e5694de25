//! Doctests that rustdoc has extracted, for the engine to compile.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ztrial_schema::TestResult;

/// From this edition on, rustdoc itself compiles doctests as modules of one program.
pub(crate) const FIRST_MERGED_EDITION: u16 = 2024;

/// A package's doctests.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Extracted {
    pub(crate) recipe: Recipe,
    pub(crate) doctests: Vec<Doctest>,
}

/// How rustdoc would compile and start each doctest of a package.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Recipe {
    pub(crate) rustc: PathBuf,
    /// Those of rustdoc's flags that it passes on to rustc.
    pub(crate) flags: Vec<String>,
    /// The name of the crate that is documented.
    pub(crate) own_crate: String,
    /// The crates that a doctest can name, with the files of those that Cargo has built.
    pub(crate) crates: BTreeMap<String, Option<PathBuf>>,
    /// Files for the linker that are not Cargo's, and directories in which it looks for such.
    pub(crate) linker_inputs: Vec<PathBuf>,
    /// The toolchain is a nightly one, or the user has told it to act as one.
    pub(crate) allows_unstable: bool,
    /// The words before a program's path.
    pub(crate) runner: Vec<OsString>,
    pub(crate) run_directory: PathBuf,
    /// rustc takes `--remap-path-scope`, by which many files can all have one name in `file!()`.
    pub(crate) can_rename_files: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Doctest {
    pub(crate) name: Arc<str>,
    pub(crate) file: String,
    /// The line of its opening fence.
    pub(crate) line: u32,
    /// The whole program, as rustdoc would give it to rustc.
    pub(crate) source: String,
    /// Added to the number of a line of its code in `source`, this gives that line's in `file`.
    pub(crate) line_shift: i64,
    pub(crate) edition: u16,
    pub(crate) expectation: Expectation,
    pub(crate) is_ignored: bool,
    /// It is compiled with `--test`.
    pub(crate) uses_libtest: bool,
    /// It asks to be a program of its own, or rustdoc could not parse it.
    pub(crate) is_standalone: bool,
    /// What it was compiled to, if it comes from an archive.
    #[serde(skip)]
    pub(crate) built: Option<Built>,
}

/// What came of compiling a doctest ahead of its run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Built {
    /// Compiling it was all of the test, or it does not compile.
    Decided(Box<TestResult>),
    /// `slot` is its place in the program, if that is a bundle.
    Program { path: PathBuf, slot: Option<usize> },
}

/// What makes a doctest pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Expectation {
    Succeeds,
    /// `should_panic`, for which rustdoc takes any end but success.
    Fails,
    /// `no_run`
    Compiles,
    /// `compile_fail`, with the error codes that rustdoc would look for.
    IsRefused(Vec<String>),
}

impl Expectation {
    pub(crate) fn needs_a_run(&self) -> bool {
        matches!(self, Self::Succeeds | Self::Fails)
    }
}

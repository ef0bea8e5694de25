//! Why a step could not be taken.

use std::io;
use std::path::PathBuf;

use crate::model::ExpressionError;

/// The tests could not be run. A test that fails is a row, and not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The options are wrong.
    #[error(transparent)]
    Options(#[from] OptionsError),
    /// Cargo cannot read the workspace, or did not do what the engine relies on.
    #[error("Cargo cannot use the project:\n{0}")]
    Project(String),
    /// Cargo did not begin to compile. A package, target or feature may be misnamed, or a
    /// dependency out of reach.
    #[error("Cargo refused to build the tests")]
    Refused {
        /// What Cargo said, without colour.
        messages: String,
    },
    /// The code does not compile, or a build script failed.
    #[error("the build failed")]
    Build {
        /// What Cargo and the compiler said, without colour.
        messages: String,
    },
    /// A ztrial suite refuses to run at all, as it does for a forbidden `only`.
    #[error("{suite}: {message}")]
    Suite {
        /// Its name.
        suite: String,
        /// What it said.
        message: String,
    },
    /// The targets have no tests.
    #[error("no tests were found")]
    NoTests,
    /// The selection leaves no test.
    #[error("no test matches the filter")]
    NothingSelected,
    /// The selection asks for particular tests, and all of those are ignored.
    #[error("every test that matches the filter is ignored")]
    OnlyIgnored,
    /// An archive cannot be opened.
    #[error("cannot use the archive {}", .path.display())]
    Archive {
        /// Its file.
        path: PathBuf,
        /// Why not.
        source: ArchiveError,
    },
    /// The doctests of a suite cannot be compiled ahead of their run.
    #[error("the doctests of {suite} cannot be archived, because {cause}")]
    DoctestsNotArchived {
        /// Its name.
        suite: String,
        /// Why not.
        cause: String,
    },
    /// The directory for temporary files is full, missing or closed.
    #[error("cannot write to the temporary directory {}", .path.display())]
    TemporaryDirectory {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// Another call to the system failed.
    #[error("cannot {action}")]
    Io {
        /// What was being done.
        action: String,
        /// What the system said.
        source: io::Error,
    },
    /// The engine was cancelled before any test had started.
    #[error("cancelled")]
    Cancelled,
}

/// Why an archive cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveError {
    /// It is some other kind of file.
    #[error("it was not made by `ztrial archive`")]
    Foreign,
    /// It has this version of the format, which is not known here.
    #[error("its format version {0} is not supported; this ztrial reads version 1")]
    Version(u64),
    /// It is cut short or changed, as this says.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// It has this path, which is a link or leads out of its folder.
    #[error("its path {} leaves its folder, or is not a plain file", .0.display())]
    UnsafePath(PathBuf),
    /// Unpacking it would replace this file.
    #[error("{} is there already", .0.display())]
    InTheWay(PathBuf),
    /// It cannot be read, or its files cannot be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What is wrong with the options.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    /// Both only the ignored tests, and those too, are asked for.
    #[error("--ignored cannot be used with --include-ignored")]
    TwoIgnoredModes,
    /// An override names this group, which is not defined.
    #[error("an override names the group `{0}`, which is not defined")]
    UnknownGroup(String),
    /// No target has a test of these names. They are sorted.
    #[error("the selected targets have no test named `{}`", .0.join("` or `"))]
    UnknownNames(Vec<String>),
    /// This harness argument is not one of libtest's, and no target has another harness.
    #[error("libtest does not take `{0}`, and no target has a harness of its own")]
    UnknownArgument(String),
    /// This harness argument works only for a binary that runs whole.
    #[error(
        "`{0}` cannot be passed on to tests that run in batches or to doctests, since their \
         verdicts are read in a fixed order and form"
    )]
    ArgumentBreaksBatches(String),
    /// This harness argument would hide each test's verdict.
    #[error(
        "`{0}` can only be passed on to a target with a harness of its own, since the verdicts \
         of the others could not be read"
    )]
    ArgumentBreaksVerdicts(String),
    /// The suite of this name is said to be run by rustdoc, which runs only doctests.
    #[error("rustdoc cannot be the harness of {0}")]
    NotDoctests(String),
    /// The selection depends on which tests are ignored, but the catalog was listed without that.
    #[error("the catalog must be listed with `find_ignored` for this selection")]
    IgnoredNotListed,
    /// `RUST_TEST_THREADS` has this value.
    #[error("RUST_TEST_THREADS is {0:?}, not a whole number above 0")]
    Threads(String),
    /// An expression names what the workspace lacks, or has a predicate that cannot stand there.
    #[error(transparent)]
    Expression(#[from] ExpressionError),
    /// The set-up script of this name has no command.
    #[error("the set-up script `{0}` has no command")]
    EmptySetup(String),
    /// A debugger takes one test, and these are selected.
    #[error("a debugger takes one test, and {} are selected", .0.len())]
    SeveralToDebug(Vec<String>),
}

/// Names what was being done when a call to the system failed.
pub(crate) trait Doing<T> {
    /// `action` completes "cannot ...".
    fn doing(self, action: impl Into<String>) -> Result<T, Error>;
}

impl<T> Doing<T> for io::Result<T> {
    fn doing(self, action: impl Into<String>) -> Result<T, Error> {
        self.map_err(|source| Error::Io { action: action.into(), source })
    }
}

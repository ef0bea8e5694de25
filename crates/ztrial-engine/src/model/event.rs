//! What the engine tells its caller while it works.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use ztrial_schema::{Counts, TestResult};

use super::ending::Cause;
use super::expression::ExpressionError;

/// Something that happened. An event owns its data, so it can be sent to another thread.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A line of Cargo's own messages, with its line ending.
    Building(Vec<u8>),
    /// The run is not quite what the user may think.
    Warning(Warning),
    /// The tests are about to start.
    Starting {
        /// How many tests are selected.
        tests: usize,
        /// How many targets hold them.
        suites: usize,
        /// How many processes may run at once. The first is how many do at the start.
        jobs: std::ops::RangeInclusive<usize>,
    },
    /// This many of those tests will not run, unless their inputs change meanwhile. Their rows
    /// come last.
    Reusing(usize),
    /// The test that has been running longest. This is sent several times a second.
    Waiting {
        /// Its name.
        name: String,
        /// How long it has run.
        elapsed: Duration,
    },
    /// A test is still running after [`Handling::slow_after`](field@crate::Handling::slow_after),
    /// or after twice as long as when this was last sent.
    Slow {
        /// Its suite.
        suite: String,
        /// Its name.
        name: String,
        /// How long it has run.
        elapsed: Duration,
    },
    /// What a process printed, under [`RunOptions::no_capture`](crate::RunOptions::no_capture).
    Output(Vec<u8>),
    /// An attempt failed, and another will follow.
    Retrying(Box<TestResult>),
    /// The output and the error of the row that comes next are to be shown now. In a repeated run,
    /// a test's first failure is shown long before its row.
    Showing(Box<TestResult>),
    /// The set-up script of this name starts.
    SettingUp(String),
    /// A script is still running. This is sent when [`Event::Slow`] would be.
    SlowScript {
        /// What it is, with its name.
        title: String,
        /// How long it has run.
        elapsed: Duration,
    },
    /// A set-up script has failed, so the tests that need it will be unavailable.
    SetupFailed(Box<TestResult>),
    /// The teardown of the script of this name starts.
    TearingDown(String),
    /// A row is settled.
    Finished(Box<TestResult>, Cause),
    /// Every row of a suite is settled.
    SuiteFinished {
        /// Its name.
        suite: String,
        /// How its tests went.
        counts: Counts,
    },
    /// One round of a repeated run is over.
    Repeated {
        /// Which one, from 1.
        round: u32,
        /// How many were asked for.
        rounds: u32,
        /// How the tests went in this one.
        counts: Counts,
    },
    /// The search for the cause of this failure begins.
    Diagnosing(Box<TestResult>),
}

/// Why a run is not quite what the user may think.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// This filter fits no test.
    UnmatchedFilter(String),
    /// Only names with this default filter in them are selected.
    DefaultFilter(String),
    /// The patterns for sources leave targets out.
    SourcesLeaveOut {
        /// How many they leave out.
        left_out: usize,
        /// How many were built.
        built: usize,
    },
    /// A `--skip` among the harness's arguments is the name of this suite, which is one test. So
    /// the suite does not run, and is not given that argument.
    SkippedWhole(String),
    /// The filters do not fit the names of these suites, each of which is one test. So they do not
    /// run, although they may hold tests that fit. A filter among the harness's arguments reaches them.
    FilteredWhole(Vec<String>),
    /// This program or library was built again during the run, though from the same sources.
    Replaced(PathBuf),
    /// The history cannot be read, so whole suites count as failed.
    HistoryDamaged,
    /// This test or suite failed last time and is gone, so whole suites count as failed.
    FailureGone(String),
    /// The history could not be written, for this reason.
    HistoryNotSaved(String),
    /// The limit on open files allows only this many processes at once.
    FewerJobs(usize),
    /// Doctests cannot be bundled, for this reason, so rustdoc compiles and runs them.
    DoctestsNotBundled(String),
    /// rustdoc runs some doctests and keeps no program, so coverage lacks the generic code that
    /// only they run.
    DoctestsPartlyCounted,
    /// The result cache is of no use, for this reason.
    NotTraced(String),
    /// Tracing could not follow some tests, so their results are not kept.
    PartlyTraced {
        /// How many.
        tests: usize,
        /// What happened to the first of them.
        why: String,
    },
    /// The result cache could not be written, for this reason.
    CacheNotSaved(String),
    /// The default expression leaves tests out.
    DefaultLeavesOut {
        /// How many it leaves out of the suites that were listed.
        tests: usize,
        /// How many suites it leaves out whole.
        suites: usize,
    },
    /// An override, a set-up script or the default expression names what the workspace lacks.
    UnmatchedName(ExpressionError),
    /// The override with these conditions fits no test.
    IdleOverride(String),
    /// A filter of a set-up script fits no test.
    IdleSetup {
        /// The script's name.
        name: String,
        /// The filter, in quotes.
        conditions: String,
    },
    /// The selection leaves nothing to run, and that is allowed.
    NothingToRun,
    /// An archive lacks these variables, since they come from the builder's own configuration of
    /// Cargo or may hold a secret.
    VariablesNotArchived(Vec<String>),
    /// An archive lacks this path, since it is missing, or is a link that leads out of the build.
    PathNotArchived(PathBuf),
    /// An archive lacks the target runner that the tests have here.
    RunnerNotArchived,
    /// This directory of the workspace is not on this machine, so its tests run in an empty one.
    NoCheckout(PathBuf),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnmatchedFilter(filter) => write!(f, "no test matches `{filter}`"),
            Self::DefaultFilter(filter) => write!(f, "only names with `{filter}` are selected"),
            Self::SourcesLeaveOut { left_out, built } => {
                write!(f, "the patterns for sources leave out {left_out} of {built} suites")
            }
            Self::SkippedWhole(suite) => {
                write!(f, "--skip names {suite}, so it is left out and is not given that argument")
            }
            Self::FilteredWhole(suites) => write!(
                f,
                "the filter leaves out {}, whose own tests it cannot see; a filter after `--` is \
                 passed on",
                suites.join(", ")
            ),
            Self::Replaced(path) => write!(
                f,
                "{} was built again during the run; unless a test did that, run the tests again",
                path.display()
            ),
            Self::HistoryDamaged => write!(f, "the history is damaged"),
            Self::FailureGone(name) => write!(f, "`{name}` failed and is gone"),
            Self::HistoryNotSaved(why) => write!(f, "the history could not be written: {why}"),
            Self::DoctestsNotBundled(why) => {
                write!(f, "rustdoc runs the doctests itself, which is slower, because {why}")
            }
            Self::DoctestsPartlyCounted => f.write_str(
                "rustdoc runs the doctests, so generic and inlined code that only they use counts \
                 as not run",
            ),
            Self::NotTraced(why) => write!(f, "no result is kept or reused, because {why}"),
            Self::PartlyTraced { tests: 1, why } => {
                write!(f, "the result of 1 test is not kept, because {why}")
            }
            Self::PartlyTraced { tests, why } => {
                write!(f, "the results of {tests} tests are not kept, because {why}")
            }
            Self::CacheNotSaved(why) => write!(f, "the result cache could not be written: {why}"),
            Self::DefaultLeavesOut { tests, suites } => {
                let parts = [(*tests, "test", "tests"), (*suites, "whole suite", "whole suites")];
                let counted = |(count, one, several)| match count {
                    0 => None,
                    1 => Some(format!("1 {one}")),
                    _ => Some(format!("{count} {several}")),
                };
                let parts: Vec<String> = parts.into_iter().filter_map(counted).collect();
                write!(f, "the default filter leaves out {}", parts.join(" and "))
            }
            Self::UnmatchedName(error) => error.fmt(f),
            Self::IdleOverride(conditions) => {
                write!(f, "the override for {conditions} fits no test of this build")
            }
            Self::IdleSetup { name, conditions } => {
                write!(f, "the filter {conditions} of set-up `{name}` fits no test of this build")
            }
            Self::VariablesNotArchived(names) => write!(
                f,
                "the archive lacks {}, which may be private to this machine; set what the tests \
                 need where they run",
                names.join(", ")
            ),
            Self::PathNotArchived(path) => write!(
                f,
                "the archive lacks {}, which is missing or leads out of the build",
                path.display()
            ),
            Self::RunnerNotArchived => write!(f, "the archive lacks the target runner"),
            Self::NoCheckout(path) => write!(
                f,
                "there is no checkout of {} here, so tests that read its files will fail",
                path.display()
            ),
            Self::NothingToRun => write!(f, "there is no test to run"),
            Self::FewerJobs(jobs) => write!(
                f,
                "the limit on open files (`ulimit -n`) allows only {jobs} processes at a time"
            ),
        }
    }
}

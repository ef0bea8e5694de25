//! Runs a plan. Workers watch processes and send facts; one loop owns the run's state.
//!
//! Nothing in here prints. What happens is handed to an observer as [`Progress`].

mod batch;
mod batch_selection;
mod batching;
mod capture;
mod dispatch;
mod doctest;
mod doctest_selection;
mod libtest_log;
mod notes;
mod pace;
mod queue;
mod rows;
mod single;
mod suite;
mod supervise;
mod transcript;
mod verdict;
mod worker;

use std::time::Duration;

use ztrial_schema::{Counts, TestResult};

pub(crate) use capture::Capture;
pub(crate) use dispatch::run;
pub(crate) use doctest_selection::rustdoc_args;
pub(crate) use pace::Pace;
pub(crate) use rows::Row;
pub(crate) use supervise::{Context, Ending, Leak, Stop};
pub(crate) use verdict::{cancelled_run, process_fault};

use crate::plan::Plan;

/// Something that happened in a run.
pub(crate) enum Progress<'a> {
    /// A line of Cargo's own messages.
    Building(&'a [u8]),
    /// The run is narrower than the user may think.
    Warning(&'a str),
    Planned {
        plan: &'a Plan,
        pace: Pace,
    },
    /// The test that has been running longest. It is sent several times a second.
    Waiting {
        name: &'a str,
        elapsed: Duration,
    },
    Slow {
        suite: &'a str,
        name: &'a str,
        elapsed: Duration,
    },
    /// What a process printed, under `--no-capture`.
    Output(&'a [u8]),
    /// An attempt failed, and another will follow.
    Retrying(&'a TestResult),
    Finished(&'a TestResult),
    /// One run of `--repeat` is over.
    Repeated {
        round: u32,
        rounds: u32,
        counts: Counts,
    },
    Diagnosing(&'a TestResult),
    SuiteFinished {
        suite: &'a str,
        counts: Counts,
    },
}

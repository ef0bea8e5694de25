//! One module for each kind of test harness, behind one interface: list, and run some tests.
//!
//! A harness starts processes and judges them. It knows nothing of scheduling or of retries.

mod capture;
mod catalog;
mod debugger;
mod detect;
mod doctest;
mod exit;
mod job;
mod launch;
mod libtest;
mod lines;
mod listing;
mod lost_log;
mod mimic;
mod notes;
mod plain;
mod printed;
mod shelf;
mod single;
mod suite;
mod transcript;
mod whole;
mod witness;

pub(crate) use capture::Capture;
pub(crate) use catalog::{Marks, list, run};
pub(crate) use doctest::compile_ahead;
pub(crate) use job::{Job, Next, Report, Step};
pub(crate) use launch::Launcher;
pub(crate) use libtest::shared_length;
pub(crate) use shelf::{Shelves, libraries_of};

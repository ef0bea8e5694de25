#![doc = include_str!("../README.md")]

mod capture;
mod error;
mod llvm;
mod merge;
mod summary;

pub use capture::Capture;
pub use error::{Difference, Error};
pub use llvm::{FileTotals, LlvmExport, Tally};
pub use merge::{Merger, merge};
pub use summary::{Summary, summarize};
pub use ztrial_schema::{CoverageFormat, CoverageRange, CoverageRecord, Instrumentation, v8};

const MAX_RECORDS: usize = 10_000;

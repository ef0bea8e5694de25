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
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{
    CoverageFormat, CoverageRange, CoverageRecord, Instrumentation, InvalidValue, v8,
};

const MAX_RECORDS: usize = 10_000;

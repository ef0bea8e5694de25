//! The rules of catalogs and evaluation, with no database.

mod catalogs;
mod conformance;
mod evaluator;
mod memory;
#[path = "../support/samples.rs"]
mod samples;
mod vectors;

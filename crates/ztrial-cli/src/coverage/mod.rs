//! Coverage: of a run's own tests, and from files that other runs left.

mod collector;
mod counts;
mod lcov;
mod measurement;
mod sources;
mod tools;

pub(crate) use collector::Collector;
pub(crate) use measurement::{Measured, Measurement};

#![doc = include_str!("../README.md")]

mod document;
mod error;
#[cfg(feature = "mcp")]
pub mod mcp;
mod rows;
mod schema;
mod verdict;
mod web;

/// The attribute that an `impl` of [`Layer`] needs.
pub use async_trait::async_trait;
pub use error::Error;
pub use rows::Progress;
pub use schema::Fixture;
pub use verdict::{Passed, Proof, Unmet, Verdict};
pub use web::{
    Call, Endpoint, Envelope, Inventory, Layer, Probe, Reply, Reset, Role, Rule, Sweep, Target,
    Webhook,
};
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{RunSummary, Status, TestResult};

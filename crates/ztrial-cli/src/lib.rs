#![doc = include_str!("../README.md")]

mod command;
mod config;
mod coverage;
mod embed;
mod error;
mod flags;
mod hints;
mod import;
mod input;
mod logging;
mod narrowing;
mod notices;
mod options;
mod origin;
mod pipeline;
mod project;
mod rerun;
mod review;
mod terminal;
mod watch;

pub use command::main;
pub use embed::Engine;
pub use error::Error;
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{RunSummary, Status, TestResult};

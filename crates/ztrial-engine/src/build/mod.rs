//! Asks Cargo to build the tests and to say how it would run them, and gives a manifest. An
//! archive is such a manifest with its files.
//!
//! One call of `cargo test` does both, with the recorder in the place of the target runner and of
//! rustdoc. That hides the user's own, so where the configuration has any, Cargo is asked for them.

mod archive;
mod arguments;
mod cargo;
mod configuration;
mod coverage_flags;
mod facts;
mod freshness;
mod harness_keys;
mod instrumented;
mod probe;
mod recording;
mod runners;
mod sources;
mod support;
mod targets;
mod under_way;
mod workspace;

pub(crate) use archive::{Packing, unpack};
pub(crate) use cargo::Site;
pub(crate) use facts::{learn_for_conditions, learn_reach};
pub(crate) use freshness::Freshness;
pub(crate) use harness_keys::has_own_harness;
pub(crate) use probe::probe;
pub(crate) use recording::is_about_the_package;
pub use under_way::Build;
pub(crate) use workspace::locate;

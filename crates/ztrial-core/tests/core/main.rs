//! `ztrial-core` through its public API.

mod assertions;
#[cfg(feature = "macros")]
mod attribute;
mod cases;
mod cleanup;
mod fixtures;
mod hooks;
mod random_trees;
mod selection;
mod skips;
mod spies;
mod support;
mod tasks;
mod timeouts;
mod waiting;

//! `ztrial-core` through its public API.

mod assertions;
mod cleanup;
mod fixtures;
mod hooks;
mod random_trees;
mod selection;
mod spies;
mod support;
mod timeouts;
mod waiting;

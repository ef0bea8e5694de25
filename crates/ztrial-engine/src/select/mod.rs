//! Decides which tests run, and under which settings. It starts no process and reads no file.

mod binary;
mod check;
mod condition;
mod names;
mod pipeline;
mod settings;
mod shard;
mod shortlist;
mod targets;
mod unmatched;

pub(crate) use check::{check_for_libtest_alone, check_options, configured_expressions};
pub(crate) use pipeline::{needs_ignored, select};
pub(crate) use targets::{SelectedTargets, select_targets};

//! Decides which tests run, and under which settings. It starts no process and reads no file.

mod check;
mod names;
mod pipeline;
mod settings;
mod shard;
mod targets;

pub(crate) use check::{check_for_libtest_alone, check_options};
pub(crate) use pipeline::{needs_ignored, select};
pub(crate) use targets::select_targets;

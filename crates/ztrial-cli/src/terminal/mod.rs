//! What a person sees on stderr. It starts no process and decides no verdict.

#[cfg(feature = "contract")]
mod checks;
mod conclusion;
mod coverage;
mod flags;
mod lines;
mod live;
mod narrator;
mod print;
#[cfg(test)]
mod snapshots;
mod text;

#[cfg(feature = "contract")]
pub(crate) use checks::conclude_checks;
pub(crate) use conclusion::{Conclusion, Hint, LeakedProgram, Mention, Story, conclude};
pub(crate) use coverage::show_coverage;
pub(crate) use flags::{DisplayFlags, StatusFlags};
pub(crate) use live::Live;
pub(crate) use print::{command, error, hint, log, show_row, status, warning};
pub(crate) use text::{counted, plain};

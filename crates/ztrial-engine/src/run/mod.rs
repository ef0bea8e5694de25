//! Runs a plan. Workers watch processes and send facts, and one loop owns the run's state.
//!
//! Nothing in here prints. What happens is handed to an observer as events.

mod assignments;
mod batching;
mod claims;
mod clock;
mod delays;
mod diagnose;
mod dispatch;
mod failures_first;
mod ledger;
mod modes;
mod pace;
mod provisions;
mod queue;
mod recount;
mod repeat;
mod reserve;
mod reuse;
mod scripts;
mod timeline;

pub(crate) use dispatch::Context;
pub(crate) use modes::run;
pub(crate) use pace::Pace;
pub(crate) use timeline::Timeline;

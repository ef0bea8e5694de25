//! Runs a plan. Workers watch processes and send facts, and one loop owns the run's state.
//!
//! Nothing in here prints. What happens is handed to an observer as events.

mod batching;
mod diagnose;
mod dispatch;
mod failures_first;
mod ledger;
mod modes;
mod pace;
mod queue;
mod recount;
mod repeat;
mod reserve;
mod reuse;

pub(crate) use dispatch::Context;
pub(crate) use modes::run;
pub(crate) use pace::Pace;

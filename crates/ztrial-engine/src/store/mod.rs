//! What outlives a run.

mod builds;
mod cache;
mod history;
mod history_file;
mod lock;

pub(crate) use cache::{Cache, Listings, Stock, explain, keep};
pub(crate) use history::History;
pub(crate) use history_file::{HistoryFile, HistoryWriter};

//! What outlives a run.

mod history;
mod history_file;

pub(crate) use history::History;
pub(crate) use history_file::{HistoryFile, HistoryWriter};

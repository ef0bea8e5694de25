//! What is kept of a context: what its pages did, and the files that show it.

pub(crate) mod exchange;
pub(crate) mod journal;
pub(crate) mod pixels;
pub(crate) mod shelf;
pub(crate) mod trace;
mod trace_network;
pub(crate) mod video;

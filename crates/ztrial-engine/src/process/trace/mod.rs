//! Learns what a process and its descendants look at, through seccomp's user notification.
//!
//! The kernel holds each call that names a path or an address until a thread of the engine has
//! seen it, and then carries it out unchanged. That needs no `ptrace` and no preloaded library.

mod calls;
mod decode;
mod deed;
mod filter;
mod journal;
mod listener;
mod names;
mod orphans;
mod route;
mod sightings;
mod sockets;
mod tracee;
mod tracer;

pub(super) use orphans::serve_if_called_by;
pub(super) use tracer::Hook;
pub(crate) use tracer::{Trace, Tracer};

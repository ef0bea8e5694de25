#![doc = include_str!("../README.md")]

mod body;
mod client;
mod clock;
mod engine;
mod error;
mod fake;
mod fake_server;
mod io;
mod miss;
mod random;
mod record;
#[cfg(feature = "record")]
mod recording;
mod rehome;
mod request;
mod script;
mod server;
mod text;
mod with;

pub use body::Body;
pub use bytes::Bytes;
pub use client::Client;
pub use clock::{Clock, ClockError, TestClock};
pub use error::{Error, ErrorCode};
pub use fake::Fake;
pub use fake_server::FakeServer;
pub use http;
pub use random::{Random, RandomError, SequenceRandom};
pub use record::{Call, Diagnostics, Exchange, Inputs};
#[cfg(feature = "record")]
pub use recording::Recording;
pub use request::RequestExt;
pub use script::{Conversation, Part, Reply, Route, Script, ServerEvent};
pub use server::Server;
#[cfg(feature = "tls")]
pub use server::TlsServer;
pub use with::{WithError, with_fake, with_fake_blocking};
/// The types that all ztrial crates share. Those that this API names are also at its root.
pub use ztrial_schema;
pub use ztrial_schema::{BoxError, BoxFuture, Scope, Skip};

/// No lock here guards state that a panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

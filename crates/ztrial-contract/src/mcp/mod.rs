#![doc = include_str!("../../MCP.md")]

mod cancellation;
mod client;
mod connection;
mod fixtures;
mod handshake;
mod http;
mod identity;
mod lifecycle;
mod matrix;
mod message;
mod mirror;
mod negative;
mod output;
mod pipe;
mod process;
mod schema;
mod server;
mod session;
mod surface;
mod template;
mod tool;
mod version;

pub use client::{Client, Outcome};
pub use fixtures::{Fixtures, Manifest};
pub use matrix::Matrix;
pub use server::Server;
pub use version::ProtocolVersion;

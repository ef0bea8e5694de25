#![doc = include_str!("../../MCP.md")]

mod cancellation;
mod fixtures;
mod identity;
mod lifecycle;
mod matrix;
mod negative;
mod server;
mod session;
mod surface;
mod tool;
mod wire;

pub use fixtures::{Fixtures, Manifest};
pub use matrix::Matrix;
pub use server::Server;

//! The `ztrial` command, and its process engine as a library.
//!
//! A run moves left to right through the modules:
//!
//! ```text
//! config + flags -> cargo (build) -> plan (list, select) -> engine -> terminal, reports
//! ```
//!
//! [`main`] is the whole command. [`Engine`] runs a project's tests and prints nothing.

mod cargo;
mod command;
mod config;
mod coverage;
mod embed;
mod engine;
mod error;
mod flags;
mod input;
mod plan;
mod platform;
mod session;
mod terminal;

pub use command::main;
pub use embed::Engine;
pub use error::Error;

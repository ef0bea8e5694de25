#![doc = include_str!("../README.md")]

mod cargo;
mod command;
mod config;
mod coverage;
mod embed;
mod engine;
mod error;
mod flags;
mod history;
mod input;
mod plan;
mod platform;
mod rerun;
mod session;
mod terminal;
mod watch;

pub use command::main;
pub use embed::Engine;
pub use error::Error;

//! The configuration file.

mod keys;
mod load;
mod pattern;
mod values;

pub(crate) use keys::{Config, Override};
pub(crate) use load::ConfigError;
pub(crate) use pattern::FilePattern;
pub(crate) use values::{
    Doctests, Harness, Isolation, Jobs, Repeats, Reporter, Retries, RunTimeout,
};

//! The configuration file.

mod amounts;
mod check;
mod keys;
mod load;
mod nearest;
mod output;
mod parts;
mod pattern;
mod profiles;
mod source;
mod values;

pub(crate) use amounts::{Jobs, MaxFail, Timeout};
pub(crate) use keys::{Config, Override, TestSettings};
pub(crate) use load::FILE_NAMES;
pub(crate) use output::{FileMode, JunitFormat, Percentage};
pub(crate) use parts::{Backoff, CommandLine, Filter, Platform, ProgramBase, RetryDelay, Setup};
pub(crate) use pattern::FilePattern;
pub(crate) use profiles::DEFAULT_PROFILE;
pub(crate) use source::{ConfigError, Source};
pub(crate) use values::{
    Doctests, FinalStatusLevel, Harness, Isolation, NoTests, Repeats, Reporter, Retries,
    RunIgnored, StatusLevel, When,
};

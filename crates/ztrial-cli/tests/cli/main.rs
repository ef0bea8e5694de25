//! The real `ztrial` binary on real Cargo projects.

mod archives;
mod attribute;
mod bail;
#[cfg(target_os = "linux")]
mod cache;
mod cargo_configuration;
mod cargo_parity;
mod causes;
mod configuration;
#[cfg(feature = "contract")]
mod contract;
mod conversion;
mod coverage;
mod coverage_builds;
mod daily;
mod debugging;
mod doctest_bundles;
mod doctest_traps;
mod doctests;
mod ecosystem;
#[cfg(feature = "experiment")]
mod experiments;
mod expressions;
mod failures;
#[cfg(feature = "fake")]
mod fake;
#[cfg(feature = "fake")]
mod fake_in_a_browser;
mod forgeries;
mod harness_args;
mod hazards;
mod hostile_mix;
mod import;
mod installing;
mod logging;
mod machine;
#[cfg(all(feature = "contract", feature = "experiment", feature = "fake"))]
mod manual;
mod pages;
mod policy;
mod profiles;
mod project;
#[cfg(all(feature = "contract", feature = "fake"))]
mod recording;
mod release;
mod reports;
mod runners;
mod scheduling;
mod schemas;
#[cfg(feature = "contract")]
mod service;
mod settings;
mod setup;
mod shards;
mod shop;
mod signals;
mod suites;
mod targets;
mod terminal;
mod toolchains;
#[cfg(target_os = "linux")]
mod tutorial;
mod unisolated;
mod watch;

//! The flags of `cargo test` that ztrial passes on.

use std::path::PathBuf;

use clap::Args;
use ztrial_engine::{BuildOptions, TargetChoice};

#[derive(Clone, Debug, Default, Args)]
pub(crate) struct CargoFlags {
    /// Test this package
    #[arg(short, long, value_name = "SPEC", help_heading = "Package selection")]
    package: Vec<String>,
    /// Test every package in the workspace
    #[arg(long, alias = "all", help_heading = "Package selection")]
    workspace: bool,
    /// With --workspace, leave this package out
    #[arg(long, value_name = "SPEC", help_heading = "Package selection")]
    exclude: Vec<String>,

    /// The library's unit tests
    #[arg(long, help_heading = "Target selection")]
    lib: bool,
    /// This binary's unit tests
    #[arg(long, value_name = "NAME", help_heading = "Target selection")]
    bin: Vec<String>,
    /// Every binary's unit tests
    #[arg(long, help_heading = "Target selection")]
    bins: bool,
    /// This integration test
    #[arg(long, value_name = "NAME", help_heading = "Target selection")]
    test: Vec<String>,
    /// Every target that has `test = true`
    #[arg(long, help_heading = "Target selection")]
    tests: bool,
    /// This example's tests
    #[arg(long, value_name = "NAME", help_heading = "Target selection")]
    example: Vec<String>,
    /// Every example's tests
    #[arg(long, help_heading = "Target selection")]
    examples: bool,
    /// This benchmark, run once as a test
    #[arg(long, value_name = "NAME", help_heading = "Target selection")]
    bench: Vec<String>,
    /// Every target that has `bench = true`
    #[arg(long, help_heading = "Target selection")]
    benches: bool,
    /// Every target, but no doctests unless --doc is given too
    #[arg(long, help_heading = "Target selection")]
    all_targets: bool,
    /// The doctests; unlike in Cargo, this combines with the flags above
    #[arg(long, help_heading = "Target selection")]
    pub(crate) doc: bool,

    /// Turn these features on
    #[arg(short = 'F', long, value_name = "FEATURES", help_heading = "Building")]
    features: Vec<String>,
    /// Turn every feature on
    #[arg(long, help_heading = "Building")]
    all_features: bool,
    /// Turn the default features off
    #[arg(long, help_heading = "Building")]
    no_default_features: bool,
    /// Build with the release profile
    #[arg(short, long, help_heading = "Building")]
    release: bool,
    /// Build with this profile of Cargo's; -P chooses one of ztrial's
    #[arg(long, value_name = "NAME", help_heading = "Building")]
    pub(crate) profile: Option<String>,
    /// The same as --profile
    #[arg(long, value_name = "NAME", conflicts_with = "profile", help_heading = "Building")]
    cargo_profile: Option<String>,
    /// Build for this platform
    #[arg(long, value_name = "TRIPLE", help_heading = "Building")]
    target: Vec<String>,
    /// Build in this directory
    #[arg(long, value_name = "DIR", help_heading = "Building", value_parser = absolute)]
    target_dir: Option<PathBuf>,
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = "Building")]
    manifest_path: Option<PathBuf>,
    /// Cargo's -j: compile N crates at once
    #[arg(long, value_name = "N", help_heading = "Building", allow_negative_numbers = true)]
    build_jobs: Option<String>,
    /// Cargo's --config
    #[arg(long, value_name = "KEY=VALUE|FILE", help_heading = "Building")]
    cargo_config: Vec<String>,
    /// Build even if a package asks for a newer Rust
    #[arg(long, help_heading = "Building")]
    ignore_rust_version: bool,
    /// Fail if Cargo.lock would change
    #[arg(long, help_heading = "Building")]
    locked: bool,
    /// Do not use the network
    #[arg(long, help_heading = "Building")]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long, help_heading = "Building")]
    frozen: bool,
    /// An unstable Cargo flag
    #[arg(short = 'Z', value_name = "FLAG", help_heading = "Building")]
    unstable: Vec<String>,
}

/// Cargo may be run from the configuration's `root`, where a relative path would mean another.
fn absolute(text: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(text)
}

impl CargoFlags {
    pub(crate) fn build_options(&self) -> BuildOptions {
        let mut options = BuildOptions::default();
        options.manifest_path = self.manifest_path.clone();
        options.packages = self.package.clone();
        options.workspace = self.workspace;
        options.exclude = self.exclude.clone();
        options.targets = self.targets();
        options.features = self.features.clone();
        options.all_features = self.all_features;
        options.no_default_features = self.no_default_features;
        options.release = self.release;
        options.profile = self.profile.clone().or(self.cargo_profile.clone());
        options.platforms = self.target.clone();
        options.target_dir = self.target_dir.clone();
        options.jobs = self.build_jobs.clone();
        options.config = self.cargo_config.clone();
        options.ignore_rust_version = self.ignore_rust_version;
        options.locked = self.locked;
        options.offline = self.offline;
        options.frozen = self.frozen;
        options.unstable = self.unstable.clone();
        options
    }

    fn targets(&self) -> Vec<TargetChoice> {
        let switches = [
            (self.lib, TargetChoice::Lib),
            (self.bins, TargetChoice::Bins),
            (self.tests, TargetChoice::Tests),
            (self.examples, TargetChoice::Examples),
            (self.benches, TargetChoice::Benches),
            (self.all_targets, TargetChoice::AllTargets),
            (self.doc, TargetChoice::Doc),
        ];
        let chosen = switches.into_iter().filter(|(is_set, _)| *is_set);
        let mut targets: Vec<TargetChoice> = chosen.map(|(_, choice)| choice).collect();
        targets.extend(self.bin.iter().cloned().map(TargetChoice::Bin));
        targets.extend(self.test.iter().cloned().map(TargetChoice::Test));
        targets.extend(self.example.iter().cloned().map(TargetChoice::Example));
        targets.extend(self.bench.iter().cloned().map(TargetChoice::Bench));
        targets
    }
}

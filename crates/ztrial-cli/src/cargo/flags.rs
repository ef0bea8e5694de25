//! The flags of `cargo test` that ztrial passes on.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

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
    /// Every target, but no doctests
    #[arg(long, help_heading = "Target selection")]
    all_targets: bool,
    /// Only the doctests
    #[arg(long, help_heading = "Target selection")]
    doc: bool,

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
    /// Build with this profile
    #[arg(long, value_name = "NAME", help_heading = "Building")]
    profile: Option<String>,
    /// Build for this platform
    #[arg(long, value_name = "TRIPLE", help_heading = "Building")]
    pub(super) target: Vec<String>,
    /// Build in this directory
    #[arg(long, value_name = "DIR", help_heading = "Building", value_parser = absolute)]
    pub(super) target_dir: Option<PathBuf>,
    /// The project's Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = "Building")]
    pub(super) manifest_path: Option<PathBuf>,
    /// Cargo's -j: compile N crates at once
    #[arg(long, value_name = "N", help_heading = "Building", allow_negative_numbers = true)]
    build_jobs: Option<String>,
    /// Cargo's --config
    #[arg(long, value_name = "KEY=VALUE|FILE", help_heading = "Building")]
    pub(super) cargo_config: Vec<String>,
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

/// A command line in the making.
#[derive(Default)]
struct Words(Vec<OsString>);

impl Words {
    fn switch(mut self, flag: &str, set: bool) -> Self {
        self.0.extend(set.then(|| flag.into()));
        self
    }

    fn values<T: Into<OsString>>(
        mut self,
        flag: &str,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        self.0.extend(values.into_iter().flat_map(|value| [flag.into(), value.into()]));
        self
    }
}

impl CargoFlags {
    pub(super) fn of_manifest(path: PathBuf) -> Self {
        Self { manifest_path: Some(path), ..Self::default() }
    }

    /// The arguments that every Cargo command takes.
    pub(super) fn project_args(&self) -> Vec<OsString> {
        self.project_words(Words::default(), "--config").0
    }

    /// The arguments of `cargo test`.
    pub(super) fn test_args(&self) -> Vec<OsString> {
        let targets = self
            .package_words()
            .switch("--lib", self.lib)
            .values("--bin", &self.bin)
            .switch("--bins", self.bins)
            .values("--test", &self.test)
            .switch("--tests", self.tests)
            .values("--example", &self.example)
            .switch("--examples", self.examples)
            .values("--bench", &self.bench)
            .switch("--benches", self.benches)
            .switch("--all-targets", self.all_targets)
            .switch("--doc", self.doc)
            .values("--jobs", &self.build_jobs);
        self.project_words(self.build_words(targets), "--config").0
    }

    /// The arguments that make `ztrial run` build `package` the same way again.
    pub(crate) fn rerun_args(&self, package: &str) -> Vec<OsString> {
        // A named feature may belong to any of the selected packages.
        let packages = match self.features.is_empty() {
            true => Words::default().values("-p", [package]),
            false => self.package_words(),
        };
        self.project_words(self.build_words(packages), "--cargo-config").0
    }

    fn package_words(&self) -> Words {
        Words::default()
            .values("-p", &self.package)
            .switch("--workspace", self.workspace)
            .values("--exclude", &self.exclude)
    }

    fn build_words(&self, words: Words) -> Words {
        words
            .values("--features", &self.features)
            .switch("--all-features", self.all_features)
            .switch("--no-default-features", self.no_default_features)
            .switch("--release", self.release)
            .values("--profile", &self.profile)
            .values("--target", &self.target)
            .values("--target-dir", &self.target_dir)
            .switch("--ignore-rust-version", self.ignore_rust_version)
    }

    fn project_words(&self, words: Words, config_flag: &str) -> Words {
        words
            .values("--manifest-path", &self.manifest_path)
            .values(config_flag, &self.cargo_config)
            .switch("--locked", self.locked)
            .switch("--offline", self.offline)
            .switch("--frozen", self.frozen)
            .values("-Z", &self.unstable)
    }
}

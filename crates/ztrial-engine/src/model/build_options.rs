//! What to build.

use std::path::PathBuf;

use super::digest::Digester;
use super::instrumented::Instrumentation;

/// The options of `cargo test`. Each field stands for Cargo's flag of the same name.
///
/// The default builds what a plain `cargo test` builds in the working directory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// Where Cargo is run, which decides its configuration and the default packages.
    pub directory: Option<PathBuf>,
    /// The project's `Cargo.toml`.
    pub manifest_path: Option<PathBuf>,
    /// The packages to test.
    pub packages: Vec<String>,
    /// Test every package of the workspace.
    pub workspace: bool,
    /// The packages that `workspace` leaves out.
    pub exclude: Vec<String>,
    /// The targets to test. With none, Cargo chooses.
    pub targets: Vec<TargetChoice>,
    /// The features to turn on.
    pub features: Vec<String>,
    /// Turn every feature on.
    pub all_features: bool,
    /// Turn the default features off.
    pub no_default_features: bool,
    /// Build with the release profile.
    pub release: bool,
    /// Build with this profile.
    pub profile: Option<String>,
    /// The platforms to build for, as `--target` names them.
    pub platforms: Vec<String>,
    /// Build in this directory.
    pub target_dir: Option<PathBuf>,
    /// How many crates are compiled at once, as Cargo's `--jobs` takes it.
    pub jobs: Option<String>,
    /// Settings and files for Cargo's `--config`.
    pub config: Vec<String>,
    /// Build even if a package asks for a newer Rust.
    pub ignore_rust_version: bool,
    /// Fail if `Cargo.lock` would change.
    pub locked: bool,
    /// Do not use the network.
    pub offline: bool,
    /// Both `locked` and `offline`.
    pub frozen: bool,
    /// Values for Cargo's `-Z`.
    pub unstable: Vec<String>,
    /// How Cargo's messages should look.
    pub display: BuildDisplay,
    /// Build the tests so that they count what runs.
    pub instrumentation: Option<Instrumentation>,
}

impl BuildOptions {
    /// A hash of those that decide which features and flags a target is built with.
    pub(crate) fn hash(&self) -> u32 {
        let mut digester = Digester::default();
        for path in [&self.directory, &self.manifest_path] {
            digester.add_all(path.iter().map(|path| path.as_os_str().as_encoded_bytes()));
        }
        for words in [&self.packages, &self.exclude, &self.features, &self.platforms, &self.config]
        {
            digester.add_all(words);
        }
        let switches = [self.workspace, self.all_features, self.no_default_features, self.release];
        digester.add(switches.map(u8::from)).add_all(&self.profile).finish().short()
    }
}

/// One of Cargo's flags that choose targets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetChoice {
    /// The library's unit tests.
    Lib,
    /// This binary's unit tests.
    Bin(String),
    /// Every binary's unit tests.
    Bins,
    /// This integration test.
    Test(String),
    /// Every target that has `test = true`.
    Tests,
    /// This example's tests.
    Example(String),
    /// Every example's tests.
    Examples,
    /// This benchmark, run once as a test.
    Bench(String),
    /// Every target that has `bench = true`.
    Benches,
    /// Every target, but no doctests.
    AllTargets,
    /// The doctests. Unlike in Cargo, this can be combined with the others.
    Doc,
}

/// How Cargo's own messages should look. They go through a pipe, so Cargo cannot tell.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BuildDisplay {
    /// Use colour.
    pub color: bool,
    /// Give only warnings and errors.
    pub quiet: bool,
    /// Draw a progress bar this wide.
    pub progress_width: Option<u16>,
}

//! Spells the options as Cargo's flags.

use std::ffi::OsString;
use std::process::Command;

use crate::model::{BuildOptions, TargetChoice};

/// Adds the flags that every Cargo command takes, apart from `--config`.
pub(super) fn add_project(cargo: &mut Command, options: &BuildOptions) {
    add_values(cargo, "--manifest-path", &options.manifest_path);
    add_switch(cargo, "--locked", options.locked);
    add_switch(cargo, "--offline", options.offline);
    add_switch(cargo, "--frozen", options.frozen);
    add_values(cargo, "-Z", &options.unstable);
}

/// Adds the flags that say which packages are built, and how.
pub(super) fn add_build(cargo: &mut Command, options: &BuildOptions) {
    add_values(cargo, "-p", &options.packages);
    add_switch(cargo, "--workspace", options.workspace);
    add_values(cargo, "--exclude", &options.exclude);
    add_values(cargo, "--features", &options.features);
    add_switch(cargo, "--all-features", options.all_features);
    add_switch(cargo, "--no-default-features", options.no_default_features);
    add_switch(cargo, "--release", options.release);
    add_values(cargo, "--profile", &options.profile);
    add_values(cargo, "--target", &options.platforms);
    add_values(cargo, "--target-dir", &options.target_dir);
    add_values(cargo, "--jobs", &options.jobs);
    add_switch(cargo, "--ignore-rust-version", options.ignore_rust_version);
}

/// Cargo takes `--doc` only by itself. If `targets` mix it with others, this returns those.
pub(super) fn beside_doc(targets: &[TargetChoice]) -> Option<Vec<TargetChoice>> {
    let mut others = targets.to_vec();
    others.retain(|target| *target != TargetChoice::Doc);
    let is_mixed = targets.contains(&TargetChoice::Doc) && !others.is_empty();
    is_mixed.then_some(others)
}

pub(super) fn add_targets(cargo: &mut Command, targets: &[TargetChoice]) {
    for target in targets {
        match target {
            TargetChoice::Lib => cargo.arg("--lib"),
            TargetChoice::Bin(name) => cargo.args(["--bin", name]),
            TargetChoice::Bins => cargo.arg("--bins"),
            TargetChoice::Test(name) => cargo.args(["--test", name]),
            TargetChoice::Tests => cargo.arg("--tests"),
            TargetChoice::Example(name) => cargo.args(["--example", name]),
            TargetChoice::Examples => cargo.arg("--examples"),
            TargetChoice::Bench(name) => cargo.args(["--bench", name]),
            TargetChoice::Benches => cargo.arg("--benches"),
            TargetChoice::AllTargets => cargo.arg("--all-targets"),
            TargetChoice::Doc => cargo.arg("--doc"),
        };
    }
}

/// Adds the flags that say how Cargo's messages look.
pub(super) fn add_display(cargo: &mut Command, options: &BuildOptions) {
    let display = options.display;
    cargo.args(["--color", if display.color { "always" } else { "never" }]);
    add_switch(cargo, "--quiet", display.quiet);
    if let Some(width) = display.progress_width {
        let settings =
            ["term.progress.when='always'".into(), format!("term.progress.width={width}")];
        add_values(cargo, "--config", settings);
    }
}

pub(super) fn add_values(
    cargo: &mut Command,
    flag: &str,
    values: impl IntoIterator<Item = impl Into<OsString>>,
) {
    for value in values {
        cargo.arg(flag).arg(value.into());
    }
}

fn add_switch(cargo: &mut Command, flag: &str, is_set: bool) {
    if is_set {
        cargo.arg(flag);
    }
}

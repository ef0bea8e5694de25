//! The tests of `verify --quick`: those that need nothing but Rust, and end within a few minutes.

use std::collections::BTreeSet;

use anyhow::Result;
use cargo_metadata::Metadata;

use super::TEST;
use crate::shell::{command, run};

/// Test targets that are left out, each with what it needs.
const TARGETS_LEFT_OUT: [(&str, &str); 4] = [
    ("live", "three browsers"),
    ("page", "Chromium"),
    ("databases", "PostgreSQL"),
    ("people", "readers of PDF, XML and TAP"),
];
/// In the other targets, a test is left out if its name has one of these texts.
const NAMES_LEFT_OUT: [(&str, &str); 3] =
    [("curl", "curl"), ("outside_clients::", "curl and Node.js"), ("processes::", "ps")];
/// A doctest's name starts with its file's path.
const BROWSER_DOCTESTS: &str = "ztrial-browser";

/// The command's tests build a project each, and take too long in all.
const COMMAND_TARGET: &str = "cli";
const COMMAND_SAMPLE: [&str; 6] =
    ["cargo_parity::", "configuration::", "failures::", "forgeries::", "policy::", "schemas::"];

pub(super) fn test(workspace: &Metadata) -> Result<()> {
    let mut libraries = command(&format!("{TEST} --lib --bin xtask"));
    for target in whole_targets(workspace) {
        libraries.args(["--test", target]);
    }
    libraries.arg("--");
    for (text, _) in NAMES_LEFT_OUT {
        libraries.args(["--skip", text]);
    }
    run(&mut libraries)?;
    run(&mut command(&format!("{TEST} --doc -- --skip {BROWSER_DOCTESTS}")))?;
    run(command(&format!("{TEST} --test {COMMAND_TARGET} --")).args(COMMAND_SAMPLE))
}

/// A new test target is among these until it is named above.
fn whole_targets(workspace: &Metadata) -> BTreeSet<&str> {
    let is_left_out = |name: &str| {
        name == COMMAND_TARGET || TARGETS_LEFT_OUT.iter().any(|(target, _)| *target == name)
    };
    let targets = workspace.packages.iter().flat_map(|package| &package.targets);
    let names = targets.filter(|target| target.is_test()).map(|target| target.name.as_str());
    names.filter(|name| !is_left_out(name)).collect()
}

/// Tells the reader what a pass does not cover.
pub(super) fn omissions() -> String {
    let mut lines = vec!["They left out:".to_owned()];
    for (target, needs) in TARGETS_LEFT_OUT {
        lines.push(format!("  the test target `{target}`, which needs {needs}"));
    }
    for (text, needs) in NAMES_LEFT_OUT {
        lines.push(format!("  the tests with `{text}` in their names, which need {needs}"));
    }
    lines.push(format!("  the doctests of `{BROWSER_DOCTESTS}`, which need Chromium"));
    let sample = COMMAND_SAMPLE.join(" ");
    lines.push(format!("  the test target `{COMMAND_TARGET}`, which is slow, apart from {sample}"));
    lines.push("  the lints of the fixture projects, and of the build without features".into());
    lines.push("`cargo xtask verify --setup` runs those too, as CI does.".into());
    lines.join("\n")
}

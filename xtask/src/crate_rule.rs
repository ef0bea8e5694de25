//! A concern crate depends on no ztrial crate but the schema and its own macros, not even in its tests, and a light
//! one stays light.

use anyhow::{Result, ensure};
use cargo_metadata::{DependencyKind, Metadata};

use crate::shell::crates_in_tree;

const SHARED: &str = "ztrial-schema";
const COMBINERS: [&str; 3] = ["ztrial-cli", "xtask", "report-page"];
/// What `ztrial-http` must never compile.
const HEAVY: [&str; 6] =
    ["chromiumoxide", "scraper", "pdf-writer", "sqlite", "postgres", "ztrial-browser"];
/// What `ztrial-engine` must never compile, since it prints nothing and takes no flags.
const TERMINAL: [&str; 7] =
    ["anstream", "anstyle", "clap", "console", "crossterm", "indicatif", "termcolor"];

pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    let edges = workspace.packages.iter().flat_map(|package| {
        package
            .dependencies
            .iter()
            .map(|dependency| (package.name.as_str(), dependency.name.as_str(), dependency.kind))
    });
    let breaches: Vec<String> = edges
        .filter(|&(from, to, kind)| !is_allowed(from, to, kind))
        .map(|(from, to, _)| format!("{from} on {to}"))
        .collect();
    ensure!(
        breaches.is_empty(),
        "crates may share only {SHARED}, but these depend: {}",
        breaches.join(", ")
    );
    refuse_dependencies("ztrial-http", &HEAVY)?;
    refuse_dependencies("ztrial-engine", &TERMINAL)
}

fn refuse_dependencies(package: &str, forbidden: &[&str]) -> Result<()> {
    let crates = crates_in_tree(package, "--all-features --edges normal,build")?;
    let found = forbidden.iter().find(|part| crates.iter().any(|name| name.contains(**part)));
    ensure!(found.is_none(), "{package} depends on {found:?}");
    Ok(())
}

fn is_allowed(from: &str, to: &str, kind: DependencyKind) -> bool {
    // The command must start without a browser's worth of code.
    let links_browser =
        (from, to) == ("ztrial-cli", "ztrial-browser") && kind != DependencyKind::Development;
    let is_own_macros = to.strip_suffix("-macros") == Some(from);
    !to.starts_with("ztrial")
        || to == SHARED
        || is_own_macros
        || (COMBINERS.contains(&from) && !links_browser)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_combiners_may_use_concern_crates() {
        use DependencyKind::{Development, Normal};
        for (from, to, kind, expected) in [
            ("ztrial-reports", "ztrial-schema", Normal, true),
            ("ztrial-reports", "csv", Normal, true),
            ("ztrial-cli", "ztrial-reports", Normal, true),
            ("ztrial-core", "ztrial-core-macros", Normal, true),
            ("ztrial-http", "ztrial-core-macros", Normal, false),
            ("ztrial-core", "ztrial-reports", Development, false),
            ("ztrial-cli", "ztrial-browser", Normal, false),
            ("ztrial-cli", "ztrial-browser", Development, true),
        ] {
            assert_eq!(is_allowed(from, to, kind), expected, "{from} on {to}");
        }
    }
}

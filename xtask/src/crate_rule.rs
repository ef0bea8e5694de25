//! A concern crate depends on no ztrial crate but the schema, not even in its tests.

use anyhow::{Result, ensure};
use cargo_metadata::Metadata;

const SHARED: &str = "ztrial-schema";
const COMBINERS: [&str; 2] = ["ztrial-cli", "xtask"];

pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    let edges = workspace.packages.iter().flat_map(|package| {
        package
            .dependencies
            .iter()
            .map(|dependency| (package.name.as_str(), dependency.name.as_str()))
    });
    let breaches: Vec<String> = edges
        .filter(|&(from, to)| !is_allowed(from, to))
        .map(|(from, to)| format!("{from} on {to}"))
        .collect();
    ensure!(
        breaches.is_empty(),
        "crates may share only {SHARED}, but these depend: {}",
        breaches.join(", ")
    );
    Ok(())
}

fn is_allowed(from: &str, to: &str) -> bool {
    // The command must start without a browser's worth of code.
    let links_browser = (from, to) == ("ztrial-cli", "ztrial-browser");
    !to.starts_with("ztrial") || to == SHARED || (COMBINERS.contains(&from) && !links_browser)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_combiners_may_use_concern_crates() {
        assert!(
            is_allowed("ztrial-reports", "ztrial-schema") && is_allowed("ztrial-reports", "csv")
        );
        assert!(is_allowed("ztrial-cli", "ztrial-reports"));
        assert!(!is_allowed("ztrial-core", "ztrial-reports"));
        assert!(!is_allowed("ztrial-cli", "ztrial-browser"));
    }
}

//! Tells what kind of harness a test executable has, without running it: a plain `main` would
//! take a request to list its tests as its cue to run.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;

use super::target::TargetKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Harness {
    Libtest,
    /// Lists, selects and sums up as libtest does, but has no log.
    LibtestMimic,
    /// A suite of `ztrial-core`.
    Ztrial,
    /// One test, judged by its exit status.
    Plain,
    #[serde(skip)]
    Doctests,
}

/// Whether the manifest leaves libtest on for a target. Cargo's messages do not say.
pub(super) fn uses_libtest(manifest: &Path, kind: TargetKind, name: &str) -> io::Result<bool> {
    let manifest: toml::Table = fs::read_to_string(manifest)?.parse().map_err(io::Error::other)?;
    let declaration = match manifest.get(kind.word()) {
        Some(toml::Value::Array(targets)) => {
            targets.iter().find(|target| target.get("name").and_then(|n| n.as_str()) == Some(name))
        }
        library => library,
    };
    Ok(declaration.and_then(|target| target.get("harness")?.as_bool()).unwrap_or(true))
}

/// The kind of a `harness = false` executable, by the text that each harness links in.
pub(super) fn detect(executable: &Path) -> io::Result<Harness> {
    // Put together here, or a program that links this crate would hold the markers itself.
    let markers = [
        (["A ztrial suite,", "protocol"].join(" "), Harness::Ztrial),
        (["libtest-mimic always", "runs in no-capture mode"].join(" "), Harness::LibtestMimic),
    ];
    let overlap = markers.iter().map(|(marker, _)| marker.len()).max().unwrap_or_default();
    let (mut file, mut window) = (File::open(executable)?, Vec::new());
    while (&mut file).take(1 << 20).read_to_end(&mut window)? > 0 {
        let holds = |marker: &str| memchr::memmem::find(&window, marker.as_bytes()).is_some();
        if let Some(&(_, harness)) = markers.iter().find(|(marker, _)| holds(marker)) {
            return Ok(harness);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(Harness::Plain)
}

//! Tells what kind of harness a target has, without running it. A plain `main` would take a
//! request to list its tests as its cue to run.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;

use crate::error::{Doing, Error, OptionsError};
use crate::model::{HarnessKind, RunOptions, Target};

const CHUNK: u64 = 1 << 20;

pub(super) fn harness_kind(target: &Target, options: &RunOptions) -> Result<HarnessKind, Error> {
    let Some(executable) = &target.files.executable else { return Ok(HarnessKind::Rustdoc) };
    match options.harnesses.get(target.suite_without_platform()) {
        Some(HarnessKind::Rustdoc) => Err(OptionsError::NotDoctests(target.suite.clone()).into()),
        Some(&given) => Ok(given),
        None if target.uses_libtest => Ok(HarnessKind::Libtest),
        None => by_text(&executable.path).doing(format!("read {}", executable.path.display())),
    }
}

/// Each harness links in some text of its own.
fn by_text(executable: &Path) -> io::Result<HarnessKind> {
    // Put together here, or a program that links this crate would hold the markers itself.
    let markers = [
        (["A ztrial suite,", "protocol"].join(" "), HarnessKind::Ztrial),
        (["libtest-mimic always", "runs in no-capture mode"].join(" "), HarnessKind::LibtestMimic),
    ];
    let overlap = markers.iter().map(|(marker, _)| marker.len()).max().unwrap_or_default();
    let mut file = File::open(executable)?;
    let mut window = Vec::new();
    while (&mut file).take(CHUNK).read_to_end(&mut window)? > 0 {
        for (marker, kind) in &markers {
            if memmem::find(&window, marker.as_bytes()).is_some() {
                return Ok(*kind);
            }
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(HarnessKind::Plain)
}

//! Browser cases beside Playwright's, in the same Chromium with the same flags.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::Setting;
use super::timing::{at_least, reported_medians};
use crate::shell::{command, root, run};

pub(super) fn cases(setting: &Setting) -> Result<()> {
    let (sources, directory) =
        (root().join("crates/ztrial-browser/examples"), setting.directory.join("browser"));
    fs::create_dir_all(&directory)?;
    fs::copy(sources.join("thirty_cases.mjs"), directory.join("cases.mjs"))?;
    run(command("npm install --no-audit --no-fund --prefix . playwright-core@1.64.1")
        .current_dir(&directory))?;
    run(&mut command(
        "cargo build --locked --profile dist -p ztrial-browser --example thirty_cases",
    ))?;

    for workers in ["1", "2"] {
        println!(
            "\nbrowser: launch and 30 cases on {workers} workers, medians of {} runs",
            setting.rounds
        );
        let mut ours = Command::new(setting.examples.join("thirty_cases"));
        ours.arg(workers);
        let mut theirs = command(&format!("node cases.mjs {workers}"));
        theirs.current_dir(&directory).arg(sources.join("../src/engine/chromium/flags.txt"));
        let [ours, theirs] =
            reported_medians(setting.rounds, [("ztrial", ours), ("Playwright", theirs)])?;
        at_least("Playwright / ztrial", theirs / ours, 1.5);
    }
    Ok(())
}

//! How many of a published crate's passes a second run under `--cache` reuses.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use ztrial_schema::{Document, Status, TestResult};

use super::verdicts::Verdicts;
use crate::published::in_crate;
use crate::shell::output;

pub(super) struct Reuse {
    pub(super) passed: usize,
    pub(super) cached: usize,
    /// Between the second run and Cargo.
    pub(super) differences: Vec<String>,
    /// How many passes each reason keeps from being reused.
    reasons: BTreeMap<String, usize>,
}

impl Reuse {
    pub(super) fn measure(directory: &Path, ztrial: &Path, cargos: &Verdicts) -> Result<Self> {
        let ztrial = |args: &[&str]| -> Command {
            let mut command = in_crate(directory, "env -u ZTRIAL_CACHE_DIR");
            command.arg(ztrial).args(args);
            command
        };
        output(&mut ztrial(&["cache", "clean"]))?;
        ztrial(&["run", "--cache"]).output()?;
        // This says what the second run will find.
        let explained = output(&mut ztrial(&["cache", "explain", ""]))?;
        let second = ztrial(&["run", "--cache", "--reporter", "json"]).output()?;
        let document = Document::from_json(&second.stdout)
            .with_context(|| String::from_utf8_lossy(&second.stderr).into_owned())?;

        let passes = || document.results().iter().filter(|row| row.status() == Status::Passed);
        let mut reasons = BTreeMap::new();
        for row in passes().filter(|row| !row.is_cached()) {
            let reason = reason_for(row, &explained).replace(&*directory.to_string_lossy(), ".");
            *reasons.entry(reason).or_default() += 1;
        }
        Ok(Self {
            passed: passes().count(),
            cached: passes().filter(|row| row.is_cached()).count(),
            differences: cargos.differences(&Verdicts::of_ztrial(&document)),
            reasons,
        })
    }

    pub(super) fn print(&self) {
        if self.cached < self.passed {
            println!("    a second run reuses {} of {} passes", self.cached, self.passed);
        }
        for (reason, count) in &self.reasons {
            println!("    {count:>5}: {reason}");
        }
        for difference in &self.differences {
            println!("    with --cache: {difference}");
        }
    }
}

fn reason_for<'a>(row: &TestResult, explained: &'a str) -> &'a str {
    let heading = format!("{} {} would run:", row.suite().unwrap_or_default(), row.name());
    let reason = explained.lines().skip_while(|line| *line != heading).nth(1);
    reason.map_or("one of its inputs changed during the second run", str::trim)
}

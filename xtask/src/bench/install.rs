//! What `cargo install` costs from cold, beside that of the release.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::timing::at_most;
use crate::published::in_crate;
use crate::released;
use crate::shell::{metadata, output, root};

pub(super) fn from_cold() -> Result<()> {
    println!("\ninstall: `cargo install --locked` into an empty target directory, once each");
    let release = format!("commit {}", released::COMMIT);
    let then = cpu_minutes(&release, &released::sources(&metadata()?)?, "")?;
    let now = cpu_minutes("the checkout", &root(), "")?;
    cpu_minutes("with --no-default-features", &root(), "--no-default-features")?;
    at_most("CPU time: checkout / release", now / then, 0.5);
    Ok(())
}

fn cpu_minutes(label: &str, sources: &Path, flags: &str) -> Result<f64> {
    output(&mut in_crate(sources, "cargo fetch --locked"))?;
    let scratch = tempfile::tempdir()?;
    // A shell's `times` adds up all the processes below it. Their time is its last line.
    let script = format!(
        r#"cargo install --locked --path crates/ztrial-cli {flags} --root "$0" --target-dir "$0" && times"#
    );
    let started = Instant::now();
    let times = output(in_crate(sources, "sh -c").arg(script).arg(scratch.path()))?;
    let waited = started.elapsed().as_secs_f64() / 60.0;

    let user_and_system = times.lines().last().unwrap_or_default().split_whitespace();
    let cpu: Option<f64> = user_and_system.map(minutes).sum();
    let cpu = cpu.with_context(|| format!("`times` printed {times:?}"))?;
    let megabytes = scratch.path().join("bin/ztrial").metadata()?.len() / 1_000_000;
    println!("  {label:<34}{cpu:>9.1} min of CPU, {waited:.1} min of waiting, {megabytes} MB");
    Ok(cpu)
}

/// Reads a time such as `12m30.5s`.
fn minutes(time: &str) -> Option<f64> {
    let (minutes, seconds) = time.strip_suffix('s')?.split_once('m')?;
    Some(minutes.parse::<f64>().ok()? + seconds.parse::<f64>().ok()? / 60.0)
}

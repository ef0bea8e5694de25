//! `ztrial run` beside `cargo test` and cargo-nextest.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use procfs_core::FromRead;
use procfs_core::process::Status;

use super::Setting;
use super::timing::{at_least, at_most, medians, take_turns, time};
use crate::programs::{self, NEXTEST, PYTHON};
use crate::shell::{command, run};

pub(super) fn generate_workloads(setting: &Setting) -> Result<()> {
    programs::require(&[PYTHON, NEXTEST])?;
    run(command("python3 fixtures/gen_workloads.py").arg(&setting.directory))
}

/// `workload` is one of those that have 5,000 trivial tests.
pub(super) fn many(setting: &Setting, workload: &str) -> Result<()> {
    let [ztrial, cargo, nextest] = compare(setting, workload)?;
    at_most("ztrial / cargo test", ztrial / cargo, 1.15);
    at_least("nextest / ztrial", nextest / ztrial, 40.0);
    Ok(())
}

pub(super) fn scale(setting: &Setting) -> Result<()> {
    println!("\nscale: ztrial alone, medians of {} runs", setting.rounds);
    let contenders = [
        ("5,000 tests", ztrial(setting, "many", "--tests")),
        ("50,000 tests", ztrial(setting, "huge", "--tests")),
    ];
    let [few, many] = medians(setting.rounds, contenders)?;
    at_most("50,000 / 5,000", many / few, 12.0);
    Ok(())
}

pub(super) fn crashes(setting: &Setting) -> Result<()> {
    println!("\ncrashes: one test in a hundred aborts, medians of {} runs", setting.rounds);
    let contenders = [
        ("5,000 tests", ztrial(setting, "crashy", "--tests")),
        ("50,000 tests", ztrial(setting, "crashy_huge", "--tests")),
    ];
    let [few, many] = take_turns(setting.rounds, contenders, |command| time(command, 1))?;
    at_most("50,000 / 5,000", many / few, 20.0);
    Ok(())
}

pub(super) fn auto(setting: &Setting) -> Result<()> {
    println!(
        "\nauto: `sleepy` with the peers at their defaults, medians of {} runs",
        setting.rounds
    );
    let [ours, cargo, nextest] = medians(
        setting.rounds,
        [
            ("ztrial run --tests -j auto", ztrial(setting, "sleepy", "--tests -j auto")),
            ("cargo test --tests", peer(setting, "sleepy", "cargo test --tests")),
            ("cargo nextest run", peer(setting, "sleepy", "cargo nextest run --tests")),
        ],
    )?;
    at_least("faster peer / ztrial", cargo.min(nextest) / ours, 4.0);
    println!("\nauto: tests that only compute, medians of {} runs", setting.rounds);
    let busy = |jobs: &str| ztrial(setting, "busy", &format!("--tests -j {jobs}"));
    let [auto, fixed] = medians(
        setting.rounds,
        [("-j auto", busy("auto")), ("-j at the core count", busy(&setting.jobs.to_string()))],
    )?;
    at_most("auto / fixed", auto / fixed, 1.1);
    Ok(())
}

pub(super) fn sleepy(setting: &Setting) -> Result<()> {
    let [ztrial, _, nextest] = compare(setting, "sleepy")?;
    at_most("ztrial / nextest", ztrial / nextest, 1.05);
    Ok(())
}

pub(super) fn hostile(setting: &Setting) -> Result<()> {
    println!("\nhostile: peak memory of the runner's own process");
    // The peers have no time limit by default, so they leave out the test that never ends.
    let ours = peak_mebibytes(ztrial(setting, "hostile", "--timeout 3000"))?;
    let nextest = peer(setting, "hostile", "cargo nextest run --no-fail-fast -E not(test(spin))");
    let theirs = peak_mebibytes(nextest)?;
    println!("  {:<34}{theirs:>9.2}", "cargo nextest run, MiB");
    at_most("ztrial run, MiB", ours, 64.0);
    Ok(())
}

fn compare(setting: &Setting, workload: &str) -> Result<[f64; 3]> {
    let (jobs, rounds) = (setting.jobs, setting.rounds);
    println!("\n{workload}: medians of {rounds} runs, {jobs} at a time");
    let line = |line: String| peer(setting, workload, &line);
    medians(
        rounds,
        [
            ("ztrial run --tests", ztrial(setting, workload, &format!("--tests -j {jobs}"))),
            ("cargo test --tests", line(format!("cargo test --tests -- --test-threads {jobs}"))),
            ("cargo nextest run", line(format!("cargo nextest run --tests -j {jobs}"))),
        ],
    )
}

pub(super) fn ztrial(setting: &Setting, workload: &str, flags: &str) -> Command {
    // Through `env`, since the path to ztrial may have spaces in it.
    let mut command = peer(setting, workload, "env");
    command.arg(&setting.ztrial).arg("run").args(flags.split_whitespace());
    command
}

/// Each starts as from a shell: it finds Cargo on the path, with none of the variables that Cargo set.
pub(super) fn peer(setting: &Setting, workload: &str, line: &str) -> Command {
    let mut command = command(line);
    command
        .current_dir(setting.directory.join(workload))
        .env_remove("CARGO")
        .env_remove("RUSTUP_TOOLCHAIN")
        .env_remove("LD_LIBRARY_PATH")
        .env_remove("CARGO_TARGET_DIR");
    command
}

/// Watches Linux's high-water mark for a process that is expected to report failures.
fn peak_mebibytes(mut command: Command) -> Result<f64> {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    while child.try_wait()?.is_none() {
        let status = Status::from_file(format!("/proc/{}/status", child.id()));
        peak = peak.max(status.ok().and_then(|status| status.vmhwm));
        std::thread::sleep(Duration::from_millis(1));
    }
    ensure!(
        matches!(child.wait()?.code(), Some(1 | 100)),
        "{command:?} did not report its failures"
    );
    Ok(peak.context("memory is measured on Linux only")? as f64 / 1024.0)
}

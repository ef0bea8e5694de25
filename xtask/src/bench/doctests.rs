//! Doctests under ztrial and under Cargo, with the library built and no bundle kept.

use std::process::Command;

use anyhow::{Context, Result};

use super::Setting;
use super::runner::{peer, ztrial};
use super::timing::{at_least, at_most, take_turns, time};
use crate::published::{download, forget_bundles};
use crate::shell::output;

const BYTES: (&str, &str) = ("bytes", "1.10.1");
pub(super) const ITERTOOLS: (&str, &str) = ("itertools", "0.14.0");

/// Runs a command, and prints the most memory that any one of its descendants held, in KiB.
const PEAK_OF_CHILDREN: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak // 1024 if sys.platform == 'darwin' else peak)";

pub(super) fn doctests(setting: &Setting) -> Result<()> {
    for (workload, times_as_fast) in [
        (fetch(setting, BYTES)?, 10.0),
        (fetch(setting, ("regex-lite", "0.1.6"))?, 8.0),
        (fetch(setting, ITERTOOLS)?, 5.0),
        (fetch(setting, ("arrayvec", "0.7.6"))?, 5.0),
        ("docs_30".to_owned(), 5.0),
        (fetch(setting, ("once_cell", "1.21.3"))?, 5.0),
        // These two are in edition 2024.
        ("docs_2024".to_owned(), 1.0),
        (fetch(setting, ("rand", "0.10.5"))?, 1.0),
    ] {
        let [ours, cargo] = beside_cargo(setting, &workload, "--doc")?;
        at_least("cargo test / ztrial", cargo / ours, times_as_fast);
    }
    for (published, share) in [(BYTES, 0.25), (ITERTOOLS, 0.6)] {
        let [ours, cargo] = beside_cargo(setting, &fetch(setting, published)?, "")?;
        at_most("ztrial / cargo test", ours / cargo, share);
    }
    without_history(setting, &fetch(setting, BYTES)?)?;
    scale(setting)
}

pub(super) fn itertools(setting: &Setting) -> Result<()> {
    let workload = &fetch(setting, ITERTOOLS)?;
    println!("\nitertools: every test and doctest, medians of {} runs", setting.rounds);
    let mut both = peer(setting, workload, "sh -c");
    both.arg("cargo nextest run && cargo test --doc");
    let contenders =
        [("ztrial run", ztrial(setting, workload, "")), ("nextest, then cargo test --doc", both)];
    let [ours, nextest] = from_cold(setting, contenders)?;
    at_most("ztrial / nextest and doctests", ours / nextest, 1.0);
    Ok(())
}

/// One test of bytes prints millions of lines, which is slow until the history has noted it.
fn without_history(setting: &Setting, workload: &str) -> Result<()> {
    println!("\n{workload}: as in a first run, medians of {} runs", setting.rounds);
    let contenders = [
        ("ztrial run", ztrial(setting, workload, "")),
        ("cargo test", peer(setting, workload, "cargo test")),
    ];
    let state = setting.directory.join(workload).join("target/ztrial");
    let [ours, cargo] = take_turns(setting.rounds, contenders, |command| {
        if state.exists() {
            std::fs::remove_dir_all(&state)?;
        }
        time(command, 0)
    })?;
    at_most("ztrial / cargo test", ours / cargo, 0.25);
    Ok(())
}

fn scale(setting: &Setting) -> Result<()> {
    println!("\ngenerated doctests: ztrial alone, medians of {} runs", setting.rounds);
    let contenders = [
        ("500 doctests", ztrial(setting, "docs_500", "--doc")),
        ("5,000 doctests", ztrial(setting, "docs_5000", "--doc")),
    ];
    let [few, many] = from_cold(setting, contenders)?;
    at_most("5,000 / 500", many / few, 12.0);

    forget_bundles(&setting.directory.join("docs_5000"))?;
    let mut measured = peer(setting, "docs_5000", "python3 -c");
    measured.arg(PEAK_OF_CHILDREN).arg(&setting.ztrial).args(["run", "--doc"]);
    let kibibytes: f64 = output(&mut measured)?.trim().parse()?;
    at_most("largest process, MiB", kibibytes / 1024.0, 1024.0);
    Ok(())
}

/// The times of `ztrial run` and `cargo test`, with the same flags.
fn beside_cargo(setting: &Setting, workload: &str, flags: &str) -> Result<[f64; 2]> {
    println!("\n{workload}: medians of {} runs", setting.rounds);
    let (ours, cargos) = (format!("ztrial run {flags}"), format!("cargo test {flags}"));
    let contenders =
        [(&*ours, ztrial(setting, workload, flags)), (&*cargos, peer(setting, workload, &cargos))];
    from_cold(setting, contenders)
}

fn from_cold(setting: &Setting, contenders: [(&str, Command); 2]) -> Result<[f64; 2]> {
    take_turns(setting.rounds, contenders, |command| {
        forget_bundles(command.get_current_dir().context("the command has no directory")?)?;
        time(command, 0)
    })
}

/// Returns the name of the crate's directory among the workloads.
pub(super) fn fetch(setting: &Setting, (name, version): (&str, &str)) -> Result<String> {
    let directory = download(name, version, &setting.directory)?;
    Ok(directory.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

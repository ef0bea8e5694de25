//! Compares ztrial's line counts with those of cargo-llvm-cov, doctests aside.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::crates::Published;
use crate::programs;
use crate::published::{download, in_crate};
use crate::shell::output;

/// Their tests take the same paths in every run.
pub(super) const USUAL: [&str; 5] = ["arrayvec", "hexyl", "semver", "strsim", "walkdir"];
/// What cargo-llvm-cov leaves out by itself.
const LEFT_OUT: [&str; 5] = ["tests", "examples", "benches", "**/tests", "**/tests.rs"];

/// What an lcov file says of one source file.
#[derive(Debug, Default, PartialEq, Eq)]
struct Counts {
    covered: u64,
    total: u64,
    /// By its number, how often each line ran.
    hits: BTreeMap<u32, u64>,
}

pub(super) fn compare_all(chosen: &[&Published], parent: &Path, ztrial: &Path) -> Result<()> {
    programs::install_missing(&[programs::CARGO_LLVM_COV])?;
    println!("{:<26}{:>6}{:>18}{:>14}", "Crate", "Files", "cargo llvm-cov", "ztrial");
    let mut disagreeing = Vec::new();
    for published in chosen {
        let directory = download(published.name, published.version, parent)?;
        output(&mut in_crate(
            &directory,
            "cargo llvm-cov --lcov --output-path target/theirs.info",
        ))?;
        let mut run = in_crate(&directory, "env");
        run.arg(ztrial).args(["run", "--coverage", "--no-doc"]);
        output(run.args(LEFT_OUT.map(|pattern| format!("--coverage-exclude={pattern}"))))?;

        let theirs = read(&directory.join("target/theirs.info"))?;
        let ours = read(&directory.join("target/ztrial/lcov.info"))?;
        let label = format!("{} {}", published.name, published.version);
        println!("{label:<26}{:>6}{:>18}{:>14}", ours.len(), totals(&theirs), totals(&ours));
        for file in ours.keys().filter(|file| theirs.get(*file) != ours.get(*file)) {
            println!("    {file} differs");
        }
        if ours != theirs || ours.is_empty() {
            disagreeing.push(published.name);
        }
    }
    ensure!(disagreeing.is_empty(), "the counts differ on {}", disagreeing.join(", "));
    println!("\nEach file has the same totals, and each line the same count.");
    Ok(())
}

fn read(lcov: &Path) -> Result<BTreeMap<String, Counts>> {
    let mut files = BTreeMap::new();
    let (mut path, mut counts) = (String::new(), Counts::default());
    for line in fs::read_to_string(lcov)?.lines() {
        match line.split_once(':').unwrap_or((line, "")) {
            ("SF", value) => path = value.to_owned(),
            ("LH", value) => counts.covered = value.parse()?,
            ("LF", value) => counts.total = value.parse()?,
            ("DA", value) => {
                let (number, hits) = value.split_once(',').unwrap_or_default();
                counts.hits.insert(number.parse()?, hits.parse()?);
            }
            ("end_of_record", _) => drop(files.insert(path.clone(), std::mem::take(&mut counts))),
            _ => {}
        }
    }
    Ok(files)
}

fn totals(files: &BTreeMap<String, Counts>) -> String {
    let covered: u64 = files.values().map(|counts| counts.covered).sum();
    format!("{covered}/{}", files.values().map(|counts| counts.total).sum::<u64>())
}

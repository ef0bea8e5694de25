//! `ztrial run --cache`: what it saves when little has changed, and what it costs when all has.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use ztrial_schema::Document;

use super::Setting;
use super::doctests::{ITERTOOLS, fetch};
use super::runner::{peer, ztrial};
use super::timing::{at_least, at_most, medians, take_turns, time};
use crate::published::forget_bundles;
use crate::shell::output;

const FILES_TO_OPEN: usize = 100_000;
/// A run of a tenth of a second varies more than a long one, and costs less to repeat.
const ROUNDS_OF_QUICK_RUNS: u32 = 5;

pub(super) fn cache(setting: &Setting) -> Result<()> {
    let itertools = &fetch(setting, ITERTOOLS)?;
    unchanged(setting, itertools)?;
    edited_leaf(setting)?;
    let cost = first_run(setting, itertools, "", setting.rounds)?;
    at_most("--cache / --no-cache", cost, 1.10);
    let cost = first_run(setting, "many", "--tests", setting.rounds * ROUNDS_OF_QUICK_RUNS)?;
    at_most("--cache / --no-cache", cost, 1.25);
    many_files(setting)
}

fn unchanged(setting: &Setting, workload: &str) -> Result<()> {
    let cached = || ("ztrial run --cache", cached(setting, workload, ""));
    println!("\n{workload}: unchanged, medians of {} runs", setting.rounds);
    let peers_run = ("cargo test", peer(setting, workload, "cargo test"));
    let [ours, cargo] = medians(setting.rounds, [cached(), peers_run])?;
    at_least("cargo test / ztrial", cargo / ours, 100.0);

    let rounds = setting.rounds * ROUNDS_OF_QUICK_RUNS;
    println!("\n{workload}: unchanged, medians of {rounds} runs");
    let check = ("cargo test --no-run", peer(setting, workload, "cargo test --no-run"));
    let [ours, cargo] = medians(rounds, [cached(), check])?;
    at_most("ztrial / cargo test --no-run", ours / cargo, 1.5);
    Ok(())
}

fn edited_leaf(setting: &Setting) -> Result<()> {
    println!("\nwide: 20 crates, after an edit to `leaf`");
    output(&mut cached(setting, "wide", ""))?;
    // A number that no earlier run has had.
    let number = SystemTime::UNIX_EPOCH.elapsed()?.as_millis();
    let source = setting.directory.join("wide/leaf/src/lib.rs");
    fs::write(&source, fs::read_to_string(&source)?.replace("+ 1 }", &format!("+ {number} }}")))?;

    let results = output(&mut cached(setting, "wide", "--reporter json"))?;
    let document = Document::from_json(results.as_bytes())?;
    let ran = document.results().iter().filter(|row| !row.is_cached());
    let suites = Vec::from_iter(ran.filter_map(|row| row.suite()).collect::<BTreeSet<_>>());
    println!(
        "  {} of {} suites ran: {}",
        suites.len(),
        document.results().len(),
        suites.join(", ")
    );
    let linking =
        ["leaf", "uses_leaf"].map(|it| [it.into(), format!("{it}::doc"), format!("{it}::outside")]);
    ensure!(suites == linking.concat(), "those are not the suites that link `leaf`");
    Ok(())
}

/// The time with nothing kept, over that without the cache.
fn first_run(setting: &Setting, workload: &str, flags: &str, rounds: u32) -> Result<f64> {
    println!("\n{workload}: nothing kept, medians of {rounds} runs");
    let contenders = [
        ("ztrial run --cache", cached(setting, workload, flags)),
        ("ztrial run --no-cache", ztrial(setting, workload, &format!("--no-cache {flags}"))),
    ];
    let [traced, plain] = take_turns(rounds, contenders, |command| {
        let directory = command.get_current_dir().context("the command has no directory")?;
        forget_bundles(directory)?;
        let kept = directory.join("target/ztrial/cache");
        if kept.exists() {
            fs::remove_dir_all(kept)?;
        }
        time(command, 0)
    })?;
    Ok(traced / plain)
}

fn many_files(setting: &Setting) -> Result<()> {
    let data = setting.directory.join("opener/data");
    fs::create_dir_all(&data)?;
    for number in fs::read_dir(&data)?.count()..FILES_TO_OPEN {
        fs::write(data.join(format!("{number}.txt")), number.to_string())?;
    }
    let cost = first_run(setting, "opener", "--tests", setting.rounds)?;
    println!("  {:<34}{cost:>9.2}", "--cache / --no-cache");

    println!("\nopener: unchanged, medians of {} runs", setting.rounds);
    let contenders = [
        ("ztrial run --cache", cached(setting, "opener", "--tests")),
        ("ztrial run --no-cache", ztrial(setting, "opener", "--no-cache --tests")),
    ];
    let [reused, plain] = medians(setting.rounds, contenders)?;
    println!("  {:<34}{:>9.2}", "--cache / --no-cache", reused / plain);
    Ok(())
}

fn cached(setting: &Setting, workload: &str, flags: &str) -> Command {
    let mut command = ztrial(setting, workload, &format!("--cache {flags}"));
    command.env_remove("ZTRIAL_CACHE_DIR");
    command
}

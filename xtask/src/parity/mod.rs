//! Compares ztrial's verdicts with those of `cargo test`, on published crates.

mod coverage;
mod crates;
mod reuse;
mod unpacked;
mod verdicts;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use ztrial_schema::Document;

use self::crates::{CRATES, Published};
use self::reuse::Reuse;
use self::unpacked::Unpacked;
use self::verdicts::Verdicts;
use crate::published::{download, forget_bundles, in_crate};
use crate::shell::{command, metadata, output, run};

#[derive(Args)]
pub(crate) struct Parity {
    /// Which crates to compare on [default: all]
    only: Vec<String>,
    /// Compare line counts with those of cargo-llvm-cov instead [default: on five crates]
    #[arg(long)]
    coverage: bool,
    /// Use this `ztrial`, and not a release build of the checkout
    #[arg(long, value_name = "PROGRAM")]
    ztrial: Option<PathBuf>,
}

/// What both runners made of one crate.
struct Comparison {
    tests: usize,
    failed: usize,
    differences: Vec<String>,
    cargo_time: Duration,
    ztrial_time: Duration,
    reuse: Reuse,
}

impl Parity {
    pub(crate) fn run(self) -> Result<()> {
        let chosen = self.chosen_crates()?;
        let target = PathBuf::from(metadata()?.target_directory);
        let ztrial = match &self.ztrial {
            Some(program) => program.canonicalize().context("cannot find --ztrial")?,
            None => {
                run(&mut command("cargo build --locked --release -p ztrial-cli"))?;
                target.join("release/ztrial")
            }
        };
        if self.coverage {
            return coverage::compare_all(&chosen, &target.join("parity"), &ztrial);
        }

        println!(
            "{:<26}{:>6}{:>8}{:>10}{:>10}{:>7}",
            "Crate", "Tests", "Failed", "Cargo", "ztrial", "Ratio"
        );
        let mut ratios = Vec::new();
        let (mut tests, mut passed, mut cached) = (0, 0, 0);
        let mut disagreeing = Vec::new();
        for published in &chosen {
            let label = format!("{} {}", published.name, published.version);
            let directory = download(published.name, published.version, &target.join("parity"));
            match directory.and_then(|directory| compare(&directory, &ztrial)) {
                Ok(comparison) => {
                    comparison.print(&label, published.kind);
                    ratios.push(comparison.ratio());
                    tests += comparison.tests;
                    passed += comparison.reuse.passed;
                    cached += comparison.reuse.cached;
                    if !comparison.agrees() {
                        disagreeing.push(published.name);
                    }
                }
                Err(error) => {
                    println!("{label:<26}could not be compared: {error:#}");
                    disagreeing.push(published.name);
                }
            }
        }
        ensure!(disagreeing.is_empty(), "there is no parity on {}", disagreeing.join(", "));
        ratios.sort_by(f64::total_cmp);
        let median = ratios[ratios.len() / 2];
        println!("\nNo difference in {tests} tests of {} crates.", chosen.len());
        println!("The median of ztrial's time over Cargo's is {median:.2}.");
        let share = 100.0 * cached as f64 / passed as f64;
        println!("Under --cache, a second run reuses {cached} of {passed} passes ({share:.1}%).");
        Ok(())
    }

    fn chosen_crates(&self) -> Result<Vec<&'static Published>> {
        if self.only.is_empty() {
            let is_chosen = |it: &&Published| !self.coverage || coverage::USUAL.contains(&it.name);
            return Ok(CRATES.iter().filter(is_chosen).collect());
        }
        let find = |name: &String| {
            CRATES.iter().find(|published| published.name == name).with_context(|| {
                let names: Vec<&str> = CRATES.iter().map(|published| published.name).collect();
                format!("`{name}` is not one of the crates: {}", names.join(", "))
            })
        };
        self.only.iter().map(find).collect()
    }
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.ztrial_time.div_duration_f64(self.cargo_time)
    }

    fn agrees(&self) -> bool {
        self.differences.is_empty() && self.reuse.differences.is_empty()
    }

    fn print(&self, label: &str, kind: &str) {
        println!(
            "{label:<26}{:>6}{:>8}{:>8.2} s{:>8.2} s{:>7.2}  {kind}",
            self.tests,
            self.failed,
            self.cargo_time.as_secs_f64(),
            self.ztrial_time.as_secs_f64(),
            self.ratio()
        );
        for difference in &self.differences {
            println!("    {difference}");
        }
        self.reuse.print();
    }
}

fn compare(directory: &Path, ztrial: &Path) -> Result<Comparison> {
    output(&mut in_crate(directory, "cargo test --no-run"))?;
    // Tests that run Cargo, as trybuild's do, would charge their first build to the first runner.
    let warm = directory.join("target/warm");
    if !warm.exists() {
        in_crate(directory, "cargo test --tests --no-fail-fast").output()?;
        fs::write(warm, "")?;
    }

    let started = Instant::now();
    let printed = both_streams(in_crate(directory, "cargo test --no-fail-fast --color never"))?;
    let cargo_time = started.elapsed();
    fs::write(directory.join("target/cargo.log"), &printed)?;

    forget_bundles(directory)?;
    let started = Instant::now();
    let mut run_ztrial = in_crate(directory, "env");
    let results = run_ztrial.arg(ztrial).args(["run", "--reporter", "json"]).output()?;
    let ztrial_time = started.elapsed();
    fs::write(directory.join("target/ztrial.log"), &results.stderr)?;

    let cargos = Verdicts::of_cargo(&printed, &Unpacked::open(directory)?)?;
    let document = Document::from_json(&results.stdout)
        .with_context(|| String::from_utf8_lossy(&results.stderr).into_owned())?;
    Ok(Comparison {
        tests: cargos.count(),
        failed: cargos.count_failed(),
        differences: cargos.differences(&Verdicts::of_ztrial(&document)),
        cargo_time,
        ztrial_time,
        reuse: Reuse::measure(directory, ztrial, &cargos)?,
    })
}

/// What `command` prints on stdout and stderr, in the order in which it does.
fn both_streams(mut command: Command) -> Result<String> {
    let (mut reader, writer) = std::io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // The command holds the pipe open.
    drop(command);
    let mut printed = Vec::new();
    reader.read_to_end(&mut printed)?;
    child.wait()?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

//! The workspace's checks, benchmarks and generated files.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

mod bench;
mod crate_rule;
mod generate;
mod installation;
mod module_rule;
mod parity;
mod programs;
mod published;
mod recipes;
mod shell;
mod targets;
mod verify;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check format, lints, docs and crate boundaries, and run the tests
    Verify(verify::Verify),
    /// Time ztrial beside its peers
    Bench(bench::Bench),
    /// Compare each test's verdict with that of `cargo test`, on published crates
    Parity(parity::Parity),
    /// Rewrite the JSON Schemas, the command reference and the dependency counts
    Generate,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Verify(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::Parity(task) => task.run(),
        Task::Generate => generate::write(&shell::metadata()?),
    }
}

//! The workspace's checks, benchmarks, generated files and release archives.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is a command")]

mod bench;
mod crate_rule;
mod dist;
mod generate;
mod installation;
mod module_rule;
mod parity;
mod programs;
mod published;
mod recipes;
mod released;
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
    /// Make the archive that users download, and try it on a new project
    Dist(dist::Dist),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Verify(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::Parity(task) => task.run(),
        Task::Dist(task) => task.run(),
        Task::Generate => generate::write(&shell::metadata()?),
    }
}

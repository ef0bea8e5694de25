//! The command line: parses it, and calls a subcommand.

mod archive;
mod cache;
#[cfg(feature = "contract")]
mod contract;
mod coverage;
mod delivery;
mod describe;
mod exit;
#[cfg(feature = "experiment")]
mod experiment;
mod exporting;
#[cfg(feature = "fake")]
mod fake;
mod fitting;
mod github;
mod import;
mod list;
mod measuring;
mod report;
mod reporting;
mod run;
#[cfg(any(feature = "contract", feature = "experiment"))]
mod runtime;
mod sharing;
mod stdout;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::exit::Refusal;
use crate::logging;

#[derive(Parser)]
#[command(
    name = "ztrial",
    bin_name = "ztrial",
    version,
    no_binary_name = true,
    args_override_self = true
)]
#[command(about = "Runs a Cargo project's tests. A green run means that they ran and passed.")]
#[command(after_help = "Without a command, `ztrial ...` means `ztrial run ...`.\n\n\
    Exit status: 0 green, 1 a test failed, 2 the tests could not run, 130 interrupted.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build and run the tests
    Run(Box<run::RunCommand>),
    /// Build the tests and print their names
    List(Box<list::ListCommand>),
    /// Build the tests, and put them into one file that runs without Rust
    Archive(Box<archive::ArchiveCommand>),
    /// Convert another test runner's configuration
    #[command(subcommand)]
    Import(import::ImportCommand),
    /// Explain or empty the results that --cache keeps
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Convert saved results to other formats, and merge several into one
    Report(report::ReportCommand),
    /// Summarise the coverage files of Node.js or llvm-cov
    Coverage(coverage::CoverageCommand),
    /// Serve a scripted HTTP fake until interrupted, and then check it
    #[cfg(feature = "fake")]
    Fake(fake::FakeCommand),
    /// Sweep every endpoint of a service, or every tool of an MCP server
    #[cfg(feature = "contract")]
    #[command(subcommand)]
    Contract(contract::ContractCommand),
    /// Check a catalog of experiments, or assign subjects to variants
    #[cfg(feature = "experiment")]
    #[command(subcommand)]
    Experiment(experiment::ExperimentCommand),
    /// Print a shell's completion script
    Completions(describe::CompletionsCommand),
    /// Write the man pages into a directory
    Man(describe::ManCommand),
    /// Print the JSON Schema of the configuration, or of the results document
    Schema(describe::SchemaCommand),
}

/// Runs the `ztrial` command with `args`, which do not include the program's name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    ztrial_engine::serve_as_helper();
    logging::start();
    let mut args: Vec<OsString> = args.into_iter().collect();
    let is_own = |first: &OsString| {
        ["help", "-h", "--help", "-V", "--version"].iter().any(|word| first == word)
            || Cli::command().find_subcommand(first).is_some()
    };
    if !args.first().is_some_and(is_own) || starts_with_a_filter(&args) {
        args.insert(0, "run".into());
    }
    let exit = Cli::try_parse_from(args).map_err(Refusal::from).and_then(|cli| match cli.command {
        Command::Run(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Archive(command) => command.execute(),
        Command::Import(command) => command.execute(),
        Command::Cache(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Coverage(command) => command.execute(),
        Command::Completions(command) => command.execute(Cli::command()),
        Command::Man(command) => command.execute(Cli::command()),
        Command::Schema(command) => command.execute(),
        #[cfg(feature = "fake")]
        Command::Fake(command) => command.execute(),
        #[cfg(feature = "contract")]
        Command::Contract(command) => command.execute(),
        #[cfg(feature = "experiment")]
        Command::Experiment(command) => command.execute(),
    });
    ExitCode::from(exit.unwrap_or_else(Refusal::explain) as u8)
}

/// Some commands' names are also filters of a run. They are commands only with what must follow them.
fn starts_with_a_filter(args: &[OsString]) -> bool {
    let words: Vec<&str> = args.iter().map(|arg| arg.to_str().unwrap_or_default()).collect();
    match words.as_slice() {
        [_, "-h" | "--help", ..] => false,
        ["cache", "explain" | "clean" | "help", ..] | ["import", "nextest" | "help", ..] => false,
        ["archive", flags @ ..] => !flags.iter().any(|flag| flag.starts_with("--archive-file")),
        ["man", flags @ ..] => !flags.iter().any(|flag| flag.starts_with("--dir")),
        ["cache" | "import", ..] => true,
        _ => false,
    }
}

//! The command line: parses it, calls a subcommand, and chooses the exit status.

#[cfg(feature = "contract")]
mod contract;
mod coverage;
mod describe;
#[cfg(feature = "experiment")]
mod experiment;
mod exporting;
#[cfg(feature = "fake")]
mod fake;
mod fitting;
mod github;
mod list;
mod report;
mod reporting;
mod run;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ztrial_schema::Counts;

use crate::error::{Fault, with_causes};
use crate::{cargo, terminal};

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
    /// Print the JSON Schema of the configuration, or of the results document
    Schema(describe::SchemaCommand),
}

/// How the command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Green = 0,
    Failed = 1,
    /// Something kept the tests from giving an answer.
    Trouble = 2,
    Interrupted = 130,
}

impl From<Counts> for Exit {
    fn from(counts: Counts) -> Self {
        match counts {
            Counts { failed: 1.., .. } => Self::Failed,
            Counts { unavailable: 1.., .. } => Self::Trouble,
            _ => Self::Green,
        }
    }
}

/// Runs the `ztrial` command with `args`, which do not include the program's name.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    if let Some(code) = cargo::serve_cargo() {
        return code;
    }
    let mut args: Vec<OsString> = args.into_iter().collect();
    let is_own = |first: &OsString| {
        ["help", "-h", "--help", "-V", "--version"].iter().any(|word| first == word)
            || Cli::command().find_subcommand(first).is_some()
    };
    if !args.first().is_some_and(is_own) {
        args.insert(0, "run".into());
    }
    let exit = Cli::try_parse_from(args).map_err(Refusal::from).and_then(|cli| match cli.command {
        Command::Run(command) => command.execute(),
        Command::List(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Coverage(command) => command.execute(),
        Command::Completions(command) => command.execute(),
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

/// For the commands whose crates are asynchronous.
#[cfg(any(feature = "contract", feature = "experiment"))]
fn runtime() -> Result<tokio::runtime::Runtime, Fault> {
    use crate::error::Doing;
    tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")
}

/// Why a command did not do its job.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Refusal {
    Flags(#[from] clap::Error),
    Fault(#[from] Fault),
}

impl Refusal {
    fn explain(self) -> Exit {
        match self {
            Self::Flags(error) => {
                let _ = error.print();
                if error.use_stderr() { Exit::Trouble } else { Exit::Green }
            }
            Self::Fault(fault) => {
                terminal::error(&with_causes(&fault));
                if matches!(fault, Fault::Interrupted) { Exit::Interrupted } else { Exit::Trouble }
            }
        }
    }
}

//! `ztrial contract mcp`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use clap::{Args, value_parser};
use ztrial_contract::mcp::{Fixtures, Manifest, Matrix, Server};

use super::output::Output;
use crate::command::exit::Exit;
use crate::error::Fault;
use crate::input::parse_file;

const MAX_MEBIBYTES: u64 = 64;

#[derive(Args)]
pub(in crate::command) struct McpCommand {
    /// Inputs and expectations, keyed tool:NAME, prompt:NAME or resource:URI
    #[arg(long, value_name = "FILE")]
    fixtures: PathBuf,

    /// The server's name, version, state and status route
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// How long the handshake and each request may take
    #[arg(long, value_name = "MS", default_value_t = Matrix::DEFAULT_TIMEOUT.as_millis() as u64, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,

    /// The server, which speaks on stdin and stdout
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    output: Output,
}

impl McpCommand {
    pub(super) fn execute(self) -> Result<Exit, Fault> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        log::debug!("to serve the checks, as often as they need: {command:?}");
        let mut matrix = Matrix::new(
            Server::command(command),
            parse_file(&self.fixtures, MAX_MEBIBYTES, Fixtures::parse)?,
        )
        .timeout(Duration::from_millis(self.timeout));
        if let Some(path) = &self.manifest {
            matrix = matrix.manifest(parse_file(path, MAX_MEBIBYTES, Manifest::parse)?);
        }
        self.output.present(async |audience| {
            Ok(matrix.on_progress(audience.observer()).until(audience.interrupt()).run().await)
        })
    }
}

//! `ztrial contract mcp`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};
use ztrial_contract::mcp::{Fixtures, Manifest, Matrix, ProtocolVersion, Server};

use super::output::Output;
use super::request::{refused_url, split_headers};
use crate::command::exit::Exit;
use crate::error::Fault;
use crate::input::parse_file;

const MAX_MEBIBYTES: u64 = 64;

#[derive(Args)]
#[command(group(ArgGroup::new("server").required(true).args(["url", "command"])))]
pub(in crate::command) struct McpCommand {
    /// Inputs and expectations, keyed tool:NAME, prompt:NAME, resource:URI or template:URI
    #[arg(long, value_name = "FILE")]
    fixtures: PathBuf,

    /// The server's name, version, state and status route
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,

    /// A server that speaks Streamable HTTP, in place of COMMAND
    #[arg(long, value_name = "URL")]
    url: Option<String>,

    /// Send this header to --url
    #[arg(short = 'H', long = "header", value_name = "K: V", conflicts_with = "command")]
    headers: Vec<String>,

    /// Accept a host that is not loopback
    #[arg(long, conflicts_with = "command")]
    allow_remote: bool,

    /// Speak only this version of MCP, such as 2026-07-28
    #[arg(long, value_name = "DATE")]
    protocol_version: Option<ProtocolVersion>,

    /// Check only the routes whose name holds this text
    #[arg(long = "match", value_name = "TEXT")]
    matching: Vec<String>,

    /// Fail a result with a wrong `format`, which is otherwise a note
    #[arg(long)]
    check_formats: bool,

    /// How long the handshake and each request may take
    #[arg(long, value_name = "MS", default_value_t = Matrix::DEFAULT_TIMEOUT.as_millis() as u64, value_parser = value_parser!(u64).range(1..))]
    timeout: u64,

    /// The server, which speaks on stdin and stdout
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    output: Output,
}

impl McpCommand {
    pub(super) fn execute(self) -> Result<Exit, Fault> {
        let server =
            self.protocol_version.into_iter().fold(self.server()?, Server::protocol_version);
        let fixtures = parse_file(&self.fixtures, MAX_MEBIBYTES, Fixtures::parse)?;
        let mut matrix = Matrix::new(server, fixtures)
            .timeout(Duration::from_millis(self.timeout))
            .check_formats(self.check_formats);
        matrix = self.matching.iter().fold(matrix, |matrix, text| matrix.matching(text));
        if let Some(path) = &self.manifest {
            matrix = matrix.manifest(parse_file(path, MAX_MEBIBYTES, Manifest::parse)?);
        }
        self.output.present(async |audience| {
            Ok(matrix.on_progress(audience.observer()).until(audience.interrupt()).run().await)
        })
    }

    fn server(&self) -> Result<Server, Fault> {
        let Some(url) = &self.url else {
            let mut command = Command::new(&self.command[0]);
            command.args(&self.command[1..]);
            log::debug!("to serve the checks, as often as they need: {command:?}");
            return Ok(Server::command(command));
        };
        let server = if self.allow_remote { Server::remote(url) } else { Server::url(url) };
        let server = server.map_err(|error| refused_url("--url", &error))?;
        let mut headers = split_headers(&self.headers)?.into_iter();
        Ok(headers.try_fold(server, |server, (name, value)| server.header(name, value))?)
    }
}

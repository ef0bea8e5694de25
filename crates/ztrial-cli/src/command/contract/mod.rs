//! `ztrial contract`.

mod http;
mod mcp;
mod output;
mod request;

use clap::Subcommand;

use super::exit::{Exit, Refusal};

#[derive(Subcommand)]
pub(super) enum ContractCommand {
    /// Check every endpoint of an HTTP service
    Http(Box<http::HttpCommand>),
    /// Check every tool, prompt and resource of an MCP server
    Mcp(Box<mcp::McpCommand>),
}

impl ContractCommand {
    pub(super) fn execute(self) -> Result<Exit, Refusal> {
        Ok(match self {
            Self::Http(command) => command.execute()?,
            Self::Mcp(command) => command.execute()?,
        })
    }
}

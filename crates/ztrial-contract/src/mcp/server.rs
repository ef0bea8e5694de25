//! How to start or reach a server.

use std::fmt;
use std::io;

use futures_util::FutureExt;
use tokio::io::DuplexStream;

use super::connection::{Connection, Transport};
use super::http::{Address, Http};
use super::pipe::Pipe;
use super::process::Launcher;
use super::version::ProtocolVersion;
use crate::error::Error;
use crate::verdict::Proof;
use crate::web::{Headers, Target};

/// The messages that may wait to be looked at.
const BACKLOG: usize = 64;

/// How to start or reach an MCP server. The matrix starts one again to check that its state lasts.
pub struct Server {
    way: Way,
    pub(super) headers: Headers,
    pub(super) version: Option<ProtocolVersion>,
}

enum Way {
    Launched(Launcher),
    At(Box<Address>),
}

impl Server {
    /// A program that speaks on stdin and stdout. On Unix its whole process group ends with it.
    pub fn command(command: std::process::Command) -> Self {
        Self::new(Way::Launched(Launcher::command(command)))
    }

    /// A server in this process. `serve` speaks on the stream that it is given until that closes.
    pub fn in_memory<F>(mut serve: impl FnMut(DuplexStream) -> F + Send + 'static) -> Self
    where
        F: Future + Send + 'static,
    {
        let serve = Box::new(move |stream| serve(stream).map(drop).boxed());
        Self::new(Way::Launched(Launcher::InMemory(serve)))
    }

    /// A server that speaks Streamable HTTP on loopback, such as `http://127.0.0.1:3000/mcp`. Any other
    /// host is refused.
    pub fn url(url: &str) -> Result<Self, Error> {
        Self::at(&Target::url(url)?)
    }

    /// The same on any host. The calls are real: use it only on a server of your own.
    pub fn remote(url: &str) -> Result<Self, Error> {
        Self::at(&Target::remote(url)?)
    }

    /// Sends a header with each HTTP request. Failures mask its value.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self, Error> {
        let Way::At(address) = &mut self.way else {
            return Err(Error::Setting("only a server at a URL takes headers".into()));
        };
        self.headers.add(name, value)?;
        address.headers = self.headers.all();
        Ok(self)
    }

    /// Speaks only this version. By default the client offers 2025-11-25 and takes any earlier one,
    /// and tries 2026-07-28 if the server refuses that handshake.
    #[must_use]
    pub fn protocol_version(self, version: ProtocolVersion) -> Self {
        Self { version: Some(version), ..self }
    }

    /// What a matrix on this server proves.
    pub fn proof(&self) -> Proof {
        match self.way {
            Way::Launched(Launcher::Command(_)) => Proof::SpawnedProcess,
            Way::Launched(Launcher::InMemory(_)) => Proof::InMemory,
            Way::At(_) => Proof::Network,
        }
    }

    pub(super) fn connect(&mut self) -> io::Result<Connection> {
        let (sender, incoming) = tokio::sync::mpsc::channel(BACKLOG);
        let transport = match &mut self.way {
            Way::Launched(launcher) => {
                let (instance, reader, writer) = launcher.start()?;
                Transport::Pipe(Pipe::new(instance, reader, writer, sender).into())
            }
            Way::At(address) => Transport::Http(Http::new((**address).clone(), sender).into()),
        };
        Ok(Connection::new(transport, incoming))
    }

    fn new(way: Way) -> Self {
        Self { way, headers: Headers::default(), version: None }
    }

    fn at(target: &Target) -> Result<Self, Error> {
        let client =
            target.client().ok_or_else(|| Error::Setting("the target has no URL".into()))?;
        let address = Address { client, url: target.location(), headers: http::HeaderMap::new() };
        Ok(Self::new(Way::At(address.into())))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Server").field(&self.proof()).finish()
    }
}

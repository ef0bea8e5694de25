//! The transport on loopback.

mod connection;
mod port;
mod socket;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "websocket")]
mod websocket;
mod wire;

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::runtime::Handle;

use self::port::Port;
use self::socket::Socket;
#[cfg(feature = "tls")]
pub use self::tls::TlsServer;
use crate::engine::Engine;
use crate::{Error, ErrorCode};

/// Where a fake listens. It is only an address: the fake owns the port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    address: SocketAddr,
    base_url: Arc<str>,
}

impl Server {
    /// Such as `http://127.0.0.1:40123`.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// The base URL, and then `path`.
    pub fn url(&self, path: &str) -> String {
        [self.base_url(), if path.starts_with('/') { "" } else { "/" }, path].concat()
    }

    /// As [`Server::url`], with `ws` or `wss` for its scheme.
    pub fn websocket_url(&self, path: &str) -> String {
        self.url(path).replacen("http", "ws", 1)
    }

    /// The socket's address.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    fn ensure_port(&self, port: u16) -> Result<(), Error> {
        if port != 0 && port != self.address.port() {
            let detail = format!("it already listens on {}", self.address);
            return Err(ErrorCode::ListenFailed.because(detail));
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Servers {
    plain: Option<Server>,
    #[cfg(feature = "tls")]
    tls: Option<TlsServer>,
}

impl Servers {
    pub(crate) fn plain(&mut self, engine: &Arc<Engine>, port: u16) -> Result<Server, Error> {
        engine.ensure_open()?;
        let server = match &self.plain {
            Some(server) => server,
            None => {
                let serve = |engine, stream| connection::serve(engine, stream, None);
                self.plain.insert(listen(engine, "http", port, serve)?)
            }
        };
        server.ensure_port(port).map(|()| server.clone())
    }

    #[cfg(feature = "tls")]
    pub(crate) fn tls(&mut self, engine: &Arc<Engine>, port: u16) -> Result<TlsServer, Error> {
        engine.ensure_open()?;
        let server = match &self.tls {
            Some(server) => server,
            None => self.tls.insert(tls::listen(engine, port)?),
        };
        server.ensure_port(port).map(|()| server.clone())
    }

    pub(crate) fn any(&self) -> bool {
        #[cfg(feature = "tls")]
        if self.tls.is_some() {
            return true;
        }
        self.plain.is_some()
    }
}

fn listen<F: Future<Output = ()> + Send + 'static>(
    engine: &Arc<Engine>,
    scheme: &str,
    number: u16,
    serve: impl Fn(Arc<Engine>, Socket) -> F + Send + Sync + 'static,
) -> Result<Server, Error> {
    let failed = |error| {
        let detail = format!("cannot listen on 127.0.0.1:{number}");
        ErrorCode::ListenFailed.because(detail).caused_by(error)
    };
    let port = Port::take(number).map_err(failed)?;
    let (address, own) = (port.address, engine.clone());
    port.hand_to(&engine.tasks, move |stream| {
        let Some(counted) = CountedSocket::admit(&own) else { return };
        let serving = serve(own.clone(), Socket::new(stream));
        own.tasks.spawn(&Handle::current(), async move {
            serving.await;
            drop(counted);
        });
    });
    if engine.closes_at().is_some() {
        engine.close_when(std::future::pending()).map_err(failed)?;
    }
    Ok(Server {
        address,
        base_url: [scheme, "://127.0.0.1:", &address.port().to_string()].concat().into(),
    })
}

struct CountedSocket(Arc<Engine>);

impl CountedSocket {
    fn admit(engine: &Arc<Engine>) -> Option<Self> {
        let mut ledger = engine.ledger();
        if ledger.sockets >= engine.limits().concurrent {
            let limit = engine.limits().too_many_open("connections");
            ledger.record_limit(&limit, "a connection", engine.limits());
            return None;
        }
        ledger.sockets += 1;
        Some(Self(engine.clone()))
    }
}

impl Drop for CountedSocket {
    fn drop(&mut self) {
        self.0.ledger().sockets -= 1;
    }
}

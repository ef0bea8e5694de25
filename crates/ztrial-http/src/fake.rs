//! The owner of a running script.

use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Request, Response};
use ztrial_schema::{BoxError, Cleanup, Scope};

use crate::engine::Engine;
use crate::server::Servers;
use crate::{
    Body, Call, Client, Diagnostics, Error, ErrorCode, Inputs, Route, Script, Server, lock,
};

/// A running script.
///
/// Dropping it closes it, and panics if the script was not followed, unless a check has already
/// said so. On a thread that is panicking, it prints that failure instead.
#[must_use = "a fake closes when it is dropped"]
pub struct Fake {
    pub(crate) engine: Arc<Engine>,
    servers: Mutex<Servers>,
    /// A scope closes and checks it.
    is_scoped: bool,
}

impl Fake {
    /// Starts a fake from a [`Script`], a [`Route`] or an array of routes.
    ///
    /// # Errors
    /// As [`Script::start`].
    pub fn start(script: impl Into<Script>) -> Result<Self, Error> {
        script.into().start()
    }

    pub(crate) fn from_script(
        Script { routes, settings, close_when }: Script,
    ) -> Result<Self, Error> {
        settings.validate().map_err(|(setting, cause)| {
            ErrorCode::InvalidScript.because(format!("`Script::{}`: {cause}", setting.method))
        })?;
        let engine = Engine::new(settings);
        for route in routes {
            engine.ledger().add_route(route, engine.limits())?;
        }
        if let Some(signal) = close_when {
            engine.close_when(signal).map_err(|error| {
                ErrorCode::ListenFailed.because("the I/O thread did not start").caused_by(error)
            })?;
        }
        Ok(Self { engine, servers: Mutex::default(), is_scoped: false })
    }

    pub(crate) fn hand_to(mut self, scope: &(impl Scope + ?Sized)) -> Result<Self, Error> {
        self.is_scoped = true;
        let engine = self.engine.clone();
        if scope.register(Cleanup::sync(move || Ok(settle(&engine)?))).is_err() {
            self.close();
            return Err(ErrorCode::FixtureClosed.because("its scope has already ended"));
        }
        Ok(self)
    }

    /// Adds a route, such as one whose reply holds the server's URL.
    ///
    /// # Errors
    /// The route is invalid, or the fake is closed.
    pub fn add(&self, route: Route) -> Result<(), Error> {
        self.engine.ensure_open()?;
        self.engine.ledger().add_route(route, self.engine.limits())
    }

    /// A transport in process, for the code under test.
    pub fn client(&self) -> Client {
        Client(self.engine.clone())
    }

    /// [`Client::fetch`].
    ///
    /// # Errors
    /// The same.
    pub fn fetch<B>(
        &self,
        request: Request<B>,
    ) -> impl Future<Output = Result<Response<Body>, Error>> + use<B>
    where
        B: http_body::Body<Error: Into<BoxError>>,
    {
        self.client().fetch(request)
    }

    /// [`Client::get`].
    ///
    /// # Errors
    /// The same.
    pub fn get(&self, uri: &str) -> impl Future<Output = Result<Response<Body>, Error>> + use<> {
        self.client().get(uri)
    }

    /// Serves HTTP/1.1 and HTTP/2 on a free port of 127.0.0.1. It needs no runtime, and a second
    /// call gives the same server.
    ///
    /// # Errors
    /// The fake is closed, or the system gives no port.
    pub fn listen(&self) -> Result<Server, Error> {
        self.listen_on(0)
    }

    /// [`Fake::listen`] on this port, where 0 is any.
    ///
    /// # Errors
    /// The same, or the fake already listens on another port.
    pub fn listen_on(&self, port: u16) -> Result<Server, Error> {
        lock(&self.servers).plain(&self.engine, port)
    }

    /// Serves HTTPS on a free port, under a certificate authority that only this fake has.
    ///
    /// # Errors
    /// As [`Fake::listen`].
    #[cfg(feature = "tls")]
    pub fn listen_tls(&self) -> Result<crate::TlsServer, Error> {
        self.listen_tls_on(0)
    }

    /// [`Fake::listen_tls`] on this port, where 0 is any.
    ///
    /// # Errors
    /// As [`Fake::listen_on`].
    #[cfg(feature = "tls")]
    pub fn listen_tls_on(&self, port: u16) -> Result<crate::TlsServer, Error> {
        lock(&self.servers).tls(&self.engine, port)
    }

    /// The calls so far, in order.
    pub fn calls(&self) -> Vec<Call> {
        self.engine.ledger().calls.clone()
    }

    /// The requests so far, handled or not. `Debug` hides their credential headers.
    ///
    /// # Errors
    /// The script did not ask to [capture](Script::capture) them.
    pub fn requests(&self) -> Result<Vec<Request<Bytes>>, Error> {
        if !self.engine.settings.capture {
            return Err(ErrorCode::InvalidScript.because("only `Script::capture` keeps requests"));
        }
        Ok(self.engine.ledger().captured.clone())
    }

    /// Reads the clock, and draws a random value.
    ///
    /// # Errors
    /// The random source has no valid value.
    pub fn inputs(&self) -> Result<Inputs, Error> {
        self.engine.inputs()
    }

    /// What the fake is doing and has done.
    pub fn diagnostics(&self) -> Diagnostics {
        let closed = self.engine.ensure_open().is_err();
        if closed {
            self.close();
        }
        let listening = !closed && lock(&self.servers).any();
        Diagnostics { closed, listening, ..self.engine.ledger().diagnostics() }
    }

    /// Checks that every request was handled, and that each route had its expected calls.
    ///
    /// # Errors
    /// [`ErrorCode::ExpectationFailed`], with each miss and each wrong count.
    pub fn check(&self) -> Result<(), Error> {
        note_expiry(&self.engine);
        self.engine.ledger().check()
    }

    /// [`Fake::check`], as an assertion.
    ///
    /// # Panics
    /// The check fails.
    #[track_caller]
    pub fn assert_done(&self) {
        if let Err(error) = self.check() {
            panic!("{error}");
        }
    }

    /// Fails the requests in progress, drops every connection and frees the port, all before it
    /// returns. Closing again does nothing.
    pub fn close(&self) {
        self.engine.close();
    }

    /// Resolves when the fake closes, for any reason, with the error that requests now get.
    pub fn closed(&self) -> impl Future<Output = Error> + Send + use<> {
        let engine = self.engine.clone();
        async move {
            engine.ends(None).await;
            engine.closed_error()
        }
    }

    /// Closes the fake, and checks it.
    ///
    /// # Errors
    /// As [`Fake::check`].
    pub fn finish(self) -> Result<(), Error> {
        self.close();
        self.check()
    }
}

fn note_expiry(engine: &Engine) {
    if engine.has_expired() {
        engine.ledger().note(&engine.closed_error());
    }
}

/// Closes the fake, and gives a failure that nobody has been given yet.
fn settle(engine: &Engine) -> Result<(), Error> {
    engine.close();
    note_expiry(engine);
    let mut ledger = engine.ledger();
    ledger.check_if_changed()?;
    ledger.take_notes().iter().for_each(remark);
    Ok(())
}

#[expect(clippy::print_stderr, reason = "libtest shows only this macro's text with a failure")]
fn remark(error: &Error) {
    eprintln!("{error}");
}

impl Drop for Fake {
    fn drop(&mut self) {
        if self.is_scoped {
            return;
        }
        match settle(&self.engine) {
            Ok(()) => {}
            Err(error) if std::thread::panicking() => remark(&error),
            Err(error) => panic!("{error}"),
        }
    }
}

impl fmt::Debug for Fake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fake").field(&self.diagnostics()).finish()
    }
}

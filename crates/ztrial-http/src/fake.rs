//! The owner of a running script.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Request, Response};
use ztrial_schema::{BoxError, Cleanup, Scope, current_scope};

use crate::engine::Engine;
use crate::server::Servers;
use crate::{
    Body, Call, Client, Diagnostics, Error, ErrorCode, FakeServer, Inputs, Route, Script, Server,
    lock,
};

/// A running script.
///
/// Dropping it closes it, and panics if the script was not followed, unless a check has already
/// said so. On a thread that is panicking, it prints that failure instead.
#[must_use = "a fake closes when it is dropped"]
pub struct Fake {
    pub(crate) engine: Arc<Engine>,
    servers: Mutex<Servers>,
    on_drop: OnDrop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OnDrop {
    CheckAndPanic,
    /// The current test gets a failure, if there is such a test.
    CheckAndReport,
    /// A scope closes and checks it.
    StayOpen,
}

impl Fake {
    /// Starts a fake on a free port of 127.0.0.1, from a [`Script`], a [`Route`] or an array of
    /// routes. It has no limits but those that the script sets.
    ///
    /// # Errors
    /// As [`Script::serve`].
    pub fn serve(script: impl Into<Script>) -> Result<FakeServer, Error> {
        script.into().serve()
    }

    /// Serves a routes file, such as one that was recorded.
    ///
    /// # Errors
    /// As [`Script::from_file`] and [`Script::serve`].
    pub fn replay(routes: impl AsRef<Path>) -> Result<FakeServer, Error> {
        Script::from_file(routes)?.serve()
    }

    /// Forwards every request to the origin `url`, and writes the file `routes` as it closes. A
    /// [`Recording`](crate::Recording) has more options.
    ///
    /// # Errors
    /// `url` is no origin, or `routes` cannot be written or holds something else than a recording.
    #[cfg(feature = "record")]
    pub fn record(routes: impl AsRef<Path>, url: &str) -> Result<FakeServer, Error> {
        Script::new().record(crate::Recording::new(routes.as_ref(), url)).serve()
    }

    /// Starts a fake that does not listen yet, and that has the default limits of a [`Script`].
    ///
    /// # Errors
    /// As [`Script::start`].
    pub fn start(script: impl Into<Script>) -> Result<Self, Error> {
        script.into().start()
    }

    pub(crate) fn from_script(
        Script { routes, settings, close_when }: Script,
    ) -> Result<Self, Error> {
        let engine = Engine::new(settings, routes)?;
        if let Some(signal) = close_when {
            engine.close_when(signal).map_err(|error| {
                ErrorCode::ListenFailed.because("the I/O thread did not start").caused_by(error)
            })?;
        }
        Ok(Self { engine, servers: Mutex::default(), on_drop: OnDrop::CheckAndPanic })
    }

    pub(crate) fn reporting_to_the_test(mut self) -> Self {
        self.on_drop = OnDrop::CheckAndReport;
        // A spawned task may hold the fake past the test's end, and then no drop would check it.
        if let Some(test) = current_scope() {
            let engine = Arc::downgrade(&self.engine);
            let _ = test.register_fixture(Cleanup::sync(move || {
                let Some(engine) = engine.upgrade() else { return Ok(()) };
                engine.hear_out();
                Ok(engine.ledger().check_if_changed()?)
            }));
        }
        self
    }

    pub(crate) fn hand_to(mut self, scope: &(impl Scope + ?Sized)) -> Result<Self, Error> {
        self.on_drop = OnDrop::StayOpen;
        let engine = self.engine.clone();
        if scope.register_fixture(Cleanup::sync(move || Ok(settle(&engine)?))).is_err() {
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
        self.engine.add_route(route)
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
            self.engine.release();
        }
        let listening = !closed && lock(&self.servers).any();
        Diagnostics { closed, listening, ..self.engine.ledger().diagnostics() }
    }

    /// Checks that every request was handled, that each route had its expected calls, and that no
    /// client ran into a limit which the script has not set.
    ///
    /// # Errors
    /// [`ErrorCode::ExpectationFailed`], with each miss and each wrong count.
    pub fn check(&self) -> Result<(), Error> {
        self.engine.hear_out();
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
        self.engine.wind_up();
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
    engine.wind_up();
    if !engine.ledger().checked {
        note_expiry(engine);
    }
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
        if self.on_drop == OnDrop::StayOpen {
            return;
        }
        let Err(error) = settle(&self.engine) else { return };
        let is_unwinding = std::thread::panicking();
        // A test that is cut short, by a skip too, owes no calls. It still answers for wrong ones.
        let goes_to_the_test = match is_unwinding {
            true => self.engine.ledger().has_faults(),
            false => self.on_drop == OnDrop::CheckAndReport,
        };
        if goes_to_the_test && report_to_the_test(&error) {
            return;
        }
        match is_unwinding {
            true => remark(&error),
            false => panic!("{error}"),
        }
    }
}

/// Whether there is a test to take the error.
fn report_to_the_test(error: &Error) -> bool {
    let error = error.clone();
    let failure = Cleanup::sync(move || Err(error.into()));
    current_scope().is_some_and(|test| test.register(failure).is_ok())
}

impl fmt::Debug for Fake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fake").field(&self.diagnostics()).finish()
    }
}

//! A fake that is already listening.

use std::net::SocketAddr;
use std::ops::Deref;

use crate::{Error, Fake, Server};

/// A [`Fake`] on loopback, from [`Fake::serve`].
///
/// Dropping it closes and checks it. In a ztrial test a failed check is added to the test's own
/// errors, and so hides none; one that is still held as that test ends is checked then. Elsewhere
/// it panics, as a [`Fake`] does.
#[must_use = "a fake closes when it is dropped"]
#[derive(Debug)]
pub struct FakeServer {
    fake: Fake,
    server: Server,
}

impl FakeServer {
    pub(crate) fn new(fake: Fake) -> Result<Self, Error> {
        match fake.listen() {
            Ok(server) => Ok(Self { fake: fake.reporting_to_the_test(), server }),
            Err(error) => {
                // Nobody could have followed its script.
                let _ = fake.finish();
                Err(error)
            }
        }
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn base_url(&self) -> &str {
        self.server.base_url()
    }

    /// The base URL, and then `path`.
    pub fn url(&self, path: &str) -> String {
        self.server.url(path)
    }

    /// [`Server::websocket_url`].
    pub fn websocket_url(&self, path: &str) -> String {
        self.server.websocket_url(path)
    }

    /// The socket's address.
    pub fn address(&self) -> SocketAddr {
        self.server.address()
    }

    /// Closes the fake, and checks it.
    ///
    /// # Errors
    /// As [`Fake::check`].
    pub fn finish(self) -> Result<(), Error> {
        self.fake.finish()
    }
}

impl Deref for FakeServer {
    type Target = Fake;

    fn deref(&self) -> &Fake {
        &self.fake
    }
}

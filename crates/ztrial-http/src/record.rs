//! What a fake tells about its use.

use std::fmt;
use std::time::Duration;

use http::{Method, StatusCode};

use crate::Error;

/// A request that used a reply. It holds none of the request's content.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The route's place in the script, from 0.
    pub route: usize,
    /// The request's method.
    pub method: Method,
    /// The time on the script's clock, or zero if it has none.
    pub at: Duration,
}

/// One reading of the script's clock and random source.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inputs {
    /// The time; zero by default.
    pub at: Duration,
    /// A value in `[0, 1)`; 0.5 by default.
    pub random: f64,
}

/// Counts of what a fake is doing and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// It takes no more requests.
    pub closed: bool,
    /// It has a port.
    pub listening: bool,
    /// Requests whose reply is not finished.
    pub active_requests: usize,
    /// Reply bodies that are open.
    pub active_streams: usize,
    /// Scripted delays in progress.
    pub waiting: usize,
    /// Open connections.
    pub sockets: usize,
    /// Requests that were let in and have ended, in any way.
    pub completed: usize,
    /// Reply bodies that were dropped, timed out or closed early. They also count as completed.
    pub cancelled: usize,
    /// Unhandled requests.
    pub unexpected: usize,
}

/// How a request ended, for [`Script::observe`](crate::Script::observe). It displays as a log line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exchange {
    /// The request's method.
    pub method: Method,
    /// Its path and query, with credentials masked.
    pub target: String,
    /// The route that took it.
    pub route: Option<usize>,
    /// The reply's status, if it got that far.
    pub status: Option<StatusCode>,
    /// What ended it early.
    pub error: Option<Error>,
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ->", self.method, self.target)?;
        if let Some(status) = self.status {
            write!(f, " {}", status.as_u16())?;
        }
        self.error.iter().try_for_each(|error| write!(f, " {}: {}", error.code(), error.detail()))
    }
}

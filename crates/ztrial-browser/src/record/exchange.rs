//! One request, and what has come of it so far.

use std::time::{Instant, SystemTime};

use tokio::sync::watch;

use crate::error::{Error, ErrorKind, Result};
use crate::model::network::{Headers, Request};

pub(crate) struct Exchange {
    /// The driver's.
    pub(crate) id: String,
    pub(crate) request: Request,
    pub(super) started: Instant,
    pub(super) date: SystemTime,
    pub(super) progress: watch::Sender<Progress>,
}

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub(super) head: Option<Head>,
    pub(super) ended: Option<Instant>,
    /// The browser's word for why it failed.
    pub(super) failure: Option<String>,
}

/// The start of a response.
#[derive(Clone, Debug)]
pub(crate) struct Head {
    pub(crate) status: u16,
    pub(crate) headers: Headers,
}

impl Exchange {
    pub(super) fn new(id: String, request: Request) -> Self {
        let progress = watch::Sender::default();
        Self { id, request, started: Instant::now(), date: SystemTime::now(), progress }
    }

    pub(super) fn end(&self, failure: Option<String>) {
        self.progress.send_modify(|progress| {
            progress.ended = Some(Instant::now());
            progress.failure = failure;
        });
    }

    /// Why it has got no response, if it has failed so.
    pub(crate) fn failure(&self) -> Option<Error> {
        let progress = self.progress.borrow();
        progress.failure.as_ref().filter(|_| progress.head.is_none()).map(|why| self.failed(why))
    }

    /// Waits for the response to start.
    pub(crate) async fn head(&self) -> Result<Head> {
        let progress = self.until(|progress| progress.head.is_some()).await;
        progress
            .head
            .ok_or_else(|| self.failed(progress.failure.as_deref().unwrap_or("no response")))
    }

    /// Waits for the response to end.
    pub(crate) async fn finished(&self) -> Result {
        self.until(|_| false).await.failure.map_or(Ok(()), |why| Err(self.failed(&why)))
    }

    /// Waits for `is_enough`, or else for the end.
    async fn until(&self, is_enough: impl Fn(&Progress) -> bool) -> Progress {
        let mut changes = self.progress.subscribe();
        let reached = changes.wait_for(|progress| is_enough(progress) || progress.ended.is_some());
        reached.await.map(|progress| progress.clone()).unwrap_or_default()
    }

    fn failed(&self, why: &str) -> Error {
        let Request { method, url, .. } = &self.request;
        ErrorKind::Network.because(format!("{method} {url} failed: {why}"))
    }
}

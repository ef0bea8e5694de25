//! The exchanges so far, unmasked and in memory only.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use http::{Request, Response};

use crate::{Error, ErrorCode, lock};

/// As base64, this still fits in a routes file.
const MAX_MEBIBYTES: usize = 64;

pub(super) struct Recorded {
    pub(super) request: Request<Bytes>,
    pub(super) response: Response<Vec<u8>>,
    pub(super) delivery: Delivery,
}

/// How a response's body came.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    Whole,
    /// The client gave up first.
    Unanswered,
    /// An event stream that had not ended when the client left.
    OpenStream,
    EndedStream,
    CutStream,
}

/// A request on its way. If this is dropped, the client has given up, and the replay will stall.
pub(super) struct Unanswered<'a> {
    pub(super) tape: &'a Tape,
    pub(super) request: Option<Request<Bytes>>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            let response = Response::default();
            self.tape.push(Recorded { request, response, delivery: Delivery::Unanswered });
        }
    }
}

pub(super) struct Tape {
    /// `None` once it has been taken.
    exchanges: Mutex<Option<Vec<Recorded>>>,
    bytes: AtomicUsize,
}

impl Default for Tape {
    fn default() -> Self {
        Self { exchanges: Mutex::new(Some(Vec::new())), bytes: AtomicUsize::new(0) }
    }
}

impl Tape {
    /// Counts a part of a body, before it is kept.
    pub(super) fn make_room(&self, bytes: usize) -> Result<(), Error> {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        self.ensure_room()
    }

    pub(super) fn ensure_room(&self) -> Result<(), Error> {
        if self.bytes.load(Ordering::Relaxed) > MAX_MEBIBYTES << 20 {
            let detail = format!("a recording holds at most {MAX_MEBIBYTES} MiB of bodies");
            return Err(ErrorCode::RecordingFailed.because(detail));
        }
        Ok(())
    }

    /// Gives its place.
    pub(super) fn push(&self, exchange: Recorded) -> usize {
        let mut exchanges = lock(&self.exchanges);
        let Some(exchanges) = exchanges.as_mut() else { return 0 };
        exchanges.push(exchange);
        exchanges.len() - 1
    }

    pub(super) fn update(&self, place: usize, change: impl FnOnce(&mut Recorded)) {
        if let Some(exchanges) = lock(&self.exchanges).as_mut() {
            change(&mut exchanges[place]);
        }
    }

    pub(super) fn take(&self) -> Option<Vec<Recorded>> {
        lock(&self.exchanges).take()
    }
}

//! A running script, which both transports share.
//!
//! No timer runs unless something waits: a deadline that has passed is noticed by whoever looks
//! next. So a reply that is ready at once involves no other thread.

mod answer;
mod delegate;
mod ledger;
mod operation;
mod select;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use ztrial_schema::BoxFuture;

pub(crate) use self::answer::answer;
pub(crate) use self::delegate::{Delegate, DelegatedBody};
pub(crate) use self::ledger::{Activity, Ledger};
pub(crate) use self::operation::{Operation, Transport};
use crate::io::{self, Tasks};
use crate::script::{Limits, Settings};
use crate::{Error, ErrorCode, Inputs, lock, random};

pub(crate) struct Engine {
    pub(crate) settings: Settings,
    pub(crate) tasks: Tasks,
    pub(crate) expires: Option<Instant>,
    ledger: Mutex<Ledger>,
    /// When it was closed, if that was before it expired.
    closed_at: OnceLock<Instant>,
    closed: CancellationToken,
}

impl Engine {
    pub(crate) fn new(settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            expires: settings.limits.lifetime.and_then(|limit| Instant::now().checked_add(limit)),
            settings,
            tasks: Tasks::default(),
            ledger: Mutex::default(),
            closed_at: OnceLock::new(),
            closed: CancellationToken::new(),
        })
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    pub(crate) fn close(&self) {
        let now = Instant::now();
        if self.ended_by(now).is_none() {
            let _ = self.closed_at.set(now);
        }
        self.closed.cancel();
        self.tasks.end_all();
        self.ledger().abandon(|_| true);
    }

    /// When the fake was closed or expired, if it has by `now`.
    pub(crate) fn ended_by(&self, now: Instant) -> Option<Instant> {
        self.closed_at.get().copied().or(self.expires.filter(|expires| *expires <= now))
    }

    pub(crate) fn has_expired(&self) -> bool {
        self.closed_at.get().is_none() && self.ended_by(Instant::now()).is_some()
    }

    /// The error for a fake that has ended.
    pub(crate) fn closed_error(&self) -> Error {
        match self.closed_at.get() {
            Some(_) => ErrorCode::FixtureClosed.because("it was closed"),
            None => self.limits().outlived(),
        }
    }

    pub(crate) fn ensure_open(&self) -> Result<(), Error> {
        self.ended_by(Instant::now()).map_or(Ok(()), |_| Err(self.closed_error()))
    }

    /// Resolves when the fake ends, or at `deadline` if that is sooner.
    pub(crate) fn ends(&self, deadline: Option<Instant>) -> BoxFuture<()> {
        let timer = io::sleep_until(deadline.into_iter().chain(self.expires).min());
        let closed = self.closed.clone();
        Box::pin(async move {
            closed.run_until_cancelled(timer).await;
        })
    }

    /// Has the I/O thread close the fake when `signal` resolves or the fake expires.
    pub(crate) fn close_when(
        self: &Arc<Self>,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> std::io::Result<()> {
        let engine = self.clone();
        self.tasks.spawn(io::runtime()?, async move {
            tokio::select!(() = signal => {}, () = io::sleep_until(engine.expires) => {});
            engine.close();
        });
        Ok(())
    }

    pub(crate) fn now(&self) -> Duration {
        self.settings.clock.as_ref().map_or(Duration::ZERO, |clock| clock.now())
    }

    pub(crate) fn inputs(&self) -> Result<Inputs, Error> {
        let drawn = self.settings.random.as_ref().map_or(Ok(0.5), |random| random.next_value());
        let random = drawn
            .and_then(|value| Ok(random::in_range(value)?))
            .map_err(|error| ErrorCode::InvalidDeterministicInput.because(error.to_string()))?;
        Ok(Inputs { at: self.now(), random })
    }
}

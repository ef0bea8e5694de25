//! A running script, which both transports share.
//!
//! No timer runs unless something waits: a deadline that has passed is noticed by whoever looks
//! next. So a reply that is ready at once involves no other thread.

mod answer;
mod delegate;
mod head;
mod ledger;
mod operation;
mod select;
#[cfg(feature = "websocket")]
mod talk;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use http::{HeaderMap, Uri};
use tokio_util::sync::CancellationToken;
use ztrial_schema::{BoxError, BoxFuture, Deadline};

pub(crate) use self::answer::answer;
pub(crate) use self::delegate::{Delegate, DelegatedBody};
pub(crate) use self::ledger::{Activity, Ledger};
pub(crate) use self::operation::{Operation, Transport};
#[cfg(feature = "websocket")]
pub(crate) use self::talk::Talk;
use crate::io::{self, Tasks};
#[cfg(feature = "record")]
use crate::recording::Recorder;
use crate::script::{Limits, Settings};
use crate::{Error, ErrorCode, Inputs, Route, lock, miss, random};

pub(crate) struct Engine {
    pub(crate) settings: Settings,
    pub(crate) tasks: Tasks,
    pub(crate) expires: Option<Instant>,
    limits: Limits,
    /// That of the test which started the fake.
    test_deadline: Option<Deadline>,
    #[cfg(feature = "record")]
    recorder: Option<Recorder>,
    ledger: Mutex<Ledger>,
    /// When it was closed, if that was before it expired.
    closed_at: OnceLock<Instant>,
    closed: CancellationToken,
}

impl Engine {
    pub(crate) fn new(settings: Settings, routes: Vec<Route>) -> Result<Arc<Self>, Error> {
        let test_deadline = Deadline::current();
        let limits = Limits::new(settings.limits, test_deadline.as_ref());
        settings.validate(&limits).map_err(|(setting, cause)| {
            ErrorCode::InvalidScript.because(format!("`Script::{}`: {cause}", setting.method))
        })?;
        let engine = Self {
            #[cfg(feature = "record")]
            recorder: settings.recording.clone().map(Recorder::start).transpose()?,
            expires: limits.lifetime.and_then(|limit| Instant::now().checked_add(limit)),
            settings,
            limits,
            test_deadline,
            tasks: Tasks::default(),
            ledger: Mutex::default(),
            closed_at: OnceLock::new(),
            closed: CancellationToken::new(),
        };
        routes.into_iter().try_for_each(|route| engine.add_route(route))?;
        Ok(Arc::new(engine))
    }

    pub(crate) fn add_route(&self, route: Route) -> Result<(), Error> {
        #[cfg(feature = "record")]
        if self.recorder.is_some() {
            let detail = format!("{route}: a fake that records has no routes of its own");
            return Err(ErrorCode::InvalidScript.because(detail));
        }
        self.ledger().add_route(route, &self.limits)
    }

    /// A request's path and query, without credentials.
    fn shown_target(&self, uri: &Uri, headers: &HeaderMap) -> String {
        let shown = miss::shown_target(uri, headers);
        #[cfg(feature = "record")]
        if let Some(recorder) = &self.recorder {
            return recorder.without_credentials(&shown);
        }
        shown
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// Takes in the messages that clients have sent without waiting for an answer.
    pub(crate) fn hear_out(&self) {
        #[cfg(feature = "websocket")]
        talk::hear_out(self);
    }

    /// Closes the fake for its owner, who is about to check it.
    pub(crate) fn wind_up(&self) {
        self.hear_out();
        self.close();
        #[cfg(feature = "record")]
        if let Some(Err(error)) = self.recorder.as_ref().map(Recorder::save) {
            self.ledger().record_fault(&error);
        }
    }

    /// When the fake closes by itself. Past a lifetime that the script has not set it refuses
    /// requests, but keeps its port, so that the check learns of them.
    pub(crate) fn closes_at(&self) -> Option<Instant> {
        self.expires.filter(|_| !self.limits.is_default(ErrorCode::FixtureClosed))
    }

    /// Lets go of what a fake that has ended still holds, unless it has to keep its port.
    pub(crate) fn release(&self) {
        match self.is_lingering() {
            true => self.ledger().abandon(|_| true),
            false => self.close(),
        }
    }

    /// Whether nothing but a lifetime that the script has not set has ended it.
    fn is_lingering(&self) -> bool {
        self.has_expired() && self.closes_at().is_none() && !self.closed.is_cancelled()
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

    /// Has the I/O thread close the fake when `signal` resolves or its time is up.
    pub(crate) fn close_when(
        self: &Arc<Self>,
        signal: impl Future<Output = ()> + Send + 'static,
    ) -> std::io::Result<()> {
        let engine = self.clone();
        self.tasks.spawn(io::runtime()?, async move {
            tokio::select!(() = signal => {}, () = io::sleep_until(engine.closes_at()) => {});
            engine.close();
        });
        Ok(())
    }

    pub(crate) fn now(&self) -> Duration {
        self.settings.clock.as_ref().map_or(Duration::ZERO, |clock| clock.now())
    }

    /// A scripted delay.
    pub(crate) fn sleep(&self, delay: Duration) -> BoxFuture<Result<(), Error>> {
        if let Some(clock) = &self.settings.clock {
            let sleep = clock.sleep(delay);
            let failed =
                |error: BoxError| ErrorCode::InvalidDeterministicInput.because(error.to_string());
            return Box::pin(async move { sleep.await.map_err(failed) });
        }
        Box::pin(async move {
            match tokio::runtime::Handle::try_current() {
                Ok(_) => tokio::time::sleep(delay).await,
                Err(_) => io::sleep_until(Instant::now().checked_add(delay)).await,
            }
            Ok(())
        })
    }

    pub(crate) fn inputs(&self) -> Result<Inputs, Error> {
        let drawn = self.settings.random.as_ref().map_or(Ok(0.5), |random| random.next_value());
        let random = drawn
            .and_then(|value| Ok(random::in_range(value)?))
            .map_err(|error| ErrorCode::InvalidDeterministicInput.because(error.to_string()))?;
        Ok(Inputs { at: self.now(), random })
    }
}

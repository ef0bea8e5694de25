//! One request, from its admission to the end of its reply.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use http::request::Parts;
use http::{HeaderMap, Method, Uri};
use ztrial_schema::{BoxFuture, DeadlineNote};

use super::{Activity, Engine, Ledger};
use crate::{Error, ErrorCode, Exchange};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transport {
    InProcess,
    Loopback,
}

/// Dropping it before [`Operation::end`] counts as the caller's cancellation.
pub(crate) struct Operation {
    pub(crate) engine: Arc<Engine>,
    pub(super) transport: Transport,
    /// `None` once it has ended.
    id: Option<u64>,
    deadline: Option<Instant>,
    activity: Activity,
    /// Made when the operation first has to wait.
    alarm: Option<BoxFuture<()>>,
    /// Kept only for an observer.
    pub(super) exchange: Option<Exchange>,
    /// The script means it to run into its deadline.
    stalled: bool,
    /// Explains the stall, should the test run out of time.
    stall_note: Option<DeadlineNote>,
    pub(super) method: Method,
    pub(super) uri: Uri,
    /// The credentials among them must not show in its target either.
    headers: HeaderMap,
    /// The routes have yet to be asked.
    pub(super) is_unrouted: bool,
}

impl Operation {
    pub(super) fn new(engine: Arc<Engine>, request: &Parts, transport: Transport) -> Self {
        let exchange = engine.settings.observer.as_ref().map(|_| Exchange {
            method: request.method.clone(),
            target: engine.shown_target(&request.uri, &request.headers),
            route: None,
            status: None,
            error: None,
        });
        let timeout = engine.limits().request_timeout;
        Self {
            deadline: timeout.and_then(|limit| Instant::now().checked_add(limit)),
            engine,
            transport,
            id: None,
            activity: Activity::default(),
            alarm: None,
            exchange,
            stalled: false,
            stall_note: None,
            method: request.method.clone(),
            uri: request.uri.clone(),
            headers: request.headers.clone(),
            is_unrouted: true,
        }
    }

    pub(super) fn admit(&mut self) -> Result<(), Error> {
        let mut ledger = self.engine.ledger();
        // Under the lock, so that nothing is let in after a close has swept the ledger.
        self.engine.ensure_open()?;
        self.id = Some(ledger.admit(self.deadline, self.engine.limits())?);
        Ok(())
    }

    pub(crate) fn update(&mut self, change: impl FnOnce(&mut Activity)) {
        change(&mut self.activity);
        if let Some(id) = self.id {
            self.engine.ledger().set_activity(id, self.activity);
        }
    }

    /// The deadline or the fake's end, whichever came first, if either has.
    pub(crate) fn interruption(&self) -> Option<Error> {
        let now = Instant::now();
        let ended = self.engine.ended_by(now);
        if self.deadline.is_some_and(|deadline| deadline <= ended.unwrap_or(now)) {
            return Some(self.engine.limits().timed_out());
        }
        ended.map(|_| self.engine.closed_error())
    }

    /// Polls `work`, unless or until the operation is interrupted.
    pub(crate) fn poll_guarded<T>(
        &mut self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut Self, &mut Context<'_>) -> Poll<Result<T, Error>>,
    ) -> Poll<Result<T, Error>> {
        if let Some(error) = self.interruption() {
            return Poll::Ready(Err(error));
        }
        if let Poll::Ready(done) = work(self, cx) {
            return Poll::Ready(done);
        }
        let alarm = self.alarm.get_or_insert_with(|| self.engine.ends(self.deadline));
        ready!(alarm.as_mut().poll(cx));
        Poll::Ready(Err(self.interruption().unwrap_or_else(|| self.engine.limits().timed_out())))
    }

    pub(super) async fn guard<T>(
        &mut self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut work = pin!(work);
        poll_fn(|cx| self.poll_guarded(cx, |_, cx| work.as_mut().poll(cx))).await
    }

    /// Starts a scripted delay. The caller clears `sleeping` when it is over.
    pub(crate) fn sleep(&mut self, delay: Duration) -> BoxFuture<Result<(), Error>> {
        self.update(|activity| activity.sleeping = true);
        self.engine.sleep(delay)
    }

    pub(crate) fn stall<T>(&mut self) -> Poll<T> {
        if let Some(deadline) = self.engine.test_deadline.as_ref().filter(|_| !self.stalled) {
            let note = format!("a fake stalls {}, and its client is still waiting", self.shown());
            self.stall_note = Some(deadline.note(move || note.clone()));
        }
        self.stalled = true;
        Poll::Pending
    }

    fn shown(&self) -> String {
        format!("{} {}", self.method, self.engine.shown_target(&self.uri, &self.headers))
    }

    /// Ends it with what the client gets: all of the reply, or `error`.
    pub(crate) fn end(&mut self, error: Option<&Error>) {
        if let Some(error) = error.filter(|error| self.is_default_limit(error)) {
            self.engine.ledger().record_limit(error, &self.shown(), self.engine.limits());
        }
        self.end_unseen(error);
    }

    fn is_default_limit(&self, error: &Error) -> bool {
        match error.code() {
            ErrorCode::FixtureClosed => self.engine.is_lingering(),
            code => self.engine.limits().is_default(code),
        }
    }

    /// Ends it whether or not a client is still there.
    fn end_unseen(&mut self, error: Option<&Error>) {
        use ErrorCode::*;
        let was_cut_short = error.is_some_and(|error| {
            matches!(
                error.code(),
                RequestTimeout | FixtureClosed | ReaderCancelled | ClientDisconnected
            )
        });
        let mut ledger = self.engine.ledger();
        match self.id.take() {
            Some(id) if was_cut_short => ledger.cancel(id),
            Some(id) => ledger.complete(id),
            None => {}
        }
        if let Some(error) = error {
            self.account_for(error, &mut ledger);
        }
        drop(ledger);
        if let Some((exchange, observer)) =
            self.exchange.take().zip(self.engine.settings.observer.as_ref())
        {
            observer(&Exchange { error: error.cloned(), ..exchange });
        }
    }

    fn account_for(&self, error: &Error, ledger: &mut Ledger) {
        use ErrorCode::*;
        let code = error.code();
        let is_untold = self.transport == Transport::Loopback && !self.stalled;
        match code {
            UnhandledRequest | InvalidScript | InvalidDeterministicInput | RecordingFailed => {
                ledger.record_fault(error);
            }
            // A limit must not hide a request that the script has no place for.
            _ if self.is_unrouted
                && (code != FixtureClosed || self.engine.has_expired())
                && !ledger.awaits(&self.method, &self.uri) =>
            {
                let (request, cause) = (self.shown(), error.detail());
                let detail = format!("no route awaits {request}, which ended early: {cause}");
                ledger.record_fault(&code.because(detail));
            }
            RequestTimeout | ConcurrencyLimit | RequestBodyLimit | CallRecordLimit
                if is_untold && !self.engine.limits().is_default(code) =>
            {
                ledger.note(error);
            }
            _ => {}
        }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        if self.id.is_some() {
            let error = self.interruption().unwrap_or_else(|| match self.transport {
                Transport::InProcess => ErrorCode::ReaderCancelled.because("the caller dropped it"),
                Transport::Loopback => ErrorCode::ClientDisconnected.because("the client left"),
            });
            self.end_unseen(Some(&error));
        }
    }
}
